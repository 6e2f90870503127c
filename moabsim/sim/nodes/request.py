"""What a job asks of each node, which nodes suit it, and all else that decides where it fits."""

from collections.abc import Callable
from typing import NamedTuple

import attrs

from moabsim.policy.model import Credentials, Kind, NodeAccess
from moabsim.policy.model.nodes import Formula
from moabsim.policy.model.standing import Access
from moabsim.sim.nodes.machine import EXCLUSIVE_ACCESS, MEMORY, Machine
from moabsim.sim.nodes.masks import ALL_NODES

Offers = list[tuple[int, int]]
"""Disjoint masks, each with the processors that every node in it offers."""

SHARED_WITHIN = {
    access: list(Kind).index(kind)
    for access, kind in (
        (NodeAccess.SINGLEUSER, Kind.USER),
        (NodeAccess.SINGLEGROUP, Kind.GROUP),
        (NodeAccess.SINGLEACCOUNT, Kind.ACCOUNT),
        (NodeAccess.SINGLECLASS, Kind.CLASS),
    )
}
"""The place in `Credentials` of the one that jobs must have in common to share a node."""


EACH_NODE = 0
"""In place of a count of processors: the job needs so much on a node, however many it has there."""

ALL_OF_IT = 1 << 60
"""In place of an amount for each node."""


class NodeRequest(NamedTuple):
    features: tuple[str, ...] = ()
    hosts: int = ALL_NODES
    partitions: tuple[str, ...] | None = None  # in the order to try; None: any nodes at all
    chunk: int = 1
    one_chunk_each: bool = False
    exact_size: bool = False  # only nodes of exactly `chunk` processors
    needs: tuple[tuple[str, int, int], ...] = ()  # a consumable, and how much for how many processors
    access: NodeAccess = NodeAccess.SHARED
    least_nodes: int = 0  # it spreads over at least so many
    class_procs: int = 0  # the most that the jobs of its class may hold on a node; 0: any number
    choices: tuple[tuple[str, ...], ...] = ()  # a node needs one feature of each
    not_features: tuple[str, ...] = ()
    named_hosts: tuple[str, ...] = ()  # only for telling why it waits
    arrangement: "Arrangement | None" = None
    ignores_sharing_rules: bool = False  # to find out whether those are what is in the way


PlainFit = Callable[["Footprint", int], Offers | None]
"""What some nodes offer a job that has no arrangement, if that is enough."""


class Arrangement:
    """A demand on a job's nodes taken together, which no node can meet on its own. It is a value."""

    def on(self, machine: Machine, plain: "SuitableNodes") -> "SuitableNodes":
        """Given the nodes that suit the rest of the request."""
        raise NotImplementedError

    @property
    def is_greedy(self) -> bool:
        """Whether it can miss a fit that it would find on fewer nodes."""
        return False

    def consumed(self, resource: str, procs: int) -> int | None:
        """None if the job takes the same for each processor on all its nodes."""
        return None


@attrs.define(eq=False)
class SuitableNodes:
    """A node request, set against the machine."""

    request: NodeRequest
    areas: tuple[int, ...]  # the job must fit within one of them
    idle_offers: Offers  # what wholly idle nodes offer
    capacity: int  # the most that the empty cluster offers
    exclusive: int  # the nodes that the job would take whole, however little of them it uses
    shares: bool  # it can use a node that has other jobs
    # The nodes on which, once the job is there, a count of free processors no longer says who fits:
    # it takes more than its part of a consumable, or a rule says with whom it may share.
    uncountable: int
    # With an arrangement, this decides whether the job fits on some nodes, and narrows what they offer.
    arranged: Callable[["Footprint", int, PlainFit], Offers | None] | None = None


@attrs.define(eq=False)
class Footprint:
    """All that decides where a job fits."""

    suitable: SuitableNodes
    procs: int
    walltime: int
    credentials: Credentials
    access: tuple[Access, ...]  # to each of the policy's reservations
    confined_to: str | None  # the reservation inside which it must run; "" for any
    node_formula: Formula | None

    def with_nodes(self, suitable: SuitableNodes, procs: int) -> "Footprint":
        return Footprint(
            suitable, procs, self.walltime, self.credentials, self.access, self.confined_to, self.node_formula
        )


