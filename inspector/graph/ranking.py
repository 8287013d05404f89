"""Choosing the links to draw as edges. Long ones would make the layout slow and hard to read."""

from collections import Counter
from collections.abc import Iterable, Set

import numpy as np

from opscope.engine.model import TensorId

from .diagram import NodeLink

_MOST_READERS = 16
_LONGEST_SPAN = 100
_MOST_BENDS = 25_000  # the layout's cost grows with the ranks that edges pass through


def rank_nodes(count: int, links: Iterable[tuple[int, int]]) -> list[int]:
    """A row for each node, such that every link points down and few are long."""
    readers: list[list[int]] = [[] for _ in range(count)]
    fan_in = [0] * count
    for source, reader in links:
        readers[source].append(reader)
        fan_in[reader] += 1
    ranks = [0] * count
    for node in range(count):
        for reader in readers[node]:
            if ranks[reader] <= ranks[node]:
                ranks[reader] = ranks[node] + 1
    for node in reversed(range(count)):
        if readers[node] and fan_in[node] <= len(readers[node]):
            ranks[node] = min(map(ranks.__getitem__, readers[node])) - 1
    return ranks


def drawable_links(count: int, links: list[NodeLink], crowded: Set[TensorId]) -> list[NodeLink]:
    """A crowded tensor is drawn only to the readers right below it."""
    forward = [link for link in links if link.source < link.reader]
    ranks = rank_nodes(count, (link[:2] for link in forward))
    spans = [ranks[link.reader] - ranks[link.source] for link in forward]
    ordered = np.sort(spans)
    too_long = ordered[np.cumsum(ordered - 1) > _MOST_BENDS]
    limit = int(too_long.min(initial=_LONGEST_SPAN + 1))
    readers = Counter(link.tensor for link in forward)
    crowded = {*crowded, *(tensor for tensor, count in readers.items() if count > _MOST_READERS)}
    return [
        link
        for link, span in zip(forward, spans, strict=True)
        if span == 1 or (span < limit and link.tensor not in crowded)
    ]
