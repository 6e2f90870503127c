"""What a change adds to the findings."""

import random

import pytest

from moabsim.lint.baseline import new_findings
from moabsim.lint.check import Config, check, read_config
from moabsim.lint.registry import all_rules
from tests.lint.support import checked, reader_of
from tests.support import SHARED, needs_shared

TYPO = "GROUPCFG[chem] MAXJOBS=40\n"


def added(old, new, dialect="moab", files=None):
    found = new_findings(checked(old, dialect, files), checked(new, dialect, files))
    return [(finding.span.line, finding.rule) for finding in found]


@pytest.mark.parametrize(
    "new",
    [
        f"# a comment\n\n{TYPO}",
        "GROUPCFG[chem]\t\tMAXJOBS=40  # why\r\n",
        "GROUPCFG[chem] MAXPROC=8 \\\n  MAXJOBS=40",
        "GROUPCFG[chem] MAXJOBS=50",
        "#INCLUDE groups.cfg",
    ],
)
def test_an_old_mistake_is_not_new_for_being_moved_or_edited(new):
    assert added(TYPO, new, files={"groups.cfg": TYPO}) == []


def test_the_same_mistake_on_another_object_is_new():
    assert added(TYPO, "GROUPCFG[bio] MAXJOBS=40\n" + TYPO) == [(1, "unknown-attribute")]
    assert added(TYPO, "GROUPCFG[bio] MAXJOBS=40\n") == [(1, "unknown-attribute")]


def test_an_old_finding_excuses_only_one():
    assert added(TYPO, TYPO * 2) == [(2, "unknown-attribute")]
    assert added(TYPO, "GROUPCFG[chem] MAXJOBS=9\n" + TYPO) == [(1, "unknown-attribute")]


def test_one_unreadable_line_does_not_excuse_another():
    assert added("???", "\n???") == []
    assert added("???", "!!!") == [(1, "syntax-error")]


def test_a_finding_that_grows_graver_is_new_but_not_the_reverse():
    target = all_rules()["penalty-without-soft-limit"].bad[0].text + "\n"
    softened = target + "IDCFG[a] SERVER=exec:///creds"
    assert added(softened, target) == [(1, "penalty-without-soft-limit")]
    assert added(target, softened) == []


def test_a_setting_that_joins_a_summed_up_finding_makes_it_new():
    one, two, three = (f"USERCFG[{name}] FSTARGET=10\n" for name in "abc")
    policy = "FSPOLICY DEDICATEDPS\n"
    assert added(policy + one + two, policy + one + two + three) == [(2, "fairshare-target-without-weight")]
    assert added(policy + one + two, policy + two + one) == []
    assert added(policy + one + two, policy + two) == []


def test_no_rules_finding_is_new_in_a_renamed_file_with_its_lines_moved_down():
    for rule in all_rules().values():
        example = rule.bad[0]
        dialect = example.dialect or next(iter(rule.severities))
        if (
            rule.needs
            or "slurm" in rule.severities
            or example.text.startswith("\ufeff")
            or "policy.cfg" in str(example)
        ):
            continue
        old, new = (
            check(Config(name, lead + example.text, dialect), read=reader_of(example.files))
            for name, lead in (("old.cfg", ""), ("new.cfg", "\n" * 11))
        )
        assert new.findings, rule.id
        assert new_findings(old, new) == [], rule.id


@needs_shared
def test_a_real_file_with_blank_lines_and_one_new_typo_gives_just_that():
    for path in sorted((SHARED / "configs" / "sites").iterdir()):
        config, chance = read_config(str(path)), random.Random(1)
        lines = [line + "\n" * chance.randrange(3) for line in config.text.split("\n")]
        changed = Config(config.name, "\n".join(["GROUPCFG[new] MAXJOBS=4", *lines]))
        found = new_findings(check(config), check(changed))
        assert [(f.span.line, f.rule) for f in found] == [(1, "unknown-attribute")], path.name
