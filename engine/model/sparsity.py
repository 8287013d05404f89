"""Sparse constants: where each stored value goes in the dense tensor."""

from dataclasses import dataclass

import numpy as np

from .types import Array, Shape


@dataclass(frozen=True, eq=False)
class SparsityLevel:
    """Dense with `dense_size` coordinates, or compressed rows when `segments` is given."""

    dense_size: int = 0
    segments: Array | None = None
    indices: Array | None = None


@dataclass(frozen=True, eq=False)
class Sparsity:
    traversal_order: tuple[int, ...]
    block_map: tuple[int, ...]
    levels: tuple[SparsityLevel, ...]

    def densify(self, stored: Array, shape: Shape) -> Array:
        """Raises ValueError or IndexError when the levels do not describe `stored`."""
        rank = len(shape)
        if sorted(self.traversal_order) != list(range(rank + len(self.block_map))):
            raise ValueError("the traversal order does not match the rank")
        dense = np.zeros(shape, stored.dtype)
        positions, coordinates = self._walk(most=dense.size)
        by_axis = dict(zip(self.traversal_order, coordinates, strict=True))
        for block, axis in enumerate(self.block_map):
            if not 0 <= axis < rank:
                raise ValueError("a block subdivides an axis that does not exist")
            size = self.levels[self.traversal_order.index(rank + block)].dense_size
            by_axis[axis] = by_axis[axis] * size + by_axis[rank + block]
        places = np.ravel_multi_index([by_axis[axis] for axis in range(rank)], shape)
        dense.flat[places] = stored[positions]
        return dense

    def _walk(self, most: int) -> tuple[Array, list[Array]]:
        """Each stored value's position, and its coordinate on every level."""
        positions: Array = np.zeros(1, np.int64)
        coordinates: list[Array] = []
        for level in self.levels:
            if level.segments is None:
                starts = positions * level.dense_size
                counts = np.full_like(positions, level.dense_size)
            else:
                segments = level.segments.astype(np.int64)
                starts = segments[positions]
                counts = segments[positions + 1] - starts
            if counts.sum() > most:
                raise ValueError("it lists more values than the shape holds")
            steps = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
            positions = np.repeat(starts, counts) + steps
            coordinates = [np.repeat(coordinate, counts) for coordinate in coordinates]
            coordinates.append(
                steps if level.indices is None else level.indices[positions].astype(np.int64)
            )
        return positions, coordinates