def suitable_nodes(machine: Machine, request: NodeRequest) -> SuitableNodes:
    if request.arrangement:
        suitable = request.arrangement.on(
            machine, suitable_nodes(machine, request._replace(arrangement=None))
        )
        suitable.request = request
        return suitable
    eligible = machine.with_features(request.features) & request.hosts
    for choice in request.choices:
        eligible &= machine.with_any_of(choice)
    if request.not_features:
        eligible &= ~machine.with_any_of(request.not_features)
    if request.exact_size:
        eligible &= machine.by_procs.get(request.chunk, 0)
    by_offer: dict[int, int] = {}
    for alike in machine.alike:
        if alike & eligible and (offer := _idle_offer(machine, alike.bit_length() - 1, request)):
            by_offer[offer] = by_offer.get(offer, 0) | alike & eligible
    eligible = sum(by_offer.values())
    if request.partitions is None:
        areas: tuple[int, ...] = (eligible,)
    else:
        areas = tuple(area for name in request.partitions if (area := machine.by_partition[name] & eligible))
    exclusive = ALL_NODES if request.access in EXCLUSIVE_ACCESS else machine.exclusive
    capacity = max(
        (sum(n * (mask & area).bit_count() for n, mask in by_offer.items()) for area in areas), default=0
    )
    shares = any(
        procs > request.chunk and mask & eligible & ~exclusive for procs, mask in machine.by_procs.items()
    )
    idle_offers = [(mask, offer) for offer, mask in by_offer.items()]
    return SuitableNodes(
        request, areas, idle_offers, capacity, exclusive, shares, _uncountable(machine, request)
    )


def in_chunks(procs: int, request: NodeRequest) -> int:
    """How many of a node's free processors the job can use."""
    if procs < request.chunk:
        return 0
    return request.chunk if request.one_chunk_each else procs - procs % request.chunk


def consumed(request: NodeRequest, resource: str, procs: int) -> int:
    """How much of a consumable the job takes on a node that gives it `procs` processors."""
    if request.arrangement and (own := request.arrangement.consumed(resource, procs)) is not None:
        return own
    total = 0
    for name, amount, per in request.needs:
        if name == resource:
            total -= -amount * procs // per if per else -amount
    return total


def served(left: int, stock: int, amount: int) -> int:
    """The processors that a node can give a job which needs an amount on each node: none, or any number."""
    return ALL_OF_IT if left >= (stock if amount == ALL_OF_IT else amount) else 0


def equivalents_each(machine: Machine, request: NodeRequest) -> float:
    """What each of the job's processors counts for against a node's MAXPE."""
    memory = sum(amount / per for name, amount, per in request.needs if name == MEMORY and per)
    return max(1, memory * machine.total_procs / machine.total_mem) if memory else 1


def _idle_offer(machine: Machine, node: int, request: NodeRequest) -> int:
    config = machine.configs[node]
    most = [machine.procs[node]]
    for resource, amount, per in request.needs:
        if (stock := machine.stock(node, resource)) is not None:
            most.append(stock * per // amount if per else served(stock, stock, amount))
    if not request.ignores_sharing_rules:
        most += [limit.value for limit in (config.max_procs, config.max_procs_per_user) if limit]
        if request.class_procs:
            most.append(request.class_procs)
        if config.max_equivalents:
            most.append(int(config.max_equivalents.value / equivalents_each(machine, request)))
        if NodeAccess.SINGLETASK in (request.access, machine.access(node)):
            most.append(request.chunk)
    return in_chunks(min(most), request)


def _uncountable(machine: Machine, request: NodeRequest) -> int:
    if request.access is NodeAccess.UNIQUEUSER or request.access in SHARED_WITHIN or request.class_procs:
        return machine.everything
    nodes = machine.ruled
    for resource, amount, per in request.needs:
        for alike in machine.alike:
            node = alike.bit_length() - 1
            stock = machine.stock(node, resource)
            if stock is not None and -(-amount // (per or 1)) * machine.procs[node] > stock:
                nodes |= alike
    return nodes
