"""Settings that bear on a live scheduler, yet can change no start in a simulation."""

import re

from moabsim.policy.read.sections import Section
from moabsim.policy.read.sheet import Sheet
from moabsim.policy.read.written import WrittenSetting

_ANY = ".*"
_ALWAYS_SO = "it asks for what the simulation always does"
_STARTS_SUCCEED = "a simulated start never fails"
_TABLE = "it sizes a table, which in a simulation is never full"
_USE_AS_ASKED = "simulated jobs use what they ask for"

_INERT = {
    ("", "DEFERCOUNT"): (_ANY, _STARTS_SUCCEED),
    ("", "DEFERSTARTCOUNT"): (_ANY, _STARTS_SUCCEED),
    ("", "DEPENDFAILUREPOLICY"): (_ANY, "a job whose dependency has failed never starts either way"),
    ("", "NODEAVAILABILITYPOLICY"): (r"((DEDICATED|COMBINED|UTILIZED)(:\w+)?[ ,]*)+", _USE_AS_ASKED),
    ("", "RESOURCELIMITPOLICY"): (r"(?!.*WALLTIME).*", _USE_AS_ASKED),
    ("", "RESCTLPOLICY"): (_ANY, "it only says who may make a reservation"),
    ("", "RSVCTLPOLICY"): (_ANY, "it only says who may make a reservation"),
    **{
        ("", name): (_ANY, _TABLE)
        for name in ("RESDEPTH", "MAXRSVPERNODE", "MAXNODE", "MAXGRES", "MAXGMETRIC")
    },
    ("", "INVALIDFSTREEMSG"): (_ANY, "it is only the text of a message"),
    ("", "ENABLEJOBARRAYS"): ("TRUE", _ALWAYS_SO),
    **{
        ("SRCFG", name): (_ANY, "it plays no part in placing jobs")
        for name in ("PRIORITY", "IDLETIME", "RSVGROUP")
    },
    ("", "SERVERMODE"): ("NORMAL", _ALWAYS_SO),
    ("SCHEDCFG", "MODE"): ("NORMAL", _ALWAYS_SO),
    ("", "ENABLEMULTINODEJOBS"): ("TRUE", _ALWAYS_SO),
    ("", "ENABLEMULTIREQJOBS"): ("TRUE", _ALWAYS_SO),
}
"""By parent and name: the values that change nothing, and why."""


def set_aside_inert(sheet: Sheet) -> None:
    for (parent, name), (inert, why) in _INERT.items():
        for section in sheet.objects(parent).values() if parent else [sheet.plain]:
            if all(
                re.fullmatch(inert, _text(entry), re.IGNORECASE) for entry in section.entries.get(name, ())
            ):
                section.changes_nothing(name, why=why)
    _note_utilized(sheet.plain)


def _text(entry: WrittenSetting) -> str:
    return " ".join(word.text for word in entry.words)


def _note_utilized(plain: Section) -> None:
    for entry in plain.entries.get("NODEAVAILABILITYPOLICY", [])[-1:]:
        if "UTILIZED" in entry.text.upper():
            message = (
                "under UTILIZED, jobs are taken to use all that they ask for; real nodes may take more jobs"
            )
            plain.notices.assume("utilized-as-asked", message, entry.span)
