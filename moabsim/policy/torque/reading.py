"""From Torque's files to its queues."""

import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

import attrs

from moabsim.catalog.spelling import did_you_mean, nearest
from moabsim.diagnostics import InputError, Notice, Span
from moabsim.policy.model import Credential, JobLimit, Kind, Limit, Measure, Setting, Stage
from moabsim.policy.model.credentials import CredentialConfig, LimitKey, LimitRule, Names
from moabsim.policy.model.hosts import HostList
from moabsim.policy.model.queues import DefaultSize, Queues, TorqueQueue
from moabsim.policy.torque.listing import HELP, Attributes, read_listing
from moabsim.syntax.files import MAX_BYTES
from moabsim.workload import values
from moabsim.workload.files import InputFile
from moabsim.workload.model import Part
from moabsim.workload.node_spec import NodeSpec, read_nodes
from moabsim.workload.tally import BadRecord

V = TypeVar("V")

MAX_FILES = 10_000

_PROCESSORS = ("ncpus", "procct", "procs")
_MEASURES = {"walltime": Measure.WC, "nodect": Measure.NODE, "nodes": Measure.NODE, "mem": Measure.MEM} | (
    dict.fromkeys(_PROCESSORS, Measure.PROC)
)
_RUNNING = {
    "max_running": LimitKey(Stage.ACTIVE, Measure.JOB),
    "max_user_run": LimitKey(Stage.ACTIVE, Measure.JOB, per=Kind.USER),
}
_BOOLEANS = dict.fromkeys(("true", "t", "y", "yes", "1"), True) | dict.fromkeys(
    ("false", "f", "n", "no", "0"), False
)
_NOT_ENFORCED = re.compile(r"max_group_run|resources_available\..*")
_LIMITING = re.compile(r"resources_m(ax|in)\..*|max_(run|user|group|queu|slot|job_array).*|acl_group.*")
"""The server's attributes that could hold a job back. Its many others are for running the server."""
_POLICY = re.compile(rf"{_LIMITING.pattern}|default_queue|resources_default\.(pmem|neednodes)")
_HARMLESS = re.compile(
    r"resources_(default|assigned)\..*|total_jobs|state_count|mtime|kill_delay|keep_completed|comment|hasnodes"
    r"|checkpoint_\w+|route_(held_jobs|waiting_jobs|retry_time|lifetime)|alt_router|acl_group_sloppy"
    r"|is_transit|ghost_queue|rerunnable"
)
_ATTRIBUTES = (
    *(*_RUNNING, "max_queuable", "max_user_queuable", "enabled", "started", "priority", "queue_type"),
    *("route_destinations", "from_route_only", "acl_users", "acl_groups", "acl_hosts", "acl_logic_or"),
    *(f"acl_{kind}_enable" for kind in ("user", "group", "host")),
    *(f"resources_{end}.{name}" for end in ("max", "min", "default") for name in _MEASURES),
)


def read_queues(path: str) -> Queues:
    """A file, the folder server_priv/queues, or server_priv itself. Raises InputError."""
    return parse_queues({file: InputFile(file).text(MAX_BYTES, HELP) for file in _files_at(Path(path))}, path)


def parse_queues(texts: Mapping[str, str], file: str) -> Queues:
    """`texts` are by the names that spans are to use, and `file` stands for them all. Raises InputError."""
    listing = read_listing(texts)
    if not listing.queues:
        raise InputError("no queue is defined here", Span(file), HELP)
    left_out: list[Notice] = []
    server = _Reader("the server", listing.server or Attributes(Span(file)), left_out)
    readers = {name: _Reader(f"queue {name}", each, left_out) for name, each in listing.queues.items()}
    by_name = {name: _read_queue(name, reader, server) for name, reader in readers.items()}
    default = server.read("default_queue", lambda _, text: text.partition("@")[0])
    users, places = server.access_list("user"), tuple(_places(server, ()))
    warnings = []
    for reader in (*readers.values(), server):
        for name, setting in reader.unread():
            if _NOT_ENFORCED.fullmatch(name):
                message = f"{name} of {reader.label} has no effect: neither Torque nor Maui enforces it"
                warnings.append(Notice("ignored-setting", message, setting.span))
            elif _LIMITING.fullmatch(name) if reader is server else not _HARMLESS.fullmatch(name):
                reader.leave_out(name, setting.span)
    return Queues(
        file=file,
        by_name=by_name,
        default=default or (Setting("", listing.server.span) if listing.server else None),
        users=users,
        places=places,
        not_simulated=tuple(dict.fromkeys(left_out)),
        warnings=tuple(warnings),
        texts=dict(texts),
    )


