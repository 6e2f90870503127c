"""What a job asks of each node, whatever its walltime and credentials."""

from typing import NamedTuple

import attrs

from moabsim.policy.model import NodeAccess
from moabsim.sim.constant import Constant
from moabsim.sim.nodes.machine import EXCLUSIVE_ACCESS, Machine
from moabsim.sim.nodes.masks import ALL_NODES

Offers = list[tuple[int, int]]
"""Disjoint masks, each with the processors that every node in it offers."""


class Request(NamedTuple):
    features: tuple[str, ...] = ()
    hosts: int = ALL_NODES
    partitions: tuple[str, ...] | None = None  # in the order to try; None: any nodes at all
    chunk: int = 1
    one_chunk_each: bool = False
    exact_size: bool = False  # only nodes of exactly `chunk` processors
    needs: tuple[tuple[str, int, int], ...] = ()  # a consumable, and how much for how many processors
    access: NodeAccess = NodeAccess.SHARED
    tenants_matter: bool = False  # some job or node does not share with everybody
    ignores_node_rules: bool = False  # to find out whether those are what is in the way


@attrs.define(eq=False)
class Demand(Constant):
    request: Request
    areas: tuple[int, ...]  # the job must fit within one of them
    idle_offers: Offers  # what wholly idle nodes offer
    capacity: int  # the most that the empty cluster offers
    exclusive: int  # the nodes that the job would take whole, however little of them it uses
    shares: bool  # it can use a node that has other jobs
    particular: bool  # on a shared node, more than the count of free processors decides
    takes_any: bool  # every free processor will do


def demand_for(machine: Machine, request: Request) -> Demand:
    eligible = machine.with_features(request.features) & request.hosts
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
    particular = bool(request.needs) or request.tenants_matter
    return Demand(
        request,
        areas,
        [(mask, offer) for offer, mask in by_offer.items()],
        capacity,
        exclusive,
        any(
            procs > request.chunk and mask & eligible & ~exclusive for procs, mask in machine.by_procs.items()
        ),
        particular,
        capacity == machine.total_procs and request.chunk == 1 and not (particular or exclusive),
    )


def in_chunks(procs: int, request: Request) -> int:
    """How many of a node's free processors the job can use."""
    if procs < request.chunk:
        return 0
    return request.chunk if request.one_chunk_each else procs - procs % request.chunk


def consumed(request: Request, resource: str, procs: int) -> int:
    """How much of a consumable the job takes on a node that gives it `procs` processors."""
    return sum(-(-amount * procs // per) for name, amount, per in request.needs if name == resource)


def _idle_offer(machine: Machine, node: int, request: Request) -> int:
    config = machine.configs[node]
    most = [machine.procs[node]]
    for resource, amount, per in request.needs:
        if (stock := machine.stock(node, resource)) is not None:
            most.append(stock * per // amount)
    if not request.ignores_node_rules:
        most += [limit.value for limit in (config.max_procs, config.max_procs_per_user) if limit]
        if NodeAccess.SINGLETASK in (request.access, machine.access(node)):
            most.append(request.chunk)
    return in_chunks(min(most), request)
