"""How two exports of a model differ, in words."""

from collections import Counter
from collections.abc import Iterator, Sequence

from opscope.engine.model import Model, Tensor
from opscope.engine.words import abridged, plural
from opscope.inspector.text.units import format_bytes

_MOST_NAMED = 4


def describe_changes(old: Model, new: Model) -> str:
    """Sentences on how a new export differs. Tensors are paired by name."""
    if old.source and new.source and old.source.sha256 == new.source.sha256:
        return "The file's contents are the same."
    sentences = [*_op_changes(old, new), *_port_changes(old, new), *_tensor_changes(old, new)]
    sizes = [format_bytes(model.source.size) for model in (old, new) if model.source]
    if len(set(sizes)) == 2:
        sentences.append(f"The size went from {sizes[0]} to {sizes[1]}.")
    return " ".join(sentences) or (
        "The op counts, inputs and outputs are the same, as are the weights and scales that "
        "kept their names. Compare the two to see whether their values differ."
    )


def _op_changes(old: Model, new: Model) -> Iterator[str]:
    before, after = (Counter(op.title for op in model.all_ops()) for model in (old, new))
    for verb, counts in (("added", after - before), ("removed", before - after)):
        if counts:
            listed = _some([f"{count:,} {name}" for name, count in counts.most_common()])
            yield f"Ops {verb}: {listed}."


def _port_changes(old: Model, new: Model) -> Iterator[str]:
    for side in ("inputs", "outputs"):
        before, after = (
            [model.tensor(id).summary for id in getattr(model.entry(), side)]
            for model in (old, new)
        )
        if before != after:
            yield f"The {side} went from {_some(before)} to {_some(after)}."


def _tensor_changes(old: Model, new: Model) -> Iterator[str]:
    before, after = _by_name(old), _by_name(new)
    pairs = [(before[key], after[key]) for key in before.keys() & after.keys()]
    if count := sum(a.is_constant and b.is_constant and a.data != b.data for a, b in pairs):
        yield f"The values of {plural(count, 'constant')} changed."
    if count := sum((a.type, a.quantization) != (b.type, b.quantization) for a, b in pairs):
        yield f"The type or quantization of {plural(count, 'tensor')} changed."


def _by_name(model: Model) -> dict[tuple[int, str], Tensor]:
    keyed = [((tensor.id.subgraph, tensor.name), tensor) for tensor in model.all_tensors()]
    uses = Counter(key for key, _ in keyed)
    return {key: tensor for key, tensor in keyed if uses[key] == 1}


def _some(names: Sequence[str]) -> str:
    return abridged(names, _MOST_NAMED) or "none"
