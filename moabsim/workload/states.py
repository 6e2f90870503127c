"""The words for a state or for node access: those of Torque, PBS Pro, Moab and Slurm, and people's own."""

import re
from functools import lru_cache
from typing import Literal

from moabsim.workload.tally import BadRecord

# A node that sleeps to save power, or is rebooting, comes back when a job needs it.
_UP = """
    up on online ok available avail active enabled in_service free idle busy running used full reserve
    reserved resv job_exclusive job_sharing job_busy resv_exclusive time_shared provisioning
    wait_provisioning sleep flush alloc allocated mix mixed comp completing plnd planned blocked npc
    perfctrs cloud dynamic dynamic_norm boot reboot reboot_requested reboot_issued pow_dn power_down
    powering_down powered_down pow_up power_up powering_up
"""
_DOWN = """
    down off offline off_line unavailable disabled inactive retired decommissioned removed dead broken
    faulty repair out_of_service drain drained draining drng fail failed failing failg error maint
    maintenance future futr dynamic_future unk unknown state_unknown none stale unresolvable inval invalid
    invalid_reg not_responding no_respond
"""
_IS_DOWN = dict.fromkeys(_UP.split(), False) | dict.fromkeys(_DOWN.split(), True)

JobState = Literal["", "running", "held", "deferred", "unfinished", "failed"]
_JOB_WORDS: dict[JobState, str] = {
    "running": "running run r active started",
    "held": "held hold h on_hold user_hold userhold system_hold systemhold batch_hold batchhold",
    "deferred": "deferred",
    "unfinished": "unfinished",
    "": """
    waiting queued q pending pd idle eligible submitted completed complete c cd done finished ended exited
    ok success preempted requeued
    """,
    "failed": "failed f timeout to killed cancelled canceled ca node_fail nf out_of_memory oom",
}
_JOB_STATES = {word: state for state, words in _JOB_WORDS.items() for word in words.split()}

_ACCESS = "SHARED SHAREDONLY SINGLEJOB SINGLETASK SINGLEUSER SINGLEGROUP SINGLEACCOUNT SINGLECLASS UNIQUEUSER"
_ACCESS_WORDS = {word: word for word in _ACCESS.split()} | {"USER": "SINGLEUSER"}
_ACCESS_WORDS |= dict.fromkeys(("EXCLUSIVE", "YES", "TRUE"), "SINGLEJOB") | dict.fromkeys(("NO", "FALSE"), "")


def node_access(text: str) -> str:
    """With whom a job shares a node, as NODEACCESSPOLICY spells it."""
    if (access := _ACCESS_WORDS.get(text.strip().upper())) is None:
        raise BadRecord("the node access is unknown", text, help="write shared, singlejob or singleuser")
    return access


@lru_cache(maxsize=1024)
def is_down(state: str, *, typed: bool = False) -> bool:
    """Whether a node takes no new jobs. Only a scheduler may add words that we do not know."""
    parts = [
        _word(part.strip("*~#!%$@^- ")) for part in re.split(r"[,+;/]", re.sub(r"<.*>|\(.*\)", "", state))
    ]
    meanings = [_IS_DOWN.get(part) for part in parts if part]
    if None in meanings and True not in meanings and (typed or False not in meanings):
        raise BadRecord("the node's state is unknown", state, help="write up or down")
    return True in meanings or bool(re.search(r"\w[*$]", state))  # Slurm's marks: not responding, maintenance


@lru_cache(maxsize=1024)
def job_state(state: str) -> JobState:
    """A job that waits, or that is over, is an ordinary job: it is submitted and takes its turn."""
    word = re.sub(r"_by_\d+$", "", _word(state))
    if word and word not in _JOB_STATES:
        raise BadRecord("the job's state is unknown", state, help="write waiting, running, held or completed")
    return _JOB_STATES.get(word, "")


def _word(text: str) -> str:
    return re.sub(r"[\s-]+", "_", text.strip().lower())
