"""Sets of nodes as integers, a bit for each node."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import TypeVar

K = TypeVar("K", bound=Hashable)

ALL_NODES = -1


def mask_of(nodes: Iterable[int]) -> int:
    # Setting bits one at a time would copy the whole integer for each.
    listed = list(nodes)
    packed = bytearray(max(listed, default=0) // 8 + 1)
    for node in listed:
        packed[node >> 3] |= 1 << (node & 7)
    return int.from_bytes(packed, "little")


def masks_by_key(keyed_nodes: Iterable[tuple[K, int]]) -> dict[K, int]:
    groups: defaultdict[K, list[int]] = defaultdict(list)
    for key, node in keyed_nodes:
        groups[key].append(node)
    return {key: mask_of(nodes) for key, nodes in groups.items()}


def nodes_in(mask: int) -> Iterator[int]:
    """Highest first."""
    while mask:
        node = mask.bit_length() - 1
        yield node
        mask ^= 1 << node


def highest(mask: int, count: int) -> int:
    """The `count` highest nodes of a mask that has at least so many."""
    cut = mask.bit_length() - count
    while missing := count - (mask >> cut).bit_count():
        cut = (mask & ((1 << cut) - 1)).bit_length() - missing
    return mask >> cut << cut


def refine(groups: Iterable[int], by: Iterable[int]) -> list[int]:
    """Cut each group into its parts in each of the disjoint masks `by`, keeping both orders."""
    masks = list(by)
    return [part for group in groups for mask in masks if (part := group & mask)]
