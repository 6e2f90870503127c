"""Which reader takes which file, told by content. A new format is one reader and one row here."""

import re
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

import attrs

from moabsim.workload.readers import job_table, node_table


@attrs.frozen
class Format:
    name: str
    reader: str  # module.function under `readers`, imported only when a file needs it
    sign: str | Callable[[str], bool]  # a pattern that the start of such a file holds, or a test of it

    def matches(self, head: str) -> bool:
        if isinstance(self.sign, str):
            return bool(re.search(self.sign, head, re.MULTILINE))
        return self.sign(head)

    def read(self, *arguments: Any) -> None:
        module, function = self.reader.split(".")
        getattr(import_module(f"moabsim.workload.readers.{module}"), function)(*arguments)


JOB_FORMATS = (
    Format("an SWF log", "swf.read_jobs", r"^; *(Version|MaxProcs):|^[ \t]*\d+([ \t]+-?[\d.]+){17}[ \t]*$"),
    Format("a job table", "job_table.read_jobs", job_table.is_table),
)
NODE_FORMATS = (Format("a node table", "node_table.read_nodes", node_table.is_table),)


def format_of(head: str, formats: Sequence[Format]) -> Format | None:
    return next((format for format in formats if format.matches(head)), None)
