"""Claims on processors, and what is left free by them."""

from collections.abc import Iterable, Mapping
from types import MappingProxyType

import attrs

from moabsim.sim.nodes.machine import Machine
from moabsim.sim.nodes.request import Footprint, Offers

UNSHARED: Mapping[int, int] = MappingProxyType({})


@attrs.define(eq=False, weakref_slot=False)
class Claim:
    """A running job or a priority reservation. It holds from `start` up to, but not including, `end`.

    It is never changed, and not frozen only because frozen classes are slow to build.
    """

    job: int
    footprint: Footprint
    start: int
    end: int
    whole: int  # the nodes of which it holds everything
    shared: Mapping[int, int]  # the processors that it holds on other nodes
    touched: int  # the mask of `shared`
    procs: int  # in all
    portions: Mapping[int, int] = UNSHARED  # `shared` inverted: the nodes on which it holds so many

    @property
    def nodes(self) -> int:
        return self.whole | self.touched


def claim_on(
    machine: Machine, taken: Offers, job: int, footprint: Footprint, start: int, exclusive: int
) -> Claim:
    """Of the nodes in `exclusive`, the job holds every processor, whether or not it uses them."""
    whole = touched = total = 0
    shared: dict[int, int] = {}
    portions: dict[int, int] = {}
    for mask, procs in taken:
        entire = mask & machine.by_procs.get(procs, 0)
        total += procs * entire.bit_count()
        whole |= entire
        if entire == mask:
            continue
        if alone := (mask ^ entire) & exclusive:
            total += machine.procs_of(alone)
            whole |= alone
        if rest := mask ^ entire ^ alone:
            total += procs * rest.bit_count()
            touched |= rest
            portions[procs] = portions.get(procs, 0) | rest
            while rest:
                node = rest.bit_length() - 1
                shared[node] = procs
                rest ^= 1 << node
    return Claim(job, footprint, start, start + footprint.walltime, whole, shared, touched, total, portions)


def held_together(claims: Iterable[Claim]) -> dict[int, int]:
    """The shared nodes of some claims, by how many processors they hold there in all."""
    held: dict[int, int] = {}
    touched = 0
    for claim in claims:
        for procs, nodes in claim.portions.items():
            if nodes & touched:
                for before, mask in list(held.items()):
                    if both := mask & nodes:
                        held[before] ^= both
                        held[before + procs] = held.get(before + procs, 0) | both
                        nodes ^= both
            held[procs] = held.get(procs, 0) | nodes
        touched |= claim.touched
    return held


@attrs.define(eq=False)
class Free:
    """The processors that no running job claims at one moment."""

    machine: Machine
    procs: int
    idle: int  # the nodes with no job at all
    spare: dict[int, int] = attrs.field(factory=dict)  # the free processors of each shared node
    by_spare: dict[int, int] = attrs.field(factory=dict)  # the shared nodes with so many, if any, to spare

    @classmethod
    def all_of(cls, machine: Machine) -> "Free":
        return cls(machine, machine.total_procs, machine.everything)

    def copy(self) -> "Free":
        return Free(self.machine, self.procs, self.idle, self.spare.copy(), self.by_spare.copy())

    def on(self, node: int) -> int:
        return self.machine.procs[node] if self.idle >> node & 1 else self.spare.get(node, 0)

    def with_room(self) -> int:
        """The nodes that have a free processor."""
        return self.idle | sum(self.by_spare.values())

    def procs_outside(self, nodes: int) -> int:
        procs = self.procs
        if idle := self.idle & nodes:
            procs -= self.machine.procs_of(idle)
        for spare, mask in self.by_spare.items():
            procs -= spare * (mask & nodes).bit_count()
        return procs

    def hold(self, claim: Claim) -> None:
        self.procs -= claim.procs
        self.idle ^= claim.whole
        if claim.touched:
            self._shift(claim.shared, -1)

    def release(self, claim: Claim) -> None:
        self.procs += claim.procs
        self.idle |= claim.whole
        if claim.touched:
            self._shift(claim.shared, 1)

    def _shift(self, shared: Mapping[int, int], sign: int) -> None:
        spare, by_spare, sizes = self.spare, self.by_spare, self.machine.procs
        for node, procs in shared.items():
            bit, size = 1 << node, sizes[node]
            before = spare.pop(node, size)
            if before == size:
                self.idle ^= bit
            elif before:
                if by_spare[before] == bit:
                    del by_spare[before]
                else:
                    by_spare[before] ^= bit
            after = before + sign * procs
            if after == size:
                self.idle |= bit
                continue
            spare[node] = after
            if after:
                by_spare[after] = by_spare.get(after, 0) | bit
