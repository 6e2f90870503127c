"""Marks what a fork of a simulation may share with its parent."""

from typing import Self


class Constant:
    """Never changed once built. Not frozen, because frozen classes are slow to build."""

    __slots__ = ()

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return self