def as_commands(queues: Queues) -> str:
    """qmgr's commands for the same queues. Comments, and values that are not policy, may hold secrets."""
    listing = read_listing(queues.texts)
    objects = {f"queue {name}": each for name, each in listing.queues.items()}
    lines = []
    for label, attributes in (objects | ({"server": listing.server} if listing.server else {})).items():
        commands = [
            f"set {label} {name} = {setting.value}"
            for name, setting in attributes.values.items()
            if setting.value and (name in _ATTRIBUTES or _POLICY.fullmatch(name))
            if label != "server" or not name.startswith("acl_host")
        ]
        if label == "server":  # with no line of its own, it would be taken to be unknown
            lines += commands or ["unset server default_queue"]
        else:
            lines += [f"create {label}", *commands]
    return "".join(f"{line}\n" for line in lines)


def _files_at(place: Path) -> list[str]:
    try:
        if not place.is_dir():
            return [str(place)]
        folder = place / "queues" if (place / "queues").is_dir() else place
        files = sorted(file for file in folder.iterdir() if file.is_file() and not file.name.startswith("."))
        server = folder.parent / "serverdb"
        files += [server] if folder != place and server.is_file() else []
    except OSError as error:
        raise InputError(f"cannot read this folder: {error.strerror}", Span(str(place))) from None
    if len(files) > MAX_FILES:
        raise InputError(
            f"this folder holds more than the limit of {MAX_FILES:,} files", Span(str(place)), HELP
        )
    return [str(file) for file in files]


@attrs.define
class _Reader:
    """Reading an attribute marks it, which is how we know what is not simulated."""

    label: str
    attributes: Attributes
    left_out: list[Notice]
    used: set[str] = attrs.Factory(set)

    def read(self, name: str, convert: Callable[[str, str], V]) -> Setting[V] | None:
        self.used.add(name)
        if (written := self.attributes.values.get(name)) is None:
            return None
        try:
            return Setting(convert(name, written.value), written.span)
        except BadRecord as error:
            raise InputError(f"in {self.label}, {error.reason}", written.span) from None

    def boolean(self, name: str) -> Setting[bool]:
        return self.read(name, _boolean) or Setting(False)

    def names(self, name: str) -> Names | None:
        return self.read(name, lambda _, text: tuple(text.replace(",", " ").split()))

    def count(self, name: str) -> Setting[int] | None:
        """0 is no limit."""
        found = self.read(name, values.count)
        return found if found and found.value else None

    def resource(self, family: str, name: str) -> Setting[int] | None:
        name, written = f"resources_{family}.{name}", name
        if written == "nodes" and not self.attributes.values.get(name, Setting("")).value.isdecimal():
            return None  # a request such as 2:ppn=8
        if written.endswith("mem"):
            found = self.read(name, lambda field, text: values.megabytes(field, text, ""))
        else:
            found = self.read(name, values.duration if written == "walltime" else values.count)
        return found if found and found.value else None

    def size(self, family: str) -> Setting[DefaultSize] | None:
        """What the defaults, or the maxima, say of processors and nodes."""
        procs = next(filter(None, (self.resource(family, name) for name in _PROCESSORS)), None)
        nodes = self.resource(family, "nodes") or self.resource(family, "nodect")
        if family == "default" and not self.resource(family, "nodes"):
            request = self.read("resources_default.nodes", lambda _, text: read_nodes(text))
            if request and request.value.parts:
                return Setting(DefaultSize(request.value), request.span)
        if not (total := procs or nodes):
            return None
        size = DefaultSize(NodeSpec((Part(total.value),)), min(nodes.value, total.value) if nodes else 0)
        return Setting(size, total.span)

    def access_list(self, kind: str) -> Names | None:
        """None unless it is switched on."""
        enabled, listed = self.boolean(f"acl_{kind}_enable"), self.names(f"acl_{kind}s")
        if enabled.value and not listed:
            message = f"{self.label} has acl_{kind}_enable, but its list is not here, so it is not simulated"
            self.left_out.append(Notice(f"acl_{kind}_enable", message, enabled.span))
        return listed if enabled.value else None

    def unread(self) -> Iterator[tuple[str, Setting[str]]]:
        return ((name, value) for name, value in self.attributes.values.items() if name not in self.used)

    def leave_out(self, name: str, span: Span | None) -> None:
        help = did_you_mean(nearest(name, _ATTRIBUTES)) if name not in _ATTRIBUTES else None
        self.left_out.append(Notice(name, f"{name} of {self.label} is not simulated", span, help=help))


