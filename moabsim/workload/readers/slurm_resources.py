"""Generic resources, licences and features, as Slurm spells them for jobs and nodes."""

import re
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from moabsim.workload import limits, values
from moabsim.workload.features import read_features
from moabsim.workload.gathered import Log
from moabsim.workload.model import Counts, Job
from moabsim.workload.tally import BadRecord

_AMOUNT = r"(\d+)([KMGT]?)"


class Tres(NamedTuple):
    """A job's totals, from a list such as `cpu=2,mem=2G,node=1,gres/gpu=2,license/matlab=2`."""

    procs: int = 0
    mem: int = 0
    nodes: int = 0
    gres: Counts = ()
    licences: Counts = ()


@lru_cache(maxsize=4096)
def read_tres(text: str) -> Tres:
    terms = dict(re.findall(r"([^,=\s]+)=([^,\s]*)", text))

    def under(kind: str) -> Counts:
        named = ((name.removeprefix(kind), name) for name in terms if name.startswith(kind))
        # gpumem and gpuutil are measurements of use, and no requests.
        amounts = (
            (name, _amount(key, terms[key])) for name, key in named if name not in ("gpumem", "gpuutil")
        )
        return tuple(pair for pair in amounts if pair[1])

    return Tres(
        _amount("cpu", terms.get("cpu", "")),
        values.megabytes("mem", terms.get("mem", "")),
        _amount("node", terms.get("node", "")),
        values.with_untyped(under("gres/")),
        under("license/"),
    )


@lru_cache(maxsize=4096)
def generic_resources(text: str) -> Counts:
    """From a node's `gpu:a100:4(S:0-1),mic:2` or a job's `gres/gpu:2`. It names `gpu` beside `gpu:a100`."""
    found: Counter[str] = Counter()
    for term in re.sub(r"\([^)]*\)|:no_consume", "", text).split(","):
        parts = re.fullmatch(rf"(?:gres[/:])?([^:=]+)(:[^=]+?)??(?:[:=]({_AMOUNT}))?", term.strip())
        if parts and parts[1] not in ("cpu", "mem") and not term.startswith("license"):
            for name in {parts[1]: None, parts[1] + (parts[2] or ""): None}:
                found[name] += _amount("gres", parts[3] or "1")
    return tuple((+found).items())


def licences(text: str) -> Counts:
    return values.counts("licences", text.replace("*", ":"))


def give_features(job: Job, text: str, log: Log) -> None:
    try:
        read_features(text).give_to(job)
    except BadRecord:
        log.unread["a count of nodes for each feature"] += 1
    else:
        if "[" in text and "|" in text and job.nodes != 1 and job.procs > 1:
            log.unread["the same feature on every node"] += 1


def _amount(field: str, text: str) -> int:
    if not (shortened := re.fullmatch(_AMOUNT, text)):
        return values.count(field, text)
    return values.count(field, shortened[1], limits.MAX_MEGABYTES) << 10 * " KMGT".index(shortened[2] or " ")
