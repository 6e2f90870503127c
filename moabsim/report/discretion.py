"""Keeps other users, their jobs and the scheduler's files out of what is sent to one user."""

import re
from collections.abc import Sequence

from moabsim.phrases import counted
from moabsim.report.format.text import jobs_named, short_id
from moabsim.report.user_names import users_of
from moabsim.source.model import Source

HIDDEN = "(hidden)"
_PATH = re.compile(r"(?<![\w/])/[\w.-]+/[\w./-]*|\S+\.(?:cfg|conf|toml)\b(?::\d+)?")
_SEVERAL_HIDDEN = re.compile(rf"{re.escape(HIDDEN)}(?:, {re.escape(HIDDEN)})+")
_DIGITS_OF_AN_ID = 3  # a shorter number is more likely a count, unless it follows "job" or a colon


class Discretion:
    def __init__(self, source: Source, reader: str) -> None:
        jobs = [*source.workload.jobs, *source.workload.history]
        self._own = {job.id for job in jobs if job.user == reader}
        self._ids = {name for job in jobs if job.user != reader for name in (job.id, short_id(job.id))}
        self._users = {name.lower() for name in users_of(source) if name != reader}

    def jobs_named(self, ids: Sequence[str]) -> str:
        own = [id for id in ids if id in self._own]
        others = len(ids) - len(own)
        named = [f"your {jobs_named(own)}"] if own else []
        return ", and ".join(
            [*named, "another job" if others == 1 else counted(others, "other job")] if others else named
        )

    def screened(self, text: str) -> str:
        """A reservation is often named after its owner, and a scheduler's remark may name anything."""
        text = re.sub(r"[\w.\[\]-]{0,80}[\w\]]", self._screened_word, _PATH.sub(HIDDEN, text))
        return _SEVERAL_HIDDEN.sub(HIDDEN, text)

    def _screened_word(self, found: re.Match[str]) -> str:
        word, before = found[0], found.string[: found.start()]
        is_count = len(word) < _DIGITS_OF_AN_ID and not re.search(r"(?i)(job\W*|:)$", before)
        is_id = not is_count and not self._ids.isdisjoint((word, short_id(word)))
        pieces = re.split(r"(?=[._-])|(?<=[._-])", word.lower())
        runs = ("".join(pieces[a:b]) for a in range(len(pieces)) for b in range(a + 1, len(pieces) + 1))
        return HIDDEN if is_id or not self._users.isdisjoint(runs) else word
