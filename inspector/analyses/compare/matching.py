"""Finds the same op in two versions of a subgraph.

Structure comes first, because names get lost, repeated and shifted. Names and weights choose among
ops that structure cannot tell apart, and let matching resume after a stretch that differs.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import product

from opscope.engine.model import Array, Op, TensorId
from opscope.inspector.measures.error_sums import ErrorSums

from .structure import Structure

_SAMPLED = 512  # values of a constant, to recognize it by
_TELLING = 16  # fewer values than this resemble others by chance
_MOST_RIVALS = 64  # past this, look-alikes are matched in their order
_SAME_WEIGHTS = 0.95  # a cosine


def match_ops(
    subject: Structure,
    reference: Structure,
    inputs: Mapping[TensorId, TensorId],
    outputs: Mapping[TensorId, TensorId],
) -> dict[Op, Op]:
    """Maps the subject's ops to the reference's. Conversions are looked through."""
    matcher, count = _Matcher(subject, reference, inputs), -1
    while count < len(matcher.matches):
        count = len(matcher.matches)
        for attempt in (
            matcher.follow_inputs,
            matcher.recognize,
            partial(matcher.follow_readers, outputs),
            partial(matcher.follow_inputs, through_fusable=True),
        ):
            attempt()
            matcher.follow_inputs()
    return matcher.matches


class _Matcher:
    def __init__(
        self, subject: Structure, reference: Structure, inputs: Mapping[TensorId, TensorId]
    ) -> None:
        self.matches: dict[Op, Op] = {}
        self._subject, self._reference = subject, reference
        self._taken: set[Op] = set()
        self._tensors = dict(inputs)
        self._sampled = cache(_sampled_constants)

    def follow_inputs(self, through_fusable: bool = False) -> None:
        """Ops of one kind that read the same tensors."""

        def by_inputs(structure: Structure) -> dict[tuple[str, tuple[TensorId, ...]], list[Op]]:
            def skips(op: Op) -> bool:
                return through_fusable and self._is_free(structure, op) and structure.is_fusable(op)

            groups = defaultdict(list)
            for op in self._free(structure):
                if not skips(op):
                    origins = sorted(structure.origin(id, skips) for id in structure.sources(op))
                    groups[op.name, tuple(origins)].append(op)
            return groups

        reference = by_inputs(self._reference)
        for (kind, origins), ops in by_inputs(self._subject).items():
            if all(id in self._tensors for id in origins):
                counterparts = tuple(sorted(self._tensors[id] for id in origins))
                self._choose(ops, reference.get((kind, counterparts), []))

    def recognize(self) -> None:
        """Ops of one kind, anywhere, with the same weights or else the same name."""
        reference = defaultdict(list)
        for op in self._free(self._reference):
            reference[op.name].append(op)
        for op in self._free(self._subject):
            if any(c is not None and c.size >= _TELLING for c in self._sampled(self._subject, op)):
                free = (other for other in reference[op.name] if self._may_match(op, other))
                best = max(free, key=partial(self._likeness, op), default=None)
                if best and self._resemblance(op, best) > _SAME_WEIGHTS:
                    self._match(op, best)
        self.follow_inputs()
        named = {self._reference.unique_name(op): op for op in self._free(self._reference)}
        for op in self._free(self._subject):
            if (name := self._subject.unique_name(op)) and name in named:
                self._match_if_alike(op, named[name])

    def follow_readers(self, outputs: Mapping[TensorId, TensorId]) -> None:
        """The ops that write what matched ops read, from the outputs backwards."""
        subject, reference = self._subject, self._reference
        pending = list(outputs.items())
        for op, other in self.matches.items():
            pending += zip(subject.sources(op), reference.sources(other), strict=False)
        while pending:
            a, b = pending.pop()
            writer = subject.graph.producers.get(subject.origin(a))
            twin = reference.graph.producers.get(reference.origin(b))
            if writer and twin and self._match_if_alike(writer, twin):
                pending += zip(subject.sources(writer), reference.sources(twin), strict=False)

    def _may_match(self, op: Op, other: Op) -> bool:
        are_free = self._is_free(self._subject, op) and self._is_free(self._reference, other)
        return are_free and self._subject.is_same_kind(op, self._reference, other)

    def _match_if_alike(self, op: Op, other: Op) -> bool:
        if is_alike := self._may_match(op, other):
            self._match(op, other)
        return is_alike

    def _choose(self, subject: Sequence[Op], reference: Sequence[Op]) -> None:
        """The most alike first, so that an op with damaged weights gets the one that is left."""
        pairs = list(zip(subject, reference, strict=False))
        if 1 < max(len(subject), len(reference)) <= _MOST_RIVALS:
            pairs = sorted(product(subject, reference), key=lambda pair: -self._likeness(*pair))
        for pair in pairs:
            self._match_if_alike(*pair)

    def _likeness(self, op: Op, other: Op) -> float:
        name = self._subject.unique_name(op)
        same_name = bool(name) and name == self._reference.unique_name(other)
        same_options = dict(op.options) == dict(other.options)
        return 4 * self._resemblance(op, other) + same_options + same_name / 2

    def _resemblance(self, op: Op, other: Op) -> float:
        """How alike the ops' constants are, from 0 to 1. Each counts by its size."""
        total = count = 0.0
        constants = self._sampled(self._subject, op), self._sampled(self._reference, other)
        for a, b in zip(*constants, strict=False):
            if a is not None and b is not None:
                count += a.size
                if a.shape == b.shape:
                    sums = ErrorSums().add(a, b)
                    energy = sums.signal + sums.other
                    total += a.size * (max(1 - sums.noise / energy, 0) if energy else 1)
        return total / count if count else 0

    def _match(self, op: Op, other: Op) -> None:
        self.matches[op] = other
        self._taken.add(other)
        self._tensors.update(
            zip(self._subject.results(op), self._reference.results(other), strict=True)
        )

    def _is_free(self, structure: Structure, op: Op) -> bool:
        return op not in (self.matches if structure is self._subject else self._taken)

    def _free(self, structure: Structure) -> Iterator[Op]:
        free = (op for op in structure.ops if self._is_free(structure, op))
        return (op for op in free if not structure.is_conversion(op))


def _sampled_constants(structure: Structure, op: Op) -> list[Array | None]:
    constants = map(structure.constant, op.inputs)
    return [None if c is None else c.ravel()[:: c.size // _SAMPLED + 1].copy() for c in constants]
