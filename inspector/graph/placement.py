"""Rows and columns for the nodes of an acyclic graph, by Sugiyama's method.

The graph is cut at each node that everything passes through. Networks repeat their blocks, so
most pieces are laid out once, look alike, and never hold the interpreter's lock for long.
"""

from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from itertools import accumulate, pairwise
from math import sqrt
from typing import TypeAlias

from .components import components
from .ranking import rank_nodes

Pair: TypeAlias = tuple[int, int]

_SPACING = 1000  # large, so that the size that the library gives a node does not count
# The library holds the interpreter's lock, and past these its best effort takes seconds.
_MOST_EDGES_TO_POLISH = 1500
_MOST_LOOPS_TO_POLISH = 250  # edges beyond those of a tree


@dataclass
class Placement:
    """Columns are in units of the distance between two neighbouring nodes."""

    cells: dict[int, tuple[float, int]] = field(default_factory=dict)  # node: column, row
    bends: dict[Pair, list[float]] = field(default_factory=dict)  # a column for each row passed

    def add(self, other: "Placement", names: list[int] | None, right: float, down: int) -> None:
        for node, (column, row) in other.cells.items():
            self.cells[names[node] if names else node] = column + right, row + down
        for (a, b), columns in other.bends.items():
            self.bends[(names[a], names[b]) if names else (a, b)] = [c + right for c in columns]


def place(ranks: list[int], edges: list[Pair]) -> Placement:
    """`ranks` is any valid ranking: it only tells where the graph can be cut."""
    solve = cache(_solve)
    parts = []
    for nodes, own_edges in _components(len(ranks), edges):
        part = Placement({} if own_edges else {nodes[0]: (0.0, 0)})
        pieces = _pieces(nodes, own_edges, ranks)
        for at, piece in enumerate(pieces):
            names = sorted({node for edge in piece for node in edge}, key=lambda n: (ranks[n], n))
            numbers = {node: number for number, node in enumerate(names)}
            shape = tuple((numbers[a], numbers[b]) for a, b in piece)
            solved = solve(shape, at > 0, at < len(pieces) - 1)
            (column, row), joint = solved.cells[0], part.cells.get(names[0])
            part.add(solved, names, *((joint[0] - column, joint[1] - row) if joint else (0.0, 0)))
        parts.append(part)
    return _shelve(sorted(parts, key=lambda part: -len(part.cells)))


def _components(count: int, edges: list[Pair]) -> list[tuple[list[int], list[Pair]]]:
    """The nodes and the edges of each connected part."""
    parts = [(nodes, list[Pair]()) for nodes in components(count, edges)]
    edges_of_part = {node: own for nodes, own in parts for node in nodes}
    for edge in edges:
        edges_of_part[edge[0]].append(edge)
    return parts


def _pieces(nodes: list[int], edges: list[Pair], ranks: list[int]) -> list[list[Pair]]:
    """A connected graph's edges, split at each rank that holds one node and nothing else."""
    crowd = Counter(ranks[node] for node in nodes)
    for a, b in edges:
        if ranks[b] - ranks[a] > 1:
            crowd.update(range(ranks[a] + 1, ranks[b]))
    levels = sorted(crowd)
    piece_of = dict(zip(levels, accumulate(int(crowd[r] == 1) for r in levels), strict=True))
    pieces: dict[int, list[Pair]] = {}
    for edge in edges:
        pieces.setdefault(piece_of[ranks[edge[0]]], []).append(edge)
    return [pieces[number] for number in sorted(pieces)]


def border_ties(placed: Placement, edges: tuple[Pair, ...], top: bool, bottom: bool) -> list[Pair]:
    """The edges to add so that the first node has the top row to itself, or the last the bottom."""
    rows = [placed.cells[node][1] for node in range(len(placed.cells))]
    last = len(rows) - 1
    ties: list[Pair] = []
    if top and min(rows[1:]) <= rows[0]:
        ties += [(0, node) for node in set(range(1, last + 1)) - {b for _, b in edges}]
    if bottom and max(rows[:-1]) >= rows[last]:
        ties += [(node, last) for node in set(range(last)) - {a for a, _ in edges}]
    return ties


def _solve(edges: tuple[Pair, ...], joins_above: bool, joins_below: bool) -> Placement:
    """A piece joins its neighbours by its first and last node, each alone in an outer row."""
    solved = _sugiyama(edges)
    ties = border_ties(solved, edges, joins_above, joins_below)
    return _solve((*edges, *ties), joins_above, joins_below) if ties else solved


def _sugiyama(edges: tuple[Pair, ...]) -> Placement:
    from fast_sugiyama import from_edges  # slow to import

    count = 1 + max(map(max, edges))
    polish = len(edges) <= min(_MOST_EDGES_TO_POLISH, count + _MOST_LOOPS_TO_POLISH)
    ((positions, _, _, segments),) = from_edges(
        list(dict.fromkeys(edges if polish else (*edges, *_props(count, edges)))),
        vertex_spacing=_SPACING,
        dummy_vertices=True,
        ranking_type="minimize" if polish else "up",
        transpose=polish,
        check_layout=False,
    )
    top = max(y for _, (_, y) in positions)
    cells = {int(n): (x / _SPACING, round((top - y) / _SPACING)) for n, (x, y) in positions}
    steps = [(int(a), int(b)) for a, b in segments or ()]
    after_dummy = {a: b for a, b in steps if a >= count}
    solved = Placement({node: cells[node] for node in range(count)})
    for start, node in steps:
        if start < count <= node:
            columns = []
            while node >= count:
                columns.append(cells[node][0])
                node = after_dummy[node]
            solved.bends[start, node] = columns
    return solved


def _props(count: int, edges: tuple[Pair, ...]) -> list[Pair]:
    """Unseen edges that hold nodes in their rows. The quick ranking lifts each as far as it can."""
    ranks = rank_nodes(count, edges)
    above = dict(pairwise(sorted(set(ranks), reverse=True)))
    one_of_rank = {rank: node for node, rank in enumerate(ranks)}
    held = {b for a, b in edges if ranks[a] == above[ranks[b]]}
    return [
        (one_of_rank[above[rank]], node)
        for node, rank in enumerate(ranks)
        if rank in above and node not in held
    ]


def _shelve(parts: list[Placement]) -> Placement:
    """Unconnected parts stand side by side, on several shelves if there are many."""
    whole = Placement()
    shelf_width = max(8.0, sqrt(sum(len(part.cells) for part in parts)))
    left, top, bottom = 0.0, 0, 0
    for part in parts:
        columns = [column for column, _ in part.cells.values()]
        columns += [column for bends in part.bends.values() for column in bends]
        if left >= shelf_width:
            left, top = 0.0, bottom
        whole.add(part, None, left - min(columns), top)
        left += max(columns) - min(columns) + 1
        bottom = max(bottom, top + 1 + max(row for _, row in part.cells.values()))
    return whole
