"""Slurm's name for each of the source's. One that Slurm could not take, or could misread, is changed."""

import re

import attrs

from moabsim.policy.model import Kind

PARTITION, NODE, FEATURE, RESOURCE, RESERVATION = "partition", "node", "feature", "resource", "reservation"

_LONGEST = 64
_FOREIGN = re.compile(r"^[^A-Za-z0-9_]|[^A-Za-z0-9_.-]")
_FOREIGN_TO_LOGINS = re.compile(r"^[^A-Za-z0-9_]|[^A-Za-z0-9_.@-]")
_LOWER_CASED = (Kind.ACCOUNT, Kind.QOS)  # sacctmgr would do so itself
_SLURMS_WORD: dict[tuple[str, str], str] = {(RESOURCE, "gpus"): "gpu"}  # `--gpus` works under no other
_RESERVED: dict[str, tuple[str, ...]] = {
    Kind.ACCOUNT: ("root", "all"),
    Kind.GROUP: ("all",),  # `AllowGroups=all` admits everybody
    Kind.QOS: ("all",),
    PARTITION: ("default",),
    NODE: ("default", "all"),
}


@attrs.define
class Names:
    given: dict[tuple[str, str], str] = attrs.field(factory=dict)  # by kind and the source's name
    _taken: set[tuple[str, str]] = attrs.field(factory=set)

    def of(self, kind: str, name: str) -> str:
        if (kind, name) not in self.given:
            self.given[kind, name] = self.fresh(kind, _SLURMS_WORD.get((kind, name), name))
        return self.given[kind, name]

    def fresh(self, kind: str, wish: str) -> str:
        """A name that nothing else of its kind has, in any letter case."""
        stem = (_FOREIGN_TO_LOGINS if kind == Kind.USER else _FOREIGN).sub("_", wish)[:_LONGEST] or "_"
        if kind in _LOWER_CASED:
            stem = stem.lower()
        if kind == Kind.QOS and stem.isdecimal():  # Slurm also knows each QOS by a number
            stem = f"qos{stem}"
        name, number = stem, 1
        while (kind, name.lower()) in self._taken or name.lower() in _RESERVED.get(kind, ()):
            number += 1
            name = f"{stem}-{number}"
        self._taken.add((kind, name.lower()))
        return name

    def changed(self) -> list[tuple[str, str, str]]:
        """The kind, the source's name and Slurm's."""
        return sorted((kind, old, new) for (kind, old), new in self.given.items() if old != new)
