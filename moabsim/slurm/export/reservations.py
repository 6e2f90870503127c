"""Standing reservations. Slurm's are made by a command, once slurmctld runs, and not by a line in a file."""

import shlex
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import product

from moabsim.policy.dialect import Behaviour
from moabsim.policy.model import Kind
from moabsim.policy.model.credentials import DEFAULT
from moabsim.policy.model.standing import WEEKDAYS, IsMember, Mark, Recurrence, StandingReservation, tasks_on
from moabsim.slurm.export.draft import Draft
from moabsim.slurm.export.ledger import Grade, Note, Topic, loss
from moabsim.slurm.export.names import NODE, RESERVATION
from moabsim.slurm.export.setup import comma_list, host_range, minutes
from moabsim.times import DAY

_WEEK = 7 * DAY
_LISTS: dict[str, str] = {Kind.USER: "Users", Kind.GROUP: "Groups", Kind.ACCOUNT: "Accounts"}
_REPEATS = {frozenset(range(7)): "daily", frozenset(range(1, 6)): "weekday", frozenset({0, 6}): "weekend"}
_FOR_GOOD = "StartTime=now Duration=3650-0"  # Slurm stores `infinite` as 365 days

FOLLOWED = (
    r"(HOSTLIST|TASKCOUNT|TPN|RESOURCES|NODEFEATURES|PARTITION|PERIOD|DAYS|DEPTH|W?(START|END)TIME|DISABLE"
    r"|(USER|GROUP|ACCOUNT|CLASS)LIST)=.*|FLAGS=BYNAME|ACCESS=SHARED"
)
"""The attributes that share the fate of their reservation. Any other is lost, even if that is made."""

FUNCTIONS = """\
failed=0

# create NAME OPTION...
create() {
    created=$1
    shift
    scontrol create reservation "ReservationName=$created" "$@" || failed=1
}

# repeat NAME FLAGS HOW-OFTEN DAYS HH:MM MINUTES OPTION...    Sunday is day 0.
# Slurm refuses a start that has passed, so NAME begins with the next turn, and NAME.now covers one under way.
repeat() {
    name=$1 flags=$2 often=$3 days=$4 clock=$5 minutes=$6
    shift 6
    soon=$(($(date +%s) + 60)) end=0
    for offset in $(seq -7 14); do
        day=$(date -d "$offset days 12:00" +%F)
        case $days in *$(date -d "$day" +%w)*) ;; *) continue ;; esac
        start=$(date -d "$day $clock" +%s) || continue
        [ "$start" -gt "$soon" ] && break
        end=$((start + minutes * 60))
    done
    create "$name" "StartTime=${day}T$clock" "Duration=$minutes" "Flags=$flags,$often" "$@"
    if [ "$end" -gt "$soon" ]; then
        create "$name.now" StartTime=now "EndTime=$(date -d "@$end" +%FT%R)" "Flags=$flags" "$@"
    fi
}
"""


def export_reservations(draft: Draft) -> None:
    """Those with a list of hosts go first, so that those which take any nodes can keep clear of them."""
    holders: dict[str, list[str]] = defaultdict(list)
    kept_for: dict[str, set[str]] = {}
    for reservation in sorted(draft.policy.standing, key=lambda each: each.hosts is None):
        draft.ledger.reservations[reservation.name] = _export(draft, reservation, holders, kept_for)
    _keep_for_classes(draft, kept_for)
    for names in {tuple(names) for names in holders.values() if len(names) > 1}:
        for name in names:
            note = draft.ledger.reservations[name]
            if note.topic is None:
                text = f"{note.text} Where two share a node, a job that either admits may use it."
                draft.ledger.reservations[name] = Note(note.grade, text, Topic.ACCESS)
    if draft.cluster.events:
        draft.ledger.gaps.append("**Outages and one-off reservations** are not exported.")


def _keep_for_classes(draft: Draft, kept_for: dict[str, set[str]]) -> None:
    own: dict[str, set[str]] = defaultdict(set)
    for node, classes in kept_for.items():
        for job_class in classes:
            own[job_class].add(node)
    kept = frozenset(kept_for)
    unreserved = cache(lambda nodes: nodes - kept)
    for partition in draft.setup.partitions if kept else ():
        partition.nodes = unreserved(partition.nodes) | (partition.nodes & own[partition.job_class])


