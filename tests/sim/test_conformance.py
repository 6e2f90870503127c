"""Every start and end observed on Maui 3.3.1."""

import csv
import io
import tarfile

import attrs
import pytest

from moabsim.policy.dialect import MAUI, MOAB, Behaviour
from moabsim.policy.read.loading import read_policy
from moabsim.sim.options import Options
from moabsim.sim.simulation import Simulation
from moabsim.workload.clusters import read_cluster
from moabsim.workload.jobs import read_workload
from tests.sim.literal import Literal
from tests.sim.scenarios import times
from tests.support import FIXTURES

with tarfile.open(FIXTURES / "conformance" / "maui-3.3.1.tar.xz") as archive:
    FILES = {entry.name: archive.extractfile(entry).read().decode() for entry in archive if entry.isfile()}
CASES = [name.removesuffix("/expected.csv") for name in FILES if name.endswith("/expected.csv")]
NEEDS = {
    f"cases/{row['case']}": set(filter(None, row["needs"].split(":")))
    for row in csv.DictReader(io.StringIO(FILES["index.csv"]))
}
PECULIARITIES = {Behaviour(name) for needs in NEEDS.values() for name in needs}


def load(case, folder, dialect=MAUI):
    for name in ("nodes.csv", "jobs.csv"):
        (folder / name).write_text(FILES[f"{case}/{name}"])
    policy = read_policy(FILES[f"{case}/moab.cfg"], "moab.cfg", dialect)
    return policy, read_cluster(str(folder / "nodes.csv")), read_workload([str(folder / "jobs.csv")])


def observed(case):
    rows = csv.DictReader(io.StringIO(FILES[f"{case}/expected.csv"]))
    return {row["id"]: tuple(int(row[key]) if row[key] else None for key in ("start", "end")) for row in rows}


def only(peculiarities):
    return attrs.evolve(MAUI, behaviours=MAUI.behaviours - PECULIARITIES | set(map(Behaviour, peculiarities)))


def test_the_archive_is_whole():
    assert (len(CASES), len(PECULIARITIES), sum(not needs for needs in NEEDS.values())) == (283, 10, 66)


@pytest.mark.parametrize("case", CASES)
def test_dialect_maui_matches_job_for_job(case, tmp_path):
    assert times(Simulation(*load(case, tmp_path), Options()).run()) == observed(case)


@pytest.mark.parametrize("case", NEEDS)
def test_the_plain_rules_and_the_named_peculiarities_suffice(case, tmp_path):
    assert times(Simulation(*load(case, tmp_path, only(NEEDS[case])), Options()).run()) == observed(case)


@pytest.mark.parametrize("case", ["highest-in-turn", "preempt-overtakes"])
def test_dialect_moab_shares_the_rules_that_are_not_peculiar_to_maui(case, tmp_path):
    dialect = attrs.evolve(MAUI, behaviours=MOAB.behaviours | {Behaviour.STALE_QUEUE_TIME})
    simulation = Simulation(*load(f"mixed/{case}", tmp_path, dialect), Options(on_grid=True))
    assert times(simulation.run()) == observed(f"mixed/{case}")


def test_a_victim_that_the_preemptor_did_not_need_is_marked(tmp_path):
    loaded = {
        dialect.name: load("mixed/preempt-whole-request", tmp_path, dialect) for dialect in (MAUI, MOAB)
    }
    maui, moab = (Simulation(*loaded[name], Options()).run().preemptions for name in ("maui", "moab"))
    assert [each.victim for each in maui if not each.needless] == [each.victim for each in moab]
    assert len(maui) > len(moab) > 0


@pytest.mark.parametrize(
    "case", ["seed-01", "soft-02", "idle-02", "standing-02", "fairshare-01", "overrun-01"]
)
def test_the_literal_rules_match_maui_too(case, tmp_path):
    policy, cluster, workload = load(f"cases/{case}", tmp_path)
    expected = observed(f"cases/{case}")
    last = max(end or 0 for _, end in expected.values())
    assert Literal(policy, cluster, workload.jobs, "soft-first").run(last) == expected
