"""One setting of the source, with what became of it."""

import attrs

from moabsim.diagnostics import Span
from moabsim.slurm.export.ledger import Grade, Note, Topic


@attrs.frozen
class Item:
    """A parameter, one attribute of a `*CFG` line or a queue, a branch, or a line that cannot be read."""

    span: Span
    text: str  # the user's own, less what may be a secret
    notes: tuple[Note, ...]
    remarks: tuple[str, ...] = ()  # plain text: how the source's scheduler reads it
    name: str = ""  # what the report's opening calls it
    area: Topic | None = None  # the topic of a loss that has none of its own; None: it changes no start
    is_part: bool = False  # `name` is that of a whole, such as a reservation, whose parts share one fate

    @property
    def is_unread(self) -> bool:
        return not self.text

    @property
    def grade(self) -> Grade:
        grades = {note.grade for note in self.notes}
        return grades.pop() if len(grades) == 1 else Grade.APPROXIMATE

    @property
    def topics(self) -> set[Topic]:
        topics = (note.topic or (self.area if note.grade is Grade.LOST else None) for note in self.notes)
        return set(filter(None, topics))
