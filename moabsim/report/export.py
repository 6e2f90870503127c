"""report.md of `export slurm`, and the summary for the terminal."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import PurePath

import attrs

from moabsim.compare.comparison import Comparison
from moabsim.compare.migration import Migration
from moabsim.diagnostics import Span
from moabsim.phrases import counted, listed
from moabsim.policy.model import Kind
from moabsim.policy.model.credentials import DEFAULT
from moabsim.report.caveats import caveat_lines
from moabsim.report.compare import sentences, tables
from moabsim.report.compare.caveats import closing_lines
from moabsim.report.format.markdown import block, code, grid, plain, titled
from moabsim.report.format.text import TitledTable, lines_to_text, paragraph
from moabsim.slurm.export.conversion import FILE_NAMES, Export
from moabsim.slurm.export.items import Item
from moabsim.slurm.export.ledger import Grade, Topic
from moabsim.slurm.export.setup import PartitionLine

REPORT = "report.md"

_DIFFERENCES = {
    Topic.ACCESS: "Jobs get in where the source keeps them out",
    Topic.SOFT_LIMIT: "Soft limits are lost, so only the hard half holds",
    Topic.FIRST_DEFINITION: "Some limits go unchecked, as Slurm tests only the first of each kind",
    Topic.LIMIT: "Some limits no longer hold",
    Topic.RESERVATION: "Reservations are lost, in whole or in part",
    Topic.SUSPENSION: "Preempted jobs start again, where the source suspends them",
    Topic.PREEMPTION: "Preemption is lost, in whole or in part",
    Topic.SUBMISSION: "Routes, templates or defaults are lost, so jobs must ask for themselves",
    Topic.IDLE_LIMIT: "Jobs beyond a limit on waiting jobs may start",
    Topic.PRIORITY: "The queue's order loses some of its terms",
    Topic.FAIRSHARE: "Fairshare ranks by Fair Tree, not by the distance from a target",
    Topic.BACKFILL: "Backfill chooses other jobs",
    Topic.PLACEMENT: "Jobs land on other nodes",
    Topic.OTHER: "Also not carried over",
}
_SECTIONS = {
    Topic.SOFT_LIMIT: (
        "Soft limits that are lost",
        "Slurm has no soft limits, so only the hard half of a `soft,hard` pair is exported.",
    ),
    Topic.FIRST_DEFINITION: (
        "Limits that Slurm does not check",
        "The source checks every limit that reaches a job. Of each kind of limit, Slurm checks only the "
        "first definition, even if a later one is tighter: the partition's QOS, then the job's, then the "
        "association.",
    ),
}
_ROWS_ALIKE = 4  # more settings than this with one fate share a row


def export_summary(migration: Migration, comparison: Comparison | None, folder: str) -> str:
    export = migration.export
    told = [f"Wrote {listed([*FILE_NAMES, REPORT])} in {folder}.", _tally(export.items)]
    lines = [line for sentence in told for line in paragraph(sentence, "", "  ")]
    if differences := list(_differences(export, migration.source.origin.file, str, str)):
        lines += ["", "What will behave differently:"]
        lines += [line for each in differences for line in paragraph(re.sub(r"\*\*|`", "", each), "- ", "  ")]
        lines += [""]
    renamed = export.draft.names.changed()
    told = [f"{counted(len(renamed), 'name')} had to change."] if renamed else []
    told += [sentences.finding(comparison), *_blind_spots(migration)] if comparison else []
    told.append(f"Nothing was run. Read {REPORT} before you use these files.")
    return lines_to_text([*lines, *(line for sentence in told for line in paragraph(sentence, "", "  "))])


def export_report(migration: Migration, comparison: Comparison | None) -> str:
    export, source = migration.export, migration.source
    file = source.origin.file
    differences = list(_differences(export, file, plain, code))
    differences += (
        [plain(" ".join([sentences.finding(comparison), *_blind_spots(migration)]))] if comparison else []
    )
    lines = [
        f"# {plain(file)}, carried over to Slurm",
        "",
        *(line for loss in source.losses for line in (f"**Input was lost:** {plain(str(loss))}.", "")),
        f"{_tally(export.items)} The source is read in dialect `{source.policy.dialect.name}`, and the files "
        "are for Slurm 24.05 or later.",
        *("", "## What will behave differently", ""),
        *(f"- {each}" for each in differences or ["Only details, which are under Every setting."]),
        *_steps(export),
        *_queues(export),
        *_groups(export),
        *(line for topic in _SECTIONS for line in _topic(export.items, topic, file)),
        *(_effect(comparison, migration) if comparison else ()),
        *_settings(export, file),
        *_names(export),
    ]
    if not comparison and (caveats := _about_the_input(migration)):
        lines += ["", "## How the source was read", *block(caveats, "text")]
    return "".join(f"{line}\n" for line in lines)


def _tally(items: Sequence[Item]) -> str:
    counts = Counter(item.grade for item in items)
    grades = listed([f"{counts[grade]:,} {grade}" for grade in Grade])
    return f"{counted(len(items), 'scheduling setting')}: {grades}."


def _differences(
    export: Export, file: str, as_text: Callable[[str], str], as_code: Callable[[str], str]
) -> Iterator[str]:
    """A line for each topic, however large the policy is. Every setting that is lost counts in one."""
    if unread := [item.span for item in export.items if item.is_unread]:
        where = as_text(_lines(unread, file))
        yield f"**Part of the policy could not be read**, so whatever is set there is missing: see {where}."
    yield from export.draft.ledger.gaps
    by_topic: dict[Topic, dict[str, list[Span]]] = defaultdict(lambda: defaultdict(list))
    for item in export.items:
        for topic in item.topics:
            by_topic[topic][item.name].append(item.span)
    for topic in Topic:
        if found := by_topic.get(topic):
            where = as_text(_lines([span for spans in found.values() for span in spans], file, 4))
            yield f"**{_DIFFERENCES[topic]}:** {listed([as_code(name) for name in found], 5)} ({where})."


def _steps(export: Export) -> Iterator[str]:
    draft, setup = export.draft, export.draft.setup
    users = {row.name for seat, row in setup.users.items() if seat.user != DEFAULT}
    steps = []
    if any(name != name.lower() for name in users):
        steps.append(
            "Set `Parameters=PreserveCaseUser` in `slurmdbd.conf`, or user names lose their capitals."
        )
    if setup.groups:
        steps.append(
            f"Make {counted(len(setup.groups), 'Unix group')}, listed below. Until then, nobody gets in."
        )
    steps += [
        "Run `sh sacctmgr.sh` once slurmdbd knows the cluster, and before slurmctld starts.",
        f"It adds {counted(len(users), 'user')}, and Slurm refuses all others. Add them as its end shows"
        + ("." if draft.roster.from_log else ", or export again with a log in `--jobs`."),
    ]
    if draft.roster.account_kind is Kind.GROUP:
        general = setup.accounts[""].name
        steps.append(
            f"Each Unix group is now an account. Move the users in `{general}` to that of their group."
        )
    steps += ["Add the lines of `slurm.conf` to the site's own.", *draft.ledger.duties]
    later = ["`sh sacctmgr.sh resources`"] if "AccountingStorageTRES" in setup.settings else []
    later += ["`sh reservations.sh`"] if setup.commands else []
    steps += [
        f"Start Slurm on all nodes{f', and run {listed(later)}' if later else ''}.",
        "Compare `sacctmgr -P show qos` with `qos.txt`. sacctmgr can succeed and store another value.",
    ]
    if setup.routes:
        steps.append("Tell users which `--partition` replaces each route; see Queues.")
    yield from ("", "## What to do", "", *(f"{number}. {step}" for number, step in enumerate(steps, 1)))


def _queues(export: Export) -> Iterator[str]:
    """Every class and queue that any input names."""
    setup = export.draft.setup
    rows = [
        (
            code(each.job_class) if each.job_class not in ("", DEFAULT) else "(none)",
            f"`{each.name}`" + " (default)" * ("Default" in each.fields),
            f"{len(each.nodes):,}",
            each.fields.get("MaxTime", "none"),
            _entry(each),
        )
        for each in setup.partitions
    ]
    for name, ends in setup.routes.items():
        names = ",".join(each.name for each in ends if each.is_open)
        advice = (
            f"`--partition={names}` runs a job in any that it fits" if names else "leads to no open partition"
        )
        rows.append((code(name), "none: it is a route", "", "", advice))
    yield from (
        "",
        "## Queues",
        *grid(("Queue", "Partition", ">Nodes", "Time limit", "Who may use it"), rows),
    )
    yield from (
        "",
        f"Backfill protects a start up to {counted(-(-setup.backfill_window // (24 * 60)), 'day')} ahead "
        f"(`bf_window={setup.backfill_window}`). "
        "Keep that as long as the longest time limit; Slurm allows 30 days.",
    )


def _entry(partition: PartitionLine) -> str:
    if not partition.is_open:
        state = f" (`State={partition.fields['State']}`)" if "State" in partition.fields else ""
        return f"closed{state}: {'; '.join(partition.why_closed)}"
    lists = [
        f"{kind} {listed([f'`{name}`' for name in partition.fields[key].split(',')], 4)}"
        for key, kind in (("AllowAccounts", "accounts"), ("AllowGroups", "Unix groups"), ("AllowQos", "QOS"))
        if key in partition.fields
    ]
    return "; ".join(lists) or "all"


def _groups(export: Export) -> Iterator[str]:
    if groups := export.draft.setup.groups:
        yield from (
            "",
            "## Unix groups to make",
            "",
            "Each stands for a list of users, which no partition can have.",
        )
        rows = ((f"`{name}`", f"`{','.join(users)}`" if users else "none") for name, users in groups.items())
        yield from grid(("Group", "Members"), rows)


def _topic(items: Sequence[Item], topic: Topic, file: str) -> Iterator[str]:
    heading, rule = _SECTIONS[topic]
    told = [(item, " ".join(note.text for note in item.notes if note.topic is topic)) for item in items]
    if rows := _rows([(item, (text,)) for item, text in told if text], file):
        yield from ("", f"## {heading}", "", rule, *grid(("Line", "Setting", "What changes"), rows))


def _rows(told: Sequence[tuple[Item, tuple[str, ...]]], file: str) -> list[tuple[str, ...]]:
    """Many settings of one name with the same cells share a row, and so do those of one reservation."""
    alike: dict[tuple[str, ...], list[Item]] = defaultdict(list)
    for item, cells in told:
        alike[item.name, *cells].append(item)
    rows = []
    for item, cells in told:
        group = alike[item.name, *cells]
        if len(group) <= (1 if item.is_part else _ROWS_ALIKE):
            rows.append((_place(item.span, file), code(item.text), *cells))
        elif item is group[0]:
            places = plain(", ".join(_runs((each.span for each in group), file)))
            rows.append((places, f"{code(item.text)} and {len(group) - 1:,} more", *cells))
    return rows


def _blind_spots(migration: Migration) -> Iterator[str]:
    parts = ["reservations"] if migration.export.draft.setup.commands else []
    if migration.sides:
        parts += dict.fromkeys(notice.code for notice in migration.sides[1].source.policy.not_simulated)
    if parts:
        yield (
            f"The simulation of Slurm leaves out the exported {listed(parts)}, "
            "so real Slurm may move other jobs than these."
        )


def _effect(comparison: Comparison, migration: Migration) -> Iterator[str]:
    finding = " ".join([sentences.finding(comparison), *_blind_spots(migration)])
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


def _affected_users(comparison: Comparison) -> TitledTable:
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
    return TitledTable("Users whose jobs move", columns, rows)


def _settings(export: Export, file: str) -> Iterator[str]:
    yield from ("", "## Every setting")
    rows = _rows([(item, (item.grade.value, _fate(item))) for item in export.items], file)
    yield from grid(("Line", "Setting", "Grade", "In Slurm"), rows) if rows else ("", "There is none.")
    if export.other_lines:
        where = plain(_lines(export.other_lines, file, most=len(export.other_lines)))
        yield from ("", f"Not about scheduling, and not exported: {where}.")


def _fate(item: Item) -> str:
    texts = [
        f"See {_SECTIONS[note.topic][0]}." if note.topic is Topic.FIRST_DEFINITION else note.text
        for note in item.notes
    ]
    return " ".join([*dict.fromkeys(texts), *(f"({plain(each)}.)" for each in item.remarks)])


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
    return plain(_runs([span], file)[0])


def _runs(spans: Iterable[Span], file: str) -> list[str]:
    """`3`, `7-12`; in another file `qmgr.txt:3`."""
    runs: list[tuple[str, int, int]] = []
    for name, line in sorted({("" if span.file == file else span.file, span.line) for span in spans}):
        follows = runs and runs[-1][::2] == (name, line - 1)
        runs.append((name, runs.pop()[1] if follows else line, line))
    return [
        f"{PurePath(name).name}:" * bool(name) + (f"{first}-{last}" if last > first else str(first))
        for name, first, last in runs
    ]


def _lines(spans: Iterable[Span], file: str, most: int = 6) -> str:
    runs = _runs(spans, file)
    shown = listed(runs, most) if len(runs) <= most else f"{', '.join(runs[: most - 1])} and others"
    if ":" in runs[0]:  # all are in other files
        return shown
    return f"line{'s' * (len(runs) > 1 or '-' in runs[0])} {shown}"
