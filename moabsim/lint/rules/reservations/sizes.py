"""Standing reservations."""

from collections.abc import Iterator, Sequence

from moabsim.catalog.spelling import nearest
from moabsim.lint.context import Context
from moabsim.lint.registry import ERROR, NOTE, WARNING, DraftFinding, Example, rule
from moabsim.lint.rules.nodes.host_items import covered
from moabsim.lint.rules.reservations.written import Reservation, in_force, written_reservations
from moabsim.lint.wording import cited
from moabsim.phrases import counted
from moabsim.policy.dialect import Behaviour
from moabsim.policy.model.nodes import configured_node
from moabsim.policy.model.standing import StandingReservation, tasks_on
from moabsim.workload.model import Node

_TWO_HOSTS = "SRCFG[lab] GROUPLIST=lab HOSTLIST=^n01$,^n02$ "
_NODES = "name,procs,mem,features\nn01,8,16000,gpu\nn02,8,16000,\nn03,8,16000,\n"
_SIZES = ("HOSTLIST", "TASKCOUNT", "SRHOSTLIST", "SRTASKCOUNT")
_NEIGHBOURS = 10  # how far off, in reservations, the name that a misspelt one stands for is sought


@rule(
    "reservation-without-resources",
    moab=ERROR,
    maui=ERROR,
    bad=[
        "SRCFG[debug] TASKCOUNT=2 CLASSLIST=debug\nSRCFG[debgu] STARTTIME=08:00:00",
        "SRCFG[gpu] NODEFEATURES=gpu CLASSLIST=gpu",
        "SRCFG[lab] TASKCOUNT=0 GROUPLIST=lab",
        "SRCFG[lab] GROUPLIST=lab DEPTH=0.5",
    ],
    good=[
        "SRCFG[debug] TASKCOUNT=2 CLASSLIST=debug\nSRCFG[debug] STARTTIME=08:00:00",
        "SRCFG[lab] GROUPLIST=lab\nSRCFG[lab] HOSTLST=^n01$",
        "SRCFG[lab] GROUPLIST=lab\nSRCFG [lab] HOSTLIST=^n01$",
        "SRCFG[lab] GROUPLIST=lab HOSTLIST={{ hosts }}",
        "SRCFG[lab] GROUPLIST=lab\nSRHOSTLIST[lab] n01",
        Example("SRCFG[lab] PROFILE=small\nSRCFG[old] DISABLE=TRUE\nSRCFG[new] BRANDNEW=4", dialect="moab"),
    ],
    from_absence=True,
)
def reservation_without_resources(context: Context) -> Iterator[DraftFinding]:
    """A standing reservation has neither `HOSTLIST` nor `TASKCOUNT`.

    It reserves nothing. A name misspelt on one of several lines has this effect too. In Moab
    `NODEFEATURES` alone may be enough, so there that is a note.

    Fix: add one of the two, or correct the name.
    """
    if context.unsure_of(*_SIZES) or context.written("SRMINTASKS", "SRMAXTASKS"):
        return
    all_written = list(written_reservations(context).values())
    for number, written in enumerate(all_written):
        reservation, features = written.effective, written.last("NODEFEATURES")
        if not reservation or reservation.task_count or written.has_unknown:
            continue
        if not reservation.hosts:
            yield _without_resources(
                written, all_written[max(0, number - _NEIGHBOURS) : number + _NEIGHBOURS]
            )
        elif features and reservation.hosts.span == features.span:
            message = f"{written.title} has only NODEFEATURES; Moab may, like Maui, reserve nothing for it"
            yield DraftFinding(features.span, message, "add HOSTLIST=ALL or a TASKCOUNT", severity=NOTE)


def _without_resources(written: Reservation, neighbours: list[Reservation]) -> DraftFinding:
    others = {each.name: each for each in neighbours if each.last("HOSTLIST") or each.last("TASKCOUNT")}
    close = [others[name] for name in nearest(written.name, others) if name != written.name][:1]
    help = "add HOSTLIST=... or TASKCOUNT=..."
    return DraftFinding(
        written.span,
        f"{written.title} has neither hosts nor a TASKCOUNT above 0, so it reserves nothing",
        help=f"did you mean {close[0].title}? If not, {help}" if close else help,
        related=cited((each.span for each in close), "a similar name"),
    )


