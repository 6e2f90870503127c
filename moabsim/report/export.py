"""report.md of `export slurm`, and the summary for the terminal."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import attrs

from moabsim.compare.comparison import Comparison
from moabsim.compare.migration import Migration
from moabsim.diagnostics import Span
from moabsim.phrases import counted, listed
from moabsim.policy.credentials import DEFAULT
from moabsim.policy.model import Kind
from moabsim.report.caveats import caveat_lines
from moabsim.report.compare import sentences, tables
from moabsim.report.compare.caveats import closing_lines
from moabsim.report.format.markdown import block, code, grid, plain, titled
from moabsim.report.format.text import Table, lines_to_text, paragraph
from moabsim.slurm.export.account import Item
from moabsim.slurm.export.conversion import FILE_NAMES, Export
from moabsim.slurm.export.ledger import Grade, Topic

REPORT = "report.md"

_TOPICS = {
    Topic.SOFT_LIMIT: (
        "Soft limits that are lost",
        "Slurm has no soft limits, so only the hard half of a `soft,hard` pair is exported.",
        "The policy has none that is affected.",
    ),
    Topic.FIRST_DEFINITION: (
        "Limits that Slurm does not check",
        "The source checks every limit that reaches a job. Of each kind of limit, Slurm checks only the "
        "first definition, even if a later one is tighter: the partition's QOS, then the job's, then the "
        "association.",
        "No exported limit hides another.",
    ),
}


def export_summary(migration: Migration, comparison: Comparison | None, folder: str) -> str:
    items = migration.export.items
    told = [f"Wrote {listed([*FILE_NAMES, REPORT])} in {folder}.", _tally(items)]
    for topic, (heading, _, _) in _TOPICS.items():
        if found := [item.span for item in items if any(note.topic is topic for note in item.notes)]:
            told.append(f"{heading}: see {_lines(found, migration.source.origin.file)}.")
    if unread := [item.span for item in items if item.is_unread]:
        where = _lines(unread, migration.source.origin.file)
        told.append(
            f"Part of the policy could not be read, so whatever is set there is missing: see {where}."
        )
    if renamed := migration.export.draft.names.changed():
        told.append(f"{counted(len(renamed), 'name')} had to change.")
    told += [sentences.finding(comparison), *_blind_spots(migration.export)] if comparison else []
    told.append(f"Nothing was run. Read {REPORT} before you use these files.")
    return lines_to_text(line for sentence in told for line in paragraph(sentence, "", "  "))


def export_report(migration: Migration, comparison: Comparison | None) -> str:
    export, source = migration.export, migration.source
    file = source.origin.file
    lines = [
        f"# {plain(file)}, carried over to Slurm",
        "",
        *(line for loss in source.losses for line in (f"**Input was lost:** {plain(str(loss))}.", "")),
        f"{_tally(export.items)} The source is read in dialect `{source.policy.dialect.name}`, and the files "
        "are written for Slurm 22.05.",
        *_steps(export),
        *(line for topic in _TOPICS for line in _topic(export.items, topic, file)),
        *(_effect(comparison, export) if comparison else ()),
        *_settings(export, file),
        *_reservations(export),
        *_names(export),
    ]
    if not comparison and (caveats := _about_the_input(migration)):
        lines += ["", "## How the source was read", *block(caveats, "text")]
    return "".join(f"{line}\n" for line in lines)


def _tally(items: Sequence[Item]) -> str:
    counts = Counter(item.grade for item in items)
    grades = listed([f"{counts[grade]:,} {grade}" for grade in Grade])
    return f"{counted(len(items), 'scheduling setting')}: {grades}."


def _steps(export: Export) -> Iterator[str]:
    draft = export.draft
    users = {row.name for seat, row in draft.setup.users.items() if seat.user != DEFAULT}
    where = (
        "the policy and the job log" if draft.roster.from_log else "the policy; `--jobs` adds those of a log"
    )
    steps = [
        "Run `sh sacctmgr.sh` once slurmdbd knows the cluster, and before slurmctld starts.",
        f"Add every other user, as the end of the script shows: Slurm refuses those it does not know. "
        f"The script adds {counted(len(users), 'user')}, from {where}.",
        "Add the lines of `slurm.conf` to the site's own.",
        *draft.ledger.duties,
    ]
    if draft.roster.account_kind is Kind.GROUP:
        general = draft.setup.accounts[""].name
        steps.append(
            "Slurm has no limits for Unix groups, so each group is an account. "
            f"Move to its own any user who is in `{general}` only because its group was not known."
        )
    if any(name != name.lower() for name in users):
        steps.insert(
            0, "Set `Parameters=PreserveCaseUser` in `slurmdbd.conf`, or user names lose their capitals."
        )
    steps.append(
        "Compare `sacctmgr -P show qos` with `qos.txt`. sacctmgr can succeed and store another value."
    )
    yield from ("", "## What to do", "", *(f"{number}. {step}" for number, step in enumerate(steps, 1)))


def _topic(items: Sequence[Item], topic: Topic, file: str) -> Iterator[str]:
    heading, rule, if_none = _TOPICS[topic]
    rows = [
        (_place(item.span, file), code(item.text), note.text)
        for item in items
        for note in item.notes
        if note.topic is topic
    ]
    yield from ("", f"## {heading}", "", rule if rows else f"{rule} {if_none}")
    yield from grid(("Line", "Setting", "What changes"), rows) if rows else ()


def _blind_spots(export: Export) -> Iterator[str]:
    if parts := export.draft.setup.beyond_simulation():
        yield (
            f"The simulation of Slurm leaves out the exported {listed(parts)}, "
            "so real Slurm may move other jobs than these."
        )


def _effect(comparison: Comparison, export: Export) -> Iterator[str]:
    finding = " ".join([sentences.finding(comparison), *_blind_spots(export)])
    yield from ("", "## Who would be affected", "", plain(finding), "")
    yield (
        "Both runs are simulated, with the same polls. Under Slurm each job asks for the account, QOS and "
        "class that the source gave it, and for one partition only."
    )
    yield from titled(tables.overall_table(comparison))
    if comparison.overall.moved:
        yield from titled(_affected_users(comparison))
        for grouping in tables.telling_groupings(comparison):
            yield from titled(tables.gains_table(comparison, grouping)) if grouping != Kind.USER else ()
        yield from titled(tables.jobs_table(comparison))
    if closing := list(closing_lines(comparison))[1:]:
        yield from block(closing, "text")


def _affected_users(comparison: Comparison) -> Table:
    """All of them, since each may have to be told. Those who lose most come first."""
    users = [group for group in comparison.groups[Kind.USER] if group.moved]
    users.sort(key=lambda group: (-group.only_first, -group.total_change))
    rows = [
        (
            tables.group_name(group),
            group.jobs,
            *(count or "" for count in (group.earlier, group.later, group.only_first, group.only_second)),
            tables.signed_duration(group.mean_change),
        )
        for group in users
    ]
    columns = ("USER", ">JOBS", ">EARLIER", ">LATER", ">NO LONGER START", ">NOW START", ">MEAN WAIT")
    return Table("Users whose jobs move", columns, rows)


def _settings(export: Export, file: str) -> Iterator[str]:
    yield from ("", "## Every setting")
    rows = [
        (
            _place(item.span, file),
            code(item.text),
            item.grade.value,
            " ".join([*(note.text for note in item.notes), *(f"({plain(each)}.)" for each in item.remarks)]),
        )
        for item in export.items
    ]
    yield from grid(("Line", "Setting", "Grade", "In Slurm"), rows) if rows else ("", "There is none.")
    if export.other_lines:
        where = plain(_lines(export.other_lines, file, most=len(export.other_lines)))
        yield from ("", f"Not about scheduling, and not exported: {where}.")


def _reservations(export: Export) -> Iterator[str]:
    if commands := [command for each in export.draft.setup.commands.values() for command in each]:
        yield from ("", "## Reservations", "", "No file holds these. Run them once slurmctld is up:")
        yield from block(commands, "sh")


def _names(export: Export) -> Iterator[str]:
    if renamed := export.draft.names.changed():
        yield from ("", "## Names that had to change", "")
        yield (
            "Slurm cannot take these as they are, or could mistake them for others. "
            "A user, group or node must really have its new name."
        )
        rows = ((kind, code(old), code(new)) for kind, old, new in renamed)
        yield from grid(("Kind", "In the source", "In Slurm"), rows)


def _about_the_input(migration: Migration) -> list[str]:
    """The table of settings has told of the policy's warnings, and of what is not simulated."""
    source = migration.source
    policy = attrs.evolve(source.policy, warnings=(), not_simulated=())
    return list(caveat_lines(attrs.evolve(source, policy=policy)))[1:]


def _place(span: Span, file: str) -> str:
    return str(span.line) if span.file == file else plain(str(span))


def _lines(spans: Iterable[Span], file: str, most: int = 6) -> str:
    places = list(dict.fromkeys(str(span.line if span.file == file else span) for span in spans))
    return f"line{'s' * (len(places) > 1)} {listed(places, most)}"