def _read_queue(name: str, queue: _Reader, server: _Reader) -> TorqueQueue:
    def default(resource: str) -> Setting[int] | None:
        found = [each.resource(family, resource) for family in ("default", "max") for each in (queue, server)]
        return next(filter(None, found), None)

    lists = {Kind.USER: queue.access_list("user"), Kind.GROUP: queue.access_list("group")}
    hosts, only_submitters = queue.names("acl_hosts"), queue.boolean("acl_host_enable")
    features = [each.read("resources_default.neednodes", _features) for each in (queue, server)]
    running = {key: (attribute, queue.count(attribute)) for attribute, key in _RUNNING.items()}
    per_processor = [each.resource("default", "pmem") for each in (queue, server)]
    priority = queue.read("priority", values.signed)
    routes = queue.read("queue_type", _is_routing) or Setting(False)
    sizes = (each.size(family) for family in ("default", "max") for each in (queue, server))
    as_class = CredentialConfig(
        span=queue.attributes.span,
        priority=Setting(priority.value or 0, priority.span) if priority else None,
        limits={key: LimitRule(label, n.value, n.value, n.span) for key, (label, n) in running.items() if n},
        bounds={bound.name: bound for bound in _bounds(queue, server)},
        # A routing queue leaves it to the destination, unless it has a default of its own.
        default_walltime=queue.resource("default", "walltime") if routes.value else default("walltime"),
        default_mem=next(filter(None, per_processor), None),
        default_features=next((each for each in features if each and each.value), None),
        hosts=Setting(_hosts(hosts.value), hosts.span) if hosts and not only_submitters.value else None,
    )
    return TorqueQueue(
        name=name,
        span=queue.attributes.span,
        enabled=queue.boolean("enabled"),
        started=queue.boolean("started"),
        from_route_only=queue.boolean("from_route_only"),
        routes=routes,
        destinations=queue.names("route_destinations") or Setting(()),
        as_class=as_class,
        access={kind: names for kind, names in lists.items() if names},
        either_list=queue.boolean("acl_logic_or"),
        places=tuple(_places(queue, ((Kind.CLASS, name),))),
        default_mem=default("mem"),
        default_size=queue.size("default") if routes.value else next(filter(None, sizes), None),
    )


def _bounds(queue: _Reader, server: _Reader) -> Iterator[JobLimit]:
    for resource, measure in _MEASURES.items():
        own, servers = queue.resource("max", resource), server.resource("max", resource)
        if most := own or servers:
            yield JobLimit(f"resources_max.{resource}", measure, None, most.value, None, True, most.span)
        if least := queue.resource("min", resource):
            yield JobLimit(f"resources_min.{resource}", measure, least.value, None, None, True, least.span)


def _places(reader: _Reader, scope: tuple[Credential, ...]) -> Iterator[Limit]:
    for name, counted in (("max_queuable", scope), ("max_user_queuable", (*scope, (Kind.USER, "")))):
        if most := reader.count(name):
            yield Limit(name, Stage.SUBMITTED, Measure.JOB, counted, most.value, most.value, most.span)


def _hosts(names: tuple[str, ...]) -> HostList:
    """A node may be listed under its short name, a name may hold a *, and a + may join names."""
    names = tuple(name for joined in names for name in joined.split("+") if name)
    plain = [name for name in names if "*" not in name and not name.startswith("-")]
    patterns = [f"^{re.escape(name).replace(re.escape('*'), '.*')}$" for name in names if "*" in name]
    return HostList(
        frozenset({*plain, *(name.partition(".")[0] for name in plain)}), patterns=tuple(patterns)
    )


def _features(_: str, text: str) -> tuple[str, ...]:
    """Of a request such as 1:ppn=2:bigmem."""
    return tuple(word for word in values.names(text) if "=" not in word and not word.isdecimal())


def _boolean(name: str, text: str) -> bool:
    if text.lower() not in _BOOLEANS:
        raise BadRecord(f"{name} is neither True nor False", text)
    return _BOOLEANS[text.lower()]


def _is_routing(name: str, text: str) -> bool:
    if not text or not ("route".startswith(text.lower()) or "execution".startswith(text.lower())):
        raise BadRecord(f"{name} is neither Execution nor Route", text)
    return text.lower().startswith("r")