@rule(
    "more-tasks-than-hosts",
    moab=WARNING,
    maui=WARNING,
    bad=[
        _TWO_HOSTS + "TASKCOUNT=32",
        "SRCFG[lab] GROUPLIST=lab HOSTLIST=^n0[1-4]$ TASKCOUNT=5 RESOURCES=PROCS:-1",
        Example("SRCFG[lab] GROUPLIST=lab HOSTLIST=^n TASKCOUNT=24", nodes=_NODES),
        Example("SRCFG[lab] GROUPLIST=lab HOSTLIST=r:n[01-12] TASKCOUNT=13", dialect="moab"),
    ],
    good=[
        _TWO_HOSTS + "TASKCOUNT=32 RESOURCES=PROCS:1",
        _TWO_HOSTS + "TASKCOUNT=2",
        "SRCFG[lab] GROUPLIST=lab HOSTLIST=n0,^m[0-9]+$ TASKCOUNT=32",
    ],
    from_absence=True,
)
def more_tasks_than_hosts(context: Context) -> Iterator[DraftFinding]:
    """A standing reservation asks for more whole nodes than it lists.

    A task is a whole node unless `RESOURCES` says otherwise, so processors were probably meant. Maui
    takes all the hosts and no other node; by the manuals, other nodes make up the number. Hosts are
    counted where the patterns are anchored, or with `--nodes`.

    Fix: add `RESOURCES=PROCS:1`.
    """
    for written, reservation in () if context.unsure_of("RESOURCES") else in_force(context):
        count = reservation.task_count
        if not (count and count.span and reservation.hosts and written.takes_whole_nodes):
            continue
        names, complete = covered(reservation.hosts.value, context)
        if complete and 0 < len(names) < count.value:
            effect = (
                "Maui reserves those in full"
                if context.has(Behaviour.RESERVATION_TAKES_EVERY_HOST)
                else "Moab may take the rest elsewhere"
            )
            yield DraftFinding(
                count.span,
                f"a task is a whole node, so {written.title} asks for {count.value} nodes but lists "
                f"{len(names)}; {effect}",
                help=f"for {count.value} processors, write RESOURCES=PROCS:1; else lower TASKCOUNT",
                related=cited([reservation.hosts.span], "the hosts"),
            )


@rule(
    "reservation-exceeds-nodes",
    moab=WARNING,
    maui=WARNING,
    bad=[
        Example("SRCFG[lab] GROUPLIST=lab TASKCOUNT=32", nodes="4x16"),
        Example(_TWO_HOSTS + "TASKCOUNT=32 RESOURCES=PROCS:1", nodes=_NODES),
        Example(_TWO_HOSTS + "RESOURCES=PROCS:1;MEM:32000", nodes=_NODES),
        Example("SRCFG[lab] GROUPLIST=lab TASKCOUNT=2 NODEFEATURES=gpu", nodes=_NODES),
    ],
    good=[
        Example("SRCFG[lab] GROUPLIST=lab TASKCOUNT=32 RESOURCES=PROCS:1", nodes="4x16"),
        Example(
            "SRCFG[lab] GROUPLIST=lab TASKCOUNT=4 NODEFEATURES=gpu RESOURCES=PROCS:1;MEM:9", nodes="4x16"
        ),
        Example(_TWO_HOSTS + "TASKCOUNT=16 RESOURCES=PROCS:1", nodes=_NODES),
        Example("NODECFG[n02] FEATURES=gpu\nSRCFG[a] QOSLIST=a TASKCOUNT=2 NODEFEATURES=gpu", nodes=_NODES),
    ],
    needs="--nodes",
    from_absence=True,
)
def reservation_exceeds_nodes(context: Context) -> Iterator[DraftFinding]:
    """A standing reservation asks for more than its nodes have.

    Its nodes are those of its `HOSTLIST`, or else all, that have its `NODEFEATURES` and are in its
    `PARTITION`. Nodes that are down count too, and features only if some node is known to have any.

    Fix: lower `TASKCOUNT`, make the task smaller with `RESOURCES`, or add nodes.
    """
    if not context.nodes or not written_reservations(context) or context.unsure_of("RESOURCES", "HOSTLIST"):
        return
    cluster = [configured_node(context.policy, node)[0] for node in context.nodes.nodes]
    for written, reservation in in_force(context):
        hosts, count = _hosts(reservation, cluster, context), reservation.task_count
        wanted, whole = count.value if count else 1, written.takes_whole_nodes
        if not hosts or not (whole or reservation.task_procs):
            continue
        if whole and reservation.hosts and wanted > len(hosts) and context.node_names:
            continue  # more-tasks-than-hosts says more
        nodes = _eligible(reservation, hosts, cluster)
        room = sum(tasks_on(reservation, node.procs, node.mem) for node in nodes if node.procs)
        if room < wanted:
            shaping = ("HOSTLIST", "RESOURCES", "NODEFEATURES", "PARTITION", "TPN")
            yield DraftFinding(
                count.span if count and count.span else written.span,
                f"{written.title} asks for {counted(wanted, 'task')} of {_task(reservation)}, "
                f"but with {counted(len(nodes), 'node')} to choose from there is room for {room}",
                help="if processors were meant, write RESOURCES=PROCS:1; else lower TASKCOUNT"
                if whole and nodes
                else "ask for less, or give it more nodes",
                related=cited(
                    (setting.span for name in shaping if (setting := written.last(name))), "counted"
                ),
            )


def _hosts(reservation: StandingReservation, cluster: list[Node], context: Context) -> Sequence[Node]:
    if not reservation.hosts or reservation.hosts.value.everything:
        return cluster
    names = set(reservation.hosts.value.select(context.node_names))
    return [node for node in cluster if node.name in names]


def _eligible(reservation: StandingReservation, hosts: Sequence[Node], cluster: list[Node]) -> Sequence[Node]:
    """A listing that shows no features, or not this partition, may just leave them out."""
    if reservation.features and any(node.features for node in cluster):
        hosts = [node for node in hosts if set(reservation.features) <= set(node.features)]
    if reservation.partition and any(node.partition == reservation.partition for node in cluster):
        hosts = [node for node in hosts if node.partition == reservation.partition]
    return hosts


def _task(reservation: StandingReservation) -> str:
    size = counted(reservation.task_procs, "processor") if reservation.task_procs else "a whole node"
    return f"{size} and {reservation.task_mem} MB" if reservation.task_mem else size
