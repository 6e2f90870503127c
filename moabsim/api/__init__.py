"""The public Python API: the names in `__all__` keep working in every later release, and no others."""

from moabsim.api.functions import audit, changes, check, compare, explain, lint, load, simulate
from moabsim.api.results import (
    Agreement,
    Audit,
    AuditFinding,
    Change,
    Check,
    Comparison,
    Explanation,
    Finding,
    JobRow,
    JobStatus,
    Move,
    Reason,
    Replay,
    Run,
    Summary,
    Unsimulated,
)
from moabsim.diagnostics import InputError
from moabsim.source.model import Source

__all__ = [
    "Agreement",
    "Audit",
    "AuditFinding",
    "Change",
    "Check",
    "Comparison",
    "Explanation",
    "Finding",
    "InputError",
    "JobRow",
    "JobStatus",
    "Move",
    "Reason",
    "Replay",
    "Run",
    "Source",
    "Summary",
    "Unsimulated",
    "audit",
    "changes",
    "check",
    "compare",
    "explain",
    "lint",
    "load",
    "simulate",
]