def _export(
    draft: Draft,
    reservation: StandingReservation,
    holders: dict[str, list[str]],
    kept_for: dict[str, set[str]],
) -> Note:
    """By node, `holders` gathers the reservations that admit somebody, and `kept_for` the only classes."""

    def lost(why: str, nearest: str) -> Note:
        return loss(why, nearest, Topic.RESERVATION)

    cores = _cores(draft, reservation, holders)
    if not cores:
        return lost("It covers no node in the listing.", "export again, with a listing that has its nodes")
    if reservation.rollback:
        why = "A Slurm reservation that moves with the clock keeps out even those whom it admits."
        return lost(why, "`Flags=time_float` on one that admits nobody")
    turns, whole = _turns(reservation), not any(cores.values())
    classes = _members(reservation).get(Kind.CLASS) if len(_members(reservation)) == 1 else None
    if classes and turns is None and whole:
        for node in cores:
            holders.setdefault(node, [])
            kept_for[node] = kept_for.get(node, set(classes)).intersection(classes)
        return Note(Grade.APPROXIMATE, "Its nodes are left out of the partitions of all other classes.")
    lists = _access(draft, reservation)
    if not lists or (len(lists) > 1 and not whole):
        return lost(
            "Before 25.11, a Slurm reservation admits only by user, group or account, so none is made.",
            "in 25.11, one that admits by partition or QOS; else a partition of these nodes, at all hours",
        )
    if not (places := _places(draft, cores)):
        return lost("No partition has the nodes whose cores it holds.", "a partition of these nodes")
    name = draft.names.of(RESERVATION, reservation.name)
    _write(draft, reservation, name, lists, places, turns)
    if reservation.access_list and whole:
        for node in cores:
            holders[node].append(reservation.name)
    text = f"`{name}` in `reservations.sh`, on fixed {'nodes' if whole else 'cores, with no memory'}."
    text += "" if whole else " Slurm makes it only while its nodes are up."
    text += " It lasts ten years." if turns is None else ""
    if any(entry.confines for entry in reservation.access_list):
        return Note(Grade.APPROXIMATE, f"{text} The jobs marked `&` may run outside it.", Topic.ACCESS)
    return Note(Grade.APPROXIMATE, text)


def _write(
    draft: Draft,
    reservation: StandingReservation,
    name: str,
    lists: list[str],
    places: list[list[str]],
    turns: dict[str, list[str]] | None,
) -> None:
    # A job enters a magnetic one without naming it. Without `flex`, it could not outlast it or reach beyond.
    flags = ["ignore_jobs", "flex", "overlap"] if reservation.access_list else ["ignore_jobs", "maint"]
    flags += ["magnetic"] if reservation.access_list and not reservation.by_name else []
    commands = draft.setup.commands[name] = []
    for (ending, turn), who, place in product((turns or {"": []}).items(), lists, places):
        own = draft.names.fresh(RESERVATION, name + ending) if commands or ending else name
        if turn:
            commands.append(shlex.join(["repeat", own, comma_list(flags), *turn, *place, who]))
        else:
            commands.append(
                shlex.join(["create", own, *_FOR_GOOD.split(), f"Flags={comma_list(flags)}", *place, who])
            )


def _members(reservation: StandingReservation) -> dict[str, list[str]]:
    """The names that it admits, by kind. Empty unless its list is a plain choice among names."""
    members: dict[str, list[str]] = defaultdict(list)
    entries = reservation.access_list
    for entry in entries:
        alone = len(entries) == 1 and entry.mark is Mark.REQUIRED and reservation.admits_the_rest
        if not isinstance(entry.test, IsMember) or entry.test.name in ("", DEFAULT):
            return {}
        if entry.mark is not Mark.ALTERNATIVE and not alone:
            return {}
        members[entry.test.kind].append(entry.test.name)
    return members


def _access(draft: Draft, reservation: StandingReservation) -> list[str]:
    """Slurm's lists must all be met, where the source's are alternatives, so each needs a reservation."""
    entries = reservation.access_list
    if not entries:
        return ["Users=root"]
    members, sign = _members(reservation), ""
    denied = [each.test for each in entries if each.mark is Mark.DENIED and isinstance(each.test, IsMember)]
    kinds = {test.kind for test in denied}
    if reservation.admits_the_rest and len(denied) == len(entries) and kinds in ({Kind.USER}, {Kind.ACCOUNT}):
        members, sign = {kinds.pop(): [test.name for test in denied]}, "-"
    if not members.keys() <= _LISTS.keys() or not all(name for names in members.values() for name in names):
        return []
    return [
        f"{_LISTS[kind]}={comma_list(sign + draft.names.of(kind, name) for name in names)}"
        for kind, names in members.items()
    ]


