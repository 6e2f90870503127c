"""The known names that an unknown one may stand for."""

from functools import cache
from typing import NamedTuple

from moabsim.catalog.names import attributes, parameters
from moabsim.catalog.spelling import nearest

# As people and published guides write a word, and as the scheduler's names have it.
_SYNONYMS = (
    *(("FAIRSHARE", "FS"), ("BACKFILL", "BF"), ("BF", "BACKFILL"), ("PREEMPTION", "PREEMPT")),
    *(("CPUS", "PROC"), ("CPU", "PROC"), ("CORES", "PROC"), ("CORE", "PROC"), ("PROCESSOR", "PROC")),
    *(("MEMORY", "MEM"), ("QUEUE", "CLASS"), ("ACCT", "ACCOUNT"), ("CREDENTIAL", "CRED")),
    *(("RESOURCE", "RES"), ("RSV", "RESERVATION"), ("PRIORITY", "PRIO"), ("PRIO", "PRIORITY")),
    *(("EXPANSIONFACTOR", "XFACTOR"), ("WALLTIME", "WCLIMIT"), ("CONFIG", "CFG"), ("_", "")),
    *(("WAITTIME", "QUEUETIME"), ("QTIME", "QUEUETIME"), ("WAIT", "QUEUETIME"), ("AGE", "QUEUETIME")),
    *(("QUEUE", "QUEUETIME"), ("WALLTIME", "WC"), ("WALLTIME", ".WCLIMIT"), ("IDLE", "I"), ("JOBS", "JOB")),
    *(("SHARING", "ACCESS"), ("JOBSIZE", "PROC"), ("HALFLIFE", "DECAY"), ("FAIRSHARE", "FSTARGET")),
    *(("SERVICE", "SERV"), ("RESERVATION", "RES"), ("RESERVATION", "RSV"), ("ALLOC", "ALLOCATION")),
)
_OFTEN_LEFT_OUT = ("NODE", "JOB", "RM", "FS", "WEIGHT", "POLICY", "CFG")


class Hint(NamedTuple):
    names: list[str]
    misspelt: bool  # it is within two letters of a known name, so hardly one that our list lacks


@cache
def hint_for(name: str, parent: str, maui_vocabulary: bool) -> Hint:
    """`parent` is empty for a parameter."""
    known = (attributes(parent) if parent else parameters()).values()
    usable = {
        each.name for each in known if (each.read_by_maui if maui_vocabulary else "moab" in each.dialects)
    }
    reworded = {name.replace(word, synonym) for word, synonym in _SYNONYMS}
    reworded_twice = {each.replace(word, synonym) for each in reworded for word, synonym in _SYNONYMS}
    completed = {whole for word in _OFTEN_LEFT_OUT for whole in (word + name, name + word)}
    close = nearest(name, usable)
    meant = (
        sorted(reworded & usable) or close or sorted(completed & usable) or sorted(reworded_twice & usable)
    )
    return Hint(meant, bool(close))
