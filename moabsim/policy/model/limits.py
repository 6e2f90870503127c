"""Limits on the total of several jobs, and on the size of one."""

from enum import StrEnum

import attrs

from moabsim.diagnostics import Span
from moabsim.policy.model.basics import Credential


class Measure(StrEnum):
    JOB = "jobs"
    PROC = "processors"
    NODE = "nodes"
    PE = "processor equivalents"
    PS = "processor-seconds"
    WC = "seconds of walltime"
    MEM = "MB of memory"
    GRES = "units"
    GRES_SECONDS = "unit-seconds"
    PPN = "processors per node"


class Stage(StrEnum):
    """Which jobs a limit adds up."""

    ACTIVE = "active"  # running
    IDLE = "idle"  # waiting and eligible
    SUBMITTED = "submitted"  # running or waiting; a job past the limit is rejected


@attrs.frozen
class Limit:
    """A limit on the total of several jobs, as it applies to one job."""

    name: str  # as written: MAXPROC, MAXJOB[USER], OMAXJOB, GrpTRES=node
    stage: Stage
    measure: Measure
    scope: tuple[Credential, ...]  # it counts the jobs that are members of all of these; none: every job
    soft: int | None  # None: unlimited
    hard: int | None
    span: Span | None
    resource: str = ""  # for Measure.GRES and GRES_SECONDS


@attrs.frozen
class JobLimit:
    """A limit on the size of one job."""

    name: str
    measure: Measure
    least: int | None
    most: int | None
    owner: Credential | None  # None: the whole system
    rejects: bool  # the submission is refused; otherwise the job waits for ever
    span: Span | None
    resource: str = ""  # see `Limit.resource`
