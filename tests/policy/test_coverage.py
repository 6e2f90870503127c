"""Whether a name is simulated, and on what evidence."""

from pathlib import Path

import pytest

from moabsim.catalog import names
from moabsim.policy.coverage import Support, coverage
from moabsim.policy.dialect import MAUI, MOAB, Evidence
from moabsim.policy.features import FEATURES
from moabsim.report.simulated import manual_page


def known(label):
    parent, _, name = label.rpartition(" ")
    return names.attribute(parent, name) if parent else names.parameter(name)


@pytest.mark.parametrize(
    ("label", "dialect", "words", "evidence"),
    [
        ("QUEUETIMEWEIGHT", MOAB, "simulated", [Evidence.OBSERVED]),
        ("SRDAYS", MAUI, "simulated", [Evidence.OBSERVED]),
        ("FSTREE", MOAB, "simulated", [Evidence.ASSUMED]),
        ("IDCFG SERVER", MOAB, "simulated", [Evidence.ASSUMED]),
        ("BACKFILLPOLICY", MOAB, "partly simulated: not OPTIMISTIC", [Evidence.OBSERVED, Evidence.ASSUMED]),
        ("USERCFG MAXJOB", MAUI, "simulated: it does nothing on SYSCFG", [Evidence.OBSERVED]),
        ("USERCFG MAXMEM", MAUI, "ignored by the scheduler: Maui never checks this limit", []),
        ("FSTREECAP", MOAB, "not simulated", []),
        ("SCHEDCFG TRIGGER", MOAB, "not simulated: it needs a live system", []),
        ("DEFERCOUNT", MOAB, "changes no simulated start: a simulated start never fails", []),
        ("LOGLEVEL", MOAB, "has no bearing on when jobs start", []),
    ],
)
def test_the_answer_for_a_name(label, dialect, words, evidence):
    found = coverage(known(label), dialect)
    assert (str(found), [feature.evidence for feature in found.features]) == (words, evidence)


@pytest.mark.parametrize("dialect", [MOAB, MAUI], ids=["moab", "maui"])
def test_all_that_is_simulated_has_evidence_and_no_evidence_is_for_nothing(dialect):
    plain = [each for each in names.parameters().values() if each.type != "attributes"]
    inner = {each for parent in names.parameters() for each in names.attributes(parent).values()}
    found = {each: coverage(each._replace(parents=each.parents[:1]), dialect) for each in (*plain, *inner)}
    done = {each: told for each, told in found.items() if told.status in (Support.SIMULATED, Support.PARTLY)}
    assert [each.name for each, told in done.items() if not told.features] == []
    used = {feature for told in done.values() for feature in told.features}
    assert [f.what for f in FEATURES if f.settings and dialect.name in f.dialects and f not in used] == []


def test_the_manual_is_current():
    advice = "run: python -m moabsim.report.simulated > docs/simulated.md"
    assert (Path(__file__).parents[2] / "docs/simulated.md").read_text() == manual_page(), advice
