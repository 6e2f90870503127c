"""What the sheet keeps of the settings that have no effect."""

from moabsim.policy.dialect import MAUI, MOAB
from moabsim.policy.read.loading import read_document
from moabsim.policy.read.sheet import Sheet
from moabsim.policy.read.written import Unread, not_replaced


def written(text, dialect):
    return Sheet(read_document(text, "test.cfg", dialect), dialect).written


def test_a_skipped_setting_is_kept_with_the_reason():
    text = "fsdepth 2\n  FSDECAY 0.5\nUSERCFG[ann] maxjob=1 MAXPROC=2\nFSTREECAP 3"
    assert [(each.name, each.skipped) for each in written(text, MAUI) if not each.is_head] == [
        ("FSDEPTH", Unread.LOWER_CASE),
        ("FSDECAY", Unread.INDENTED),
        ("MAXJOB", Unread.LOWER_CASE),
        ("MAXPROC", None),
        ("FSTREECAP", Unread.NOT_IN_MAUI),
    ]
    assert not any(each.skipped for each in written(text, MOAB))


def test_the_last_setting_for_a_slot_replaces_the_others():
    text = "FSDEPTH 1\nFSDEPTH[0] 2\nCLASSCFG[a] MAXJOB=3 MAXJOB[USER]=4 MAXJOB=5\nCLASSCFG[b] MAXJOB=6"
    kept = not_replaced(each for each in written(text, MOAB) if not each.is_head)
    assert [each.text for each in kept] == ["2", "4", "5", "6"]