def _cores(draft: Draft, reservation: StandingReservation, taken: dict[str, list[str]]) -> dict[str, int]:
    """How many it holds on each of its nodes; 0 for all of them."""

    def suits(name: str) -> bool:
        node = draft.node_named[name]
        return set(reservation.features) <= set(node.features) and reservation.partition in (
            "",
            node.partition,
        )

    names = list(filter(suits, draft.hosts.select(reservation.hosts.value))) if reservation.hosts else []
    count = reservation.task_count.value if reservation.task_count else None
    takes_every_host = reservation.hosts and draft.policy.dialect.has(Behaviour.RESERVATION_TAKES_EVERY_HOST)
    cores = {}
    for name in names if count is None or takes_every_host else _candidates(draft, names, taken):
        if count is not None and count <= 0:
            break
        node = draft.node_named[name]
        tasks = tasks_on(reservation, node.procs, node.mem) if suits(name) else 0
        if tasks := min(tasks, count or tasks):
            held = tasks * (reservation.task_procs or node.procs)
            cores[name] = held if held < node.procs else 0
            count = count - tasks if count and not takes_every_host else count
    return cores


def _candidates(draft: Draft, listed: list[str], taken: dict[str, list[str]]) -> Iterator[str]:
    """Its own hosts, then nodes that are up and that no other reservation holds, then the rest."""
    yield from listed
    own = set(listed)
    for wanted in (True, False):
        for node in draft.nodes:
            if node.name not in own and (node.name not in taken and not node.down) is wanted:
                yield node.name


def _places(draft: Draft, cores: dict[str, int]) -> list[list[str]]:
    """The options for each set of nodes on which it holds the same. Slurm picks cores through a partition."""
    alike: dict[tuple[int, str], list[str]] = defaultdict(list)
    # Through one that gives jobs whole nodes, it would take whole nodes.
    choice = sorted(
        draft.setup.partitions if any(cores.values()) else (), key=lambda each: "OverSubscribe" in each.fields
    )
    for node, count in cores.items():
        partitions = (each.name for each in choice if node in each.nodes)
        partition = next(partitions, "") if count else ""
        if partition or not count:
            alike[count, partition].append(draft.names.of(NODE, node))
    return [
        [
            f"Nodes={host_range(nodes)}",
            *([f"TRESPerNode=cpu={count}", f"PartitionName={name}"] if count else []),
        ]
        for (count, name), nodes in alike.items()
    ]


def _turns(reservation: StandingReservation) -> dict[str, list[str]] | None:
    """What `repeat` takes, by the ending of the name. Turns that touch are one. None: it never ends."""
    if reservation.period.value is Recurrence.INFINITY:
        return None
    days = reservation.days.value if reservation.period.value is Recurrence.DAY else frozenset({0})
    length = reservation.end.value - reservation.start.value
    starts = sorted((day * DAY + reservation.start.value) % _WEEK for day in days)
    gaps = [
        (start - before) % _WEEK or _WEEK
        for before, start in zip([starts[-1], *starts], starts, strict=False)
    ]
    firsts = [place for place, gap in enumerate(gaps) if gap > length]
    if not firsts:
        return None
    clock = f"{starts[0] % DAY // 3600:02}:{starts[0] // 60 % 60:02}"
    weekdays = frozenset(start // DAY for start in starts)
    if len(firsts) == len(starts) and weekdays in _REPEATS:
        return {"": [_REPEATS[weekdays], "".join(map(str, sorted(weekdays))), clock, str(minutes(length))]}
    turns = {}
    for first, following in zip(firsts, [*firsts[1:], firsts[0]], strict=True):
        day, lasts = starts[first] // DAY, (starts[following - 1] - starts[first]) % _WEEK + length
        ending = f"-{WEEKDAYS[day].lower()}" if len(firsts) > 1 else ""
        turns[ending] = ["weekly", str(day), clock, str(minutes(lasts))]
    return turns
