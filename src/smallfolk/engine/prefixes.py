"""What the KV cache holds, as a tree of prefixes. Pure: it mirrors a `Memory`, and tells it what to do.

llama.cpp keeps a cell for each token that it has read, marked with the sequences that may attend to it.
Copying a sequence only adds a mark, so a prefix that many sequences share is held once.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count
from typing import Protocol

KEPT_CELLS = 2048
"""What stays of runs that have ended. The last of them may keep twice as much."""


class Memory(Protocol):
    can_cut: bool
    """A sequence can be copied or cut back at any token. A recurrent state can only be used whole."""

    def copy(self, source: int, target: int, length: int) -> None:
        """Let the empty sequence `target` share the first `length` tokens of `source`."""

    def cut(self, sequence: int, length: int) -> None:
        """Drop all but the first `length` tokens."""


@dataclass(eq=False, slots=True)
class Node:
    token: int
    children: dict[int, "Node"] = field(default_factory=dict)
    holders: dict["Sequence", None] = field(default_factory=dict)
    """The sequences that pass through here. A dict, so that their order is repeatable."""


@dataclass(eq=False)
class Sequence:
    number: int
    """llama.cpp's name for it."""
    path: list[Node] = field(default_factory=list)
    cells: list[int] = field(default_factory=list)
    """An id for each token's cell. Two sequences that each read the same token share a node, but no cell."""

    owner: str | None = None
    """None once its run has ended."""

    def __len__(self) -> int:
        return len(self.path)

    def __bool__(self) -> bool:
        return True


class PrefixCache:
    """A sequence is in use from `fork` until `release`. Then it is idle, and stays until it is evicted."""

    def __init__(self, memory: Memory, capacity: int, sequences: int) -> None:
        self._memory, self.capacity = memory, capacity
        self._root = Node(-1)
        self._unused_numbers = list(reversed(range(sequences)))
        self._idle: dict[Sequence, None] = {}
        """The least recently used comes first."""
        self._cell_ids = count()
        self._holders = Counter[int]()
        self._users = Counter[int]()
        """For each cell, how many sequences hold it, and how many of those are in use."""

    @property
    def used(self) -> int:
        return len(self._holders)

    @property
    def available(self) -> int:
        """Cells that are free, or that eviction can free."""
        return self.capacity - len(self._users)

    def match(self, tokens: list[int]) -> tuple[Sequence | None, int, int]:
        """The best sequence to fork, how many of `tokens` it gives, and how many any sequence has read."""
        node, depth = self._root, 0
        for token in tokens:
            if (child := node.children.get(token)) is None:
                break
            node, depth = child, depth + 1
        if self._memory.can_cut:
            # The oldest holder's cells are the ones that the others have copied.
            return next(iter(node.holders), None), depth, depth
        first = self._root.children[tokens[0]].holders if depth else {}
        whole = (s for s in first if len(s) <= depth and s in self._holders_at(node, len(s)))
        source = max(whole, key=len, default=None)
        return source, len(source or ()), depth

    def cost_of_using(self, source: Sequence | None, length: int) -> int:
        """By how much a fork of this prefix would lessen `available`."""
        return len(set(source.cells[:length]).difference(self._users)) if source else 0

    def fork(self, source: Sequence | None, length: int) -> Sequence:
        """A sequence to use, which starts with the first `length` tokens of `source`."""
        if source in self._idle and source and self._may_take_over(source, length):
            del self._idle[source]
            self._truncate(source, length)
            sequence = source
        else:
            sequence = self._copy(source, length)
        self._users.update(sequence.cells)
        return sequence

    def checkpoint(self, sequence: Sequence) -> None:
        """Keep the state of a sequence in use as it is now, if there is a number for it."""
        if self._unused_numbers or self._idle:
            kept = self._copy(sequence, len(sequence))
            kept.owner, self._idle[kept] = sequence.owner, None

    def extend(self, sequence: Sequence, tokens: Iterable[int]) -> None:
        """Note tokens that the model has read."""
        node = sequence.path[-1] if sequence.path else self._root
        for token in tokens:
            if token not in node.children:
                node.children[token] = Node(token)
            node, cell = node.children[token], next(self._cell_ids)
            node.holders[sequence] = None
            sequence.path.append(node)
            sequence.cells.append(cell)
            self._holders[cell] = self._users[cell] = 1

    def release(self, sequence: Sequence) -> None:
        _decrement(self._users, sequence.cells)
        self._idle[sequence] = None

    def retire(self, owner: str) -> None:
        """A run has ended. Attention passes over every cell for every token, so few of its cells stay."""
        kept: set[int] = set()
        for sequence in reversed(list(self._idle)):
            if sequence.owner in (owner, None):
                most = 2 * KEPT_CELLS if sequence.owner == owner else KEPT_CELLS
                sequence.owner = None
                if kept and len(kept.union(sequence.cells)) > most:
                    self._evict(sequence)
                else:
                    kept.update(sequence.cells)

    def make_room(self, cells: int) -> None:
        """Evict idle sequences until this many cells are free. It must be no more than `available`."""
        while self.capacity - self.used < cells:
            self._evict()

    def _holders_at(self, node: Node, depth: int) -> dict[Sequence, None]:
        """The holders of the node at this depth on the way to `node`."""
        return next(iter(node.holders)).path[depth - 1].holders

    def _may_take_over(self, source: Sequence, length: int) -> bool:
        if not self._unused_numbers and len(self._idle) == 1:
            return True  # There is no other number to be had.
        # A recurrent state that is taken over cannot be had back, and another prompt may want it.
        return length == len(source) and self._memory.can_cut

    def _copy(self, source: Sequence | None, length: int) -> Sequence:
        if source in self._idle and source and (len(source) == length or not self._unused_numbers):
            self._idle[source] = self._idle.pop(source)  # Now it is the last to be evicted.
        if not self._unused_numbers:
            self._evict()
        sequence = Sequence(self._unused_numbers.pop())
        if source:
            self._memory.copy(source.number, sequence.number, length)
            sequence.path, sequence.cells = source.path[:length], source.cells[:length]
            self._holders.update(sequence.cells)
            for node in sequence.path:
                node.holders[sequence] = None
        return sequence

    def _evict(self, sequence: Sequence | None = None) -> None:
        """This idle sequence, or else the least recently used."""
        sequence = sequence or next(iter(self._idle))
        del self._idle[sequence]
        self._truncate(sequence, 0)
        self._unused_numbers.append(sequence.number)

    def _truncate(self, sequence: Sequence, length: int) -> None:
        if length == len(sequence):
            return
        self._memory.cut(sequence.number, length)
        _decrement(self._holders, sequence.cells[length:])
        parent = sequence.path[length - 1] if length else self._root
        for node in sequence.path[length:]:
            del node.holders[sequence]
            if not node.holders:
                del parent.children[node.token]
            parent = node
        del sequence.path[length:], sequence.cells[length:]


def _decrement(counts: Counter[int], cells: list[int]) -> None:
    for cell in cells:
        if counts[cell] == 1:
            counts.pop(cell)
        else:
            counts[cell] -= 1
