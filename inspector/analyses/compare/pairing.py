"""Which tensors of two models stand for the same values, and which ops lie between them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import TypeAlias

from opscope.engine.model import Model, Op, TensorId
from opscope.inspector.inputs.samples import namesakes
from opscope.inspector.measures.codec import holds_numbers

from .matching import match_ops
from .structure import Structure, ops_behind

Pairs: TypeAlias = Mapping[TensorId, TensorId]  # from the subject's to the reference's


@dataclass(frozen=True)
class PairedRegion:
    """The fewest ops that can be run alone in both models. Mostly it is one op in each."""

    ops: tuple[Op, ...]
    reference_ops: tuple[Op, ...]  # none for a conversion that only the subject has
    inputs: Pairs
    outputs: Pairs


class Pairing:
    """Pairs one subgraph of the subject with one of the reference."""

    def __init__(self, subject: Structure, reference: Structure, *, is_entry: bool) -> None:
        self.subject, self.reference = subject, reference
        a, b = subject.graph, reference.graph
        self.inputs = dict(zip(subject.inputs, reference.inputs, strict=False))
        self.outputs = dict(zip(subject.outputs, reference.outputs, strict=False))
        if is_entry:
            order = namesakes(reference.model, b.inputs, subject.model, a.inputs)
            self.inputs = dict(zip(a.inputs, order, strict=False))
            self.outputs = self._outputs_by_name()
        self.ops = match_ops(subject, reference, self.inputs, self.outputs)
        self.tensors = dict(self.inputs)
        for op, other in self.ops.items():
            self.tensors.update(zip(subject.results(op), reference.results(other), strict=True))
        self._follow_outputs()
        self._pair_by_readers()
        self._pair_conversions()

    def regions(self) -> Iterator[PairedRegion]:
        """One for each op of the subject that has a paired output, in execution order."""
        paired = set(self.tensors.values())
        for op in self.subject.ops:
            numeric = (id for id in op.outputs if holds_numbers(self.subject.model.tensor(id)))
            if not (outputs := {id: self.tensors[id] for id in numeric if id in self.tensors}):
                continue
            ops = ops_behind(self.subject.graph, [op], self.tensors.__contains__)
            inputs = self._inputs_of(ops)
            yield PairedRegion(ops, self._reference_ops(inputs, outputs, paired), inputs, outputs)

    def _reference_ops(
        self, inputs: Pairs, outputs: Pairs, paired: Set[TensorId]
    ) -> tuple[Op, ...]:
        fed, producers = set(inputs.values()), self.reference.graph.producers

        def stops(id: TensorId) -> bool:
            return id in fed or (id in paired and not self.reference.is_conversion(producers[id]))

        last = [producers[id] for id in outputs.values() if id in producers and id not in fed]
        return ops_behind(self.reference.graph, last, stops)

    def _inputs_of(self, ops: Sequence[Op]) -> dict[TensorId, TensorId]:
        inputs: dict[TensorId, TensorId] = {}
        tensor = self.subject.model.tensor
        for op in ops:
            inputs |= {id: self.tensors[id] for id in op.present_inputs if id in self.tensors}
            if other := self.ops.get(op):
                for a, b in zip(op.inputs, other.inputs, strict=False):
                    if a and b and tensor(a).is_variable:
                        inputs[a] = b
        return {a: b for a, b in inputs.items() if holds_numbers(tensor(a))}

    def _outputs_by_name(self) -> dict[TensorId, TensorId]:
        """Converters reorder outputs. A signature's alias counts before a tensor's name."""
        pairs: dict[TensorId, TensorId] = {}
        for name_of in (_alias, _name, lambda structure, id: "any"):
            free, taken = defaultdict(list), set(pairs.values())
            for b in self.reference.graph.outputs:
                if b not in taken and (name := name_of(self.reference, b)):
                    free[name].append(b)
            for a in self.subject.graph.outputs:
                alike = free[name_of(self.subject, a)]
                fitting = (b for b in alike if self.subject.fits(a, self.reference, b))
                if a not in pairs and (found := next(fitting, None)):
                    pairs[a] = found
                    alike.remove(found)
        return pairs

    def _follow_outputs(self) -> None:
        """Pairs the outputs that matched ops write, whatever their names and their order."""
        ends = {self.reference.origin(id): id for id in reversed(self.reference.graph.outputs)}
        sure = {}
        for id in self.subject.graph.outputs:
            if (end := self.tensors.get(self.subject.origin(id))) and end in ends:
                given = self.outputs.get(id)
                sure[id] = given if given and self.reference.origin(given) == end else ends[end]
        self.outputs = {a: b for a, b in self.outputs.items() if b not in sure.values()} | sure

    def _pair_by_readers(self) -> None:
        """Where one model has fused ops, the tensors that the next ops read are a pair."""
        subject, reference = self.subject, self.reference
        reads = [(subject.sources(op), reference.sources(other)) for op, other in self.ops.items()]
        reads.append((list(self.outputs), list(self.outputs.values())))
        settled = dict(self.inputs)
        open_reads: list[tuple[TensorId, TensorId]] = []
        for subject_read, reference_read in reads:
            left, right = [], list(map(reference.origin, reference_read))
            for id in map(subject.origin, subject_read):
                if id in self.tensors and self.tensors[id] in right:
                    right.remove(self.tensors[id])
                    settled[id] = self.tensors[id]
                else:
                    left.append(id)
            open_reads += zip(left, right, strict=False)
        owners, taken = {b: a for a, b in self.tensors.items()}, set(settled.values())
        for a, b in open_reads:
            is_miswired = a in self.tensors and b in owners
            if not (a in settled or b in taken or is_miswired) and self._fit(a, b):
                if b in owners and self.tensors.get(owners[b]) == b:
                    del self.tensors[owners[b]]
                self.tensors[a] = settled[a] = b
                taken.add(b)

    def _pair_conversions(self) -> None:
        """A conversion pairs with the reference's own, or else with the unconverted tensor."""
        for op in filter(self.subject.is_conversion, self.subject.ops):
            if (source := self.tensors.get(op.present_inputs[0])) is None:
                continue
            type = self.subject.model.tensor(op.outputs[0]).type
            self.tensors[op.outputs[0]] = source
            readers = self.reference.graph.readers.get(source, ())
            for other in filter(self.reference.is_conversion, readers):
                if self.reference.model.tensor(other.outputs[0]).type == type:
                    self.ops[op], self.tensors[op.outputs[0]] = other, other.outputs[0]
                    break

    def _fit(self, a: TensorId, b: TensorId) -> bool:
        are_computed = a in self.subject.computed and b in self.reference.computed
        return are_computed and self.subject.fits(a, self.reference, b)


def pair_models(subject: Model, reference: Model, entries: tuple[int, int]) -> dict[int, Pairing]:
    """The keys are the subject's subgraphs. Those that paired ops call are paired in turn."""
    pairings: dict[int, Pairing] = {}
    pending = [(*entries, set[int](), set[int]())]
    while pending:
        a, b, subject_constants, reference_constants = pending.pop(0)
        if a in pairings or a not in subject.subgraphs or b not in reference.subgraphs:
            continue
        structures = (
            Structure(subject, a, subject_constants),
            Structure(reference, b, reference_constants),
        )
        pairings[a] = Pairing(*structures, is_entry=not pairings)
        for op, other in pairings[a].ops.items():
            passed = structures[0].passed_constants(op), structures[1].passed_constants(other)
            for called in zip(op.called_subgraphs, other.called_subgraphs, strict=False):
                pending.append((*called, *passed))
    return pairings


def _alias(structure: Structure, id: TensorId) -> str:
    aliases = (name for s in structure.model.signatures for name, t in s.outputs.items() if t == id)
    return next(aliases, "")


def _name(structure: Structure, id: TensorId) -> str:
    return structure.model.tensor(id).name
