"""Reading NODECFG, and the host lists, access policies and formulas that other objects take too."""

from moabsim.policy.dialect import Behaviour, Dialect
from moabsim.policy.model import NodeAccess, NodeConfig, NodeTerm, Setting
from moabsim.policy.model.hosts import HostList, looks_like_range, read_hosts, split_hosts
from moabsim.policy.read import values
from moabsim.policy.read.formulas import read_formula
from moabsim.policy.read.sections import Section, members
from moabsim.policy.read.sheet import Sheet

Counts = tuple[tuple[str, int], ...]

_ACCESS = members(NodeAccess) | {"SHAREDONLY": NodeAccess.SHARED, "DEDICATED": NodeAccess.SINGLEJOB}


def read_nodes(sheet: Sheet) -> tuple[dict[str, NodeConfig], tuple[tuple[HostList, NodeConfig], ...]]:
    """The settings of single nodes by name, and those of ranges of nodes."""
    named, ranges = {}, []
    for index, section in sheet.objects("NODECFG").items():
        if index == "GLOBAL":
            continue
        if set(index).isdisjoint("[,:") or sheet.dialect.has(Behaviour.HOSTS_ARE_PATTERNS):
            named[index] = _read_node(section)
        else:
            prefix = "" if ":" in index else "r:"
            ranges.append((read_hosts(split_hosts(prefix + index), sheet.dialect).hosts, _read_node(section)))
    return named, tuple(ranges)


def read_global_gres(sheet: Sheet) -> Setting[Counts]:
    section = sheet.objects("NODECFG").get("GLOBAL")
    return (section and read_gres(section)) or Setting(())


def _read_node(section: Section) -> NodeConfig:
    def limit(name: str) -> Setting[int] | None:
        found = section.integer(name)
        if found is None or found.value == 0:
            return None
        return found if found.value > 0 else Setting(values.INFINITY, found.span)

    return NodeConfig(
        partition=section.word("PARTITION"),
        features=section.items("FEATURES", split=lambda text: values.read_list(text, ",:[]")),
        gres=read_gres(section),
        speed=section.get(values.read_float, "SPEED"),
        priority=section.integer("PRIORITY"),
        formula=read_node_formula(section),
        access=read_node_access(section, "ACCESS"),
        max_jobs=limit("MAXJOB"),
        max_procs=limit("MAXPROC"),
        max_jobs_per_user=limit("MAXJOBPERUSER"),
        max_procs_per_user=limit("MAXPROCPERUSER"),
        max_jobs_per_group=limit("MAXJOBPERGROUP"),
        max_equivalents=most
        if (most := section.get(values.read_float, "MAXPE")) and most.value > 0
        else None,
        pool=section.word("POOL"),
    )


def read_gres(section: Section, name: str = "GRES") -> Setting[Counts] | None:
    items = section.items(name, split=lambda text: values.read_list(text, ",;+"))
    if items is None:
        return None
    counts = read_counts(items.value, section.dialect)
    if counts is None:
        section.notices.warn("unreadable-value", f"{name} cannot be read: write name:count", items.span)
        return None
    return Setting(tuple(counts.items()), items.span)


def read_counts(items: tuple[str, ...], dialect: Dialect) -> dict[str, int] | None:
    """Items of the form `name:count`, `name=count` or, for one, `name`."""
    counts = {}
    for item in items:
        name, _, written = item.replace("=", ":").partition(":")
        count = values.read_integer(written or "1", dialect)
        if count is None:
            return None
        counts[name] = max(count, 0)
    return counts


def read_node_access(section: Section, *names: str) -> Setting[NodeAccess] | None:
    """The access policy of one node or class, which overrides the cluster's."""
    if section.dialect.has(Behaviour.MAUI_VOCABULARY):
        section.ignore(*names, why="Maui obeys only the parameter NODEACCESSPOLICY")
        return None
    return read_cluster_access(section, *names)


def read_cluster_access(section: Section, *names: str) -> Setting[NodeAccess] | None:
    for entry in section.take(*names):
        if entry.text.upper() == "DEDICATED" and section.knows(entry, "DEDICATED"):
            message = f"DEDICATED in {entry.label} is taken to mean SINGLEJOB; Maui reads it as SHARED"
            section.notices.assume("dedicated-nodes", message, entry.span)
    return section.choice(_ACCESS, *names)


def read_node_formula(section: Section) -> Setting[tuple[NodeTerm, ...]] | None:
    entries = section.take("PRIORITYF")
    if not entries:
        return None
    terms = read_formula(entries[-1].text)
    if terms is None:
        section.notices.leave_out(entries[-1], "this form of formula")
        return None
    return Setting(terms, entries[-1].span)


def read_host_list(sheet: Sheet, section: Section) -> Setting[HostList] | None:
    items = section.items("HOSTLIST", split=split_hosts)
    if items is None or not items.value:
        return None
    reading = read_hosts(items.value, sheet.dialect)
    hosts, notices = reading.hosts, sheet.notices
    if reading.guessed_range:
        message = "brackets in HOSTLIST are taken as a range of numbers; Maui reads a regular expression"
        notices.assume("host-range", message, items.span)
    elif any(map(looks_like_range, hosts.patterns)):
        message = (
            "HOSTLIST may not mean what it says: in a pattern, brackets match one character, not a range"
        )
        notices.warn("misread-value", message, items.span)
    if hosts.numbers:
        message = (
            "a range with no name in HOSTLIST is taken to mean the nodes whose names end in those numbers"
        )
        notices.assume("nameless-range", message, items.span)
    if reading.bad_patterns:
        message = "an item of HOSTLIST is not a valid regular expression, and selects no node"
        notices.warn("unreadable-value", message, items.span)
    for name in reading.classes:
        job_class = sheet.objects("CLASSCFG").get(name)
        theirs = job_class.items("HOSTLIST", split=split_hosts) if job_class else None
        hosts |= read_hosts(theirs.value, sheet.dialect).hosts if theirs else HostList(everything=True)
    return Setting(hosts, items.span)
