import random

import pytest

POLICY = """\
RMPOLLINTERVAL 300
QUEUETIMEWEIGHT 10
QOSCFG[special] PRIORITY=1000 MAXPROC=4,-1
#INCLUDE more.cfg
"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "moabsim" / "sweeps"


@pytest.fixture
def case(tmp_path):
    """A case folder with 100 jobs that crowd 8 processors."""
    rng, folder = random.Random(1), tmp_path / "case"
    rows = ["id,submit,procs,walltime,runtime,user,qos"]
    for number in range(100):
        walltime, qos = rng.choice([600, 3600, 7200]), rng.choice(["normal", "normal", "special"])
        request = f"{rng.choice([1, 2, 4, 8])},{walltime},{rng.randint(300, walltime)}"
        rows.append(f"{number},{1704700800 + 900 * number},{request},u{number % 3},{qos}")
    folder.mkdir()
    (folder / "jobs.csv").write_text("\n".join(rows) + "\n")
    (folder / "nodes.csv").write_text("name,procs\nn1,4\nn2,4\n")
    (folder / "moab.cfg").write_text(POLICY)
    (folder / "more.cfg").write_text("RESERVATIONDEPTH 1\n")
    return folder
