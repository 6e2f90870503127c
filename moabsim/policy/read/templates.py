"""Reading JOBCFG and JOBMATCHCFG."""

from collections.abc import Container

from moabsim.diagnostics import Notice
from moabsim.policy.model import Kind, Measure, Setting
from moabsim.policy.model.credentials import DEFAULT
from moabsim.policy.model.templates import Template, TemplateMatch
from moabsim.policy.read import values
from moabsim.policy.read.credentials import JOB_FLAGS, read_flags
from moabsim.policy.read.node_sets import read_node_set
from moabsim.policy.read.nodes import read_cluster_access, read_gres
from moabsim.policy.read.sections import Section
from moabsim.policy.read.sheet import Sheet

_ROLES = ("JMIN", "JMAX", "JDEF", "JSET")
_TESTS = _ROLES[:2]
_AMOUNTS = {
    Measure.PROC: ("TASKS",),
    Measure.NODE: ("NODES",),
    Measure.PPN: ("TASKPERNODE",),
    Measure.MEM: ("MEM", "DMEM"),
}
_ONLY_TESTED = ("USER", "GROUP", "TASKS", "NODES", "TASKPERNODE")
_ONLY_GIVEN = ("NODESET", "NODEACCESSPOLICY", "PRIORITY")


def read_templates(sheet: Sheet) -> tuple[dict[str, Template], tuple[TemplateMatch, ...]]:
    """A match is left out whole if we cannot tell which jobs it fits."""
    sections = sheet.objects("JOBCFG")
    templates = {name: _read_template(name, section) for name, section in sections.items()}
    left_out = {(each.span.file, each.span.line) for each in sheet.notices.not_simulated if each.span}
    unknown = {name for name, section in sections.items() if _tests_the_unknown(section, left_out)}
    matches = []
    for name, section in sheet.objects("JOBMATCHCFG").items():
        section.changes_nothing("JSTAT", why="it only gathers statistics")
        stops = read_flags(section, frozenset({"BREAK"}), "FLAGS")
        roles = {role: section.word(role) for role in _ROLES}
        if _can_be_followed(name, section, roles, templates, unknown):
            least, most, defaults, forced = roles.values()
            last = bool(stops and stops.value)
            matches.append(TemplateMatch(name, section.span, least, most, defaults, forced, last))
    given = {each.value for match in matches for each in (match.defaults, match.forced) if each}
    given |= {
        name
        for name, each in templates.items()
        if name == DEFAULT or (each.selectable and each.selectable.value)
    }
    for name in given & sections.keys():
        for entry in sections[name].take(*_ONLY_TESTED):
            sheet.notices.leave_out(entry, "giving a job the value")
    return templates, tuple(matches)


def _can_be_followed(
    name: str,
    section: Section,
    roles: dict[str, Setting[str] | None],
    templates: Container[str],
    unknown: Container[str],
) -> bool:
    for role, named in roles.items():
        if named and named.value not in templates:
            message = f"JOBMATCHCFG[{name}] has no effect: no JOBCFG defines its {role}"
            section.notices.warn("ignored-setting", message, named.span)
            return False
        if named and role in _TESTS and named.value in unknown:
            message = (
                f"JOBMATCHCFG[{name}] is not simulated: its {role} tests what a job's record does not show"
            )
            section.notices.not_simulated.append(Notice("JOBMATCHCFG", message, named.span))
            return False
    return True


def _tests_the_unknown(section: Section, lines: Container[tuple[str, int]]) -> bool:
    """`lines` are those on which something is not simulated."""
    entries = [entry for entries in section.entries.values() for entry in entries]
    return (section.span.file, section.span.line) in lines or any(
        entry.name in (*_ONLY_GIVEN, "JOBNAME", "EXEC")
        or (entry.span.file, entry.span.line) in lines
        or (entry.known.affects_scheduling and not entry.used)
        for entry in entries
    )


def _read_template(name: str, section: Section) -> Template:
    credentials = {kind: section.items(kind.name) for kind in Kind}
    amounts = {measure: section.integer(*names) for measure, names in _AMOUNTS.items()}
    amounts[Measure.WC] = section.duration("WCLIMIT")
    node_set = read_node_set(section, "NODESET")
    return Template(
        name=name,
        span=section.span,
        credentials={kind: names for kind, names in credentials.items() if names and names.value},
        amounts={measure: amount for measure, amount in amounts.items() if amount and amount.value > 0},
        flags=read_flags(section, JOB_FLAGS, "FLAGS"),
        features=section.items("RFEATURES", split=lambda text: values.read_list(text, ",:[]")),
        gres=read_gres(section),
        partitions=section.items("PARTITION"),
        node_set=section.word("NODESET") if node_set else None,
        node_access=read_cluster_access(section, "NODEACCESSPOLICY"),
        priority=section.integer("PRIORITY"),
        selectable=section.boolean("SELECT"),
    )
