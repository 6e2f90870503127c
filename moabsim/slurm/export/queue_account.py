"""The account of Torque's settings. What the policy holds and the export has no note on is lost."""

from collections.abc import Iterator

from moabsim.diagnostics import Span
from moabsim.policy.model import Kind, Setting
from moabsim.policy.torque.listing import read_listing
from moabsim.slurm.export.draft import Draft
from moabsim.slurm.export.items import Item
from moabsim.slurm.export.ledger import Grade, Note, Topic, loss, spans_in

_BY_PREFIX = {"acl_": Topic.ACCESS, "resources_default.": Topic.SUBMISSION, "max_": Topic.LIMIT}
_BY_PREFIX |= {"resources_m": Topic.LIMIT}
_NEAREST = {
    Topic.SUBMISSION: "an option of `sbatch`, or a `job_submit` plugin",
    Topic.LIMIT: "a limit on the partition's QOS, or a `job_submit` plugin",
    Topic.ACCESS: "`AllowGroups`, `AllowAccounts` or `AllocNodes` on the partition",
}


def account_for_queues(draft: Draft) -> Iterator[Item]:
    """Those that bear on scheduling."""
    queues = draft.policy.queues
    if queues is None:
        return
    listing = read_listing(queues.texts)
    owners = {f"queue {name}": each for name, each in listing.queues.items()}
    owners |= {"server": listing.server} if listing.server else {}
    routes = {f"queue {name}" for name in draft.setup.routes}
    classes = set(spans_in(tuple(draft.written(Kind.CLASS))))
    replaced = set(spans_in(tuple(queue.as_class for queue in queues.by_name.values()))) - classes
    held, ignored = set(spans_in(queues)), {each.span: each.message for each in queues.warnings}

    def notes_on(name: str, written: Setting[str], span: Span, topic: Topic) -> tuple[Note, ...]:
        if notes := draft.ledger.notes.get(span):
            return tuple(notes)
        if span in ignored or span in replaced:
            why = "It has no effect" if span in ignored else "A `CLASSCFG` line takes its place"
            return (Note(Grade.EXACT, f"{why} in the source, so nothing is written."),)
        is_default = name.startswith("resources_default.")
        if (
            is_default
            and name.partition(".")[2] in ("nodes", "nodect", "ncpus", "procs")
            and written.value == "1"
        ):
            return (Note(Grade.EXACT, "That is Slurm's default too."),)
        if is_default or span in held:
            return (loss("Nothing is written for it.", _NEAREST.get(topic, "none")),)
        return ()

    for owner, attributes in owners.items():
        for name, written in attributes.values.items():
            span = written.span or attributes.span
            topic = next((each for start, each in _BY_PREFIX.items() if name.startswith(start)), Topic.OTHER)
            if notes := notes_on(name, written, span, topic):
                is_known = topic is not Topic.OTHER or span in draft.ledger.notes  # another may hold a secret
                text = f"{owner} {name} = {written.value}" if is_known else f"{owner} {name}"
                is_part = owner in routes
                yield Item(span, text, notes, name=owner if is_part else name, area=topic, is_part=is_part)
