"""How litert-torch's generative API and its `export_hf` lay out a decoder's signatures."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from opscope.engine.errors import InputError
from opscope.engine.execution.backends import Runtime
from opscope.engine.model import Array, Model, Signature, Tensor
from opscope.engine.rewrite.use_index import reachable
from opscope.inspector.inputs.values import stored_value

from .embedders import EMBEDDED_INPUTS, Embedder

_TOKENS = ("tokens", "token_ids", "input_ids")
_POSITIONS = ("input_pos", "positions", "position_ids")
_MASKS = ("mask", "attn_mask")
_RANGE = "param_tensor"  # tells the GPU's composites which positions are new
_KNOWN = frozenset({*_TOKENS, *_POSITIONS, *_MASKS, _RANGE, *EMBEDDED_INPUTS})
_KEYS_OR_VALUES = re.compile(r"(kv_cache_[kv]|[kv]_cache)_\d+")
_PADDING = 0


@dataclass(frozen=True, eq=False)
class Call:
    """One run of a signature."""

    number: int  # among all the calls of a generation
    signature: Signature
    start: int  # the position of its first token
    tokens: tuple[int, ...]  # without padding


class DecoderSignatures:
    """A language model's signatures, checked so that every input can be made."""

    def __init__(self, model: Model, runtime: Runtime, decode_key: str | None = None) -> None:
        self.model = model
        self.decode = _decode_signature(model, decode_key)
        inputs, outputs = self.decode.inputs, self.decode.outputs
        self.caches = {
            a: model.tensor(inputs[a]) for a in inputs if a in outputs and a not in _KNOWN
        }
        before, _, after = self.decode.key.rpartition("decode")
        pattern = re.compile(rf"{re.escape(before)}prefill(_\d+)?{re.escape(after)}")
        prefills = [s for s in model.signatures if pattern.fullmatch(s.key)]
        for signature in (self.decode, *prefills):
            self._check(signature)
        if self.width(self.decode) != 1:
            raise self._unknown(self.decode, f"it takes {self.width(self.decode)} tokens, not one")
        self.prefills = sorted(prefills, key=self.width)
        self.logits_alias = self._find_logits()
        self.logits = model.tensor(outputs[self.logits_alias])
        self.vocabulary_size = self.logits.shape[-1]
        self.length = self._cache_length()
        self._embedders = {a: Embedder(model, a, runtime) for a in EMBEDDED_INPUTS if a in inputs}

    def width(self, signature: Signature) -> int:
        """How many tokens one call takes."""
        (alias, *_) = (alias for alias in _POSITIONS if alias in signature.inputs)
        return (self.model.tensor(signature.inputs[alias]).shape or (1,))[-1]

    def prompt_calls(self, tokens: Sequence[int]) -> Iterator[Call]:
        """The calls that put these tokens into an empty cache."""
        # A later token overwrites what padding leaves in a cache of keys or values. A recurrent
        # state or a ring buffer would keep it.
        may_pad = all(
            _KEYS_OR_VALUES.fullmatch(alias) and self.length in cache.shape
            for alias, cache in self.caches.items()
        )
        number = start = 0
        while left := len(tokens) - start:
            # A call that ran past the end of the cache would be moved back, over earlier tokens.
            fitting = [s for s in self.prefills if start + self.width(s) <= self.length]
            covering = [s for s in fitting if may_pad and self.width(s) >= left]
            filled = [s for s in fitting if self.width(s) <= left]
            signature = covering[0] if covering else filled[-1] if filled else self.decode
            chunk = tuple(tokens[start : start + self.width(signature)])
            yield Call(number, signature, start, chunk)
            number, start = number + 1, start + len(chunk)

    def empty_caches(self) -> dict[str, Array]:
        caches = {alias: np.zeros(t.shape, t.type.dtype) for alias, t in self.caches.items()}
        for alias, tensor in self.caches.items():
            if tensor.is_quantized and tensor.quantization:
                caches[alias][...] = tensor.quantization.zero_point
        return caches

    @cached_property
    def row_axes(self) -> dict[str, int]:
        """For each cache in which decode can replace only one row, the axis that picks that row."""
        graph, axes = self.model.subgraphs[self.decode.subgraph], {}
        for alias, cache in self.caches.items():
            op = graph.producers.get(self.decode.outputs[alias])
            if op and op.code == "DYNAMIC_UPDATE_SLICE" and op.inputs[:1] == (cache.id,):
                updates = [graph.tensors[id].shape for id in op.present_inputs[1:2]]
                for axis in range(len(cache.shape)):
                    if updates == [(*cache.shape[:axis], 1, *cache.shape[axis + 1 :])]:
                        axes[alias] = axis
        return axes

    def made_inputs(self, call: Call) -> dict[str, Array]:
        """Every input but the caches, by alias."""
        made = {}
        for alias, id in call.signature.inputs.items():
            if alias not in self.caches:
                tensor = self.model.tensor(id)
                real = np.broadcast_to(self._real_input(call, alias, tensor), tensor.shape)
                made[alias] = stored_value(tensor, real, f"'{alias}'")
        return made

    def inputs(self, call: Call, caches: Mapping[str, Array]) -> tuple[Array, ...]:
        """In the order of the signature's subgraph."""
        named = {**caches, **self.made_inputs(call)}
        values = {id: named[alias] for alias, id in call.signature.inputs.items()}
        return tuple(values[id] for id in self.model.subgraphs[call.signature.subgraph].inputs)

    def named_outputs(self, call: Call, outputs: Sequence[Array]) -> dict[str, Array]:
        ids = self.model.subgraphs[call.signature.subgraph].outputs
        return {alias: outputs[ids.index(id)] for alias, id in call.signature.outputs.items()}

    def real_logits(self, stored: Array) -> Array:
        """Every row of a batch was given the same tokens, so the first stands for all."""
        real = self.model.dequantize(self.logits.id, stored)
        return np.array(real.reshape(-1, self.vocabulary_size)[0], np.float32)

    def _real_input(self, call: Call, alias: str, tensor: Tensor) -> Array:
        width = self.width(call.signature)
        tokens = [*call.tokens, *[_PADDING] * (width - len(call.tokens))]
        positions = np.arange(call.start, call.start + width)
        if alias in _TOKENS:
            return np.array(tokens)
        if alias in _POSITIONS:
            return positions.reshape(tensor.shape[-1:])
        if alias in _MASKS:
            visible = np.arange(tensor.shape[-1]) <= positions[:, None]
            return visible if tensor.type == "bool" else np.where(visible, 0, -np.inf)
        if alias == _RANGE:
            end = call.start + len(call.tokens)
            return np.pad([call.start, end, end], (0, tensor.shape[-1] - 3))
        return self._embedders[alias].embed(tokens, tensor)

    def _check(self, signature: Signature) -> None:
        inputs = {alias: self.model.tensor(id) for alias, id in signature.inputs.items()}
        graph = self.model.subgraphs[signature.subgraph]
        for alias, tensor in inputs.items():
            if tensor.invalid_reason:
                raise self._unknown(signature, f"'{alias}' is unusable: {tensor.invalid_reason}")
            if alias not in _KNOWN and alias not in self.caches:
                raise self._unknown(
                    signature,
                    f"its input '{alias}' ({tensor.summary}) is not understood. The known inputs "
                    "are tokens, input_pos, mask, and caches that are outputs of the same name",
                )
        for role in ((*_TOKENS, "embeddings"), _POSITIONS):
            if not inputs.keys() & set(role):
                raise self._unknown(signature, f"it has no input '{role[0]}'")
        if set(graph.inputs) - set(signature.inputs.values()):
            raise self._unknown(signature, "one of its subgraph's inputs has no name")
        if set(signature.outputs.values()) - set(graph.outputs):
            raise self._unknown(signature, "it names an output that its subgraph lacks")
        for alias, tensor in inputs.items():
            if alias in _KNOWN and not self._fits(signature, alias, tensor):
                raise self._unknown(
                    signature, f"its input '{alias}' is not understood as {tensor.summary}"
                )
        for alias in self.caches:
            self._check_cache(signature, alias)

    def _fits(self, signature: Signature, alias: str, tensor: Tensor) -> bool:
        width, shape = self.width(signature), tensor.shape
        if -1 in tensor.dynamic_shape[1:] or not tensor.size:
            return False
        if alias in _TOKENS or alias in _POSITIONS:
            return tensor.type.is_integer and (shape or (1,))[-1] == width
        if alias in _MASKS:
            is_plain_integer = tensor.type.is_integer and not tensor.is_quantized
            return shape[-2:-1] == (width,) and not is_plain_integer
        if alias == _RANGE:
            return tensor.type.is_integer and shape[-1:] >= (3,)
        return shape[1:2] == (width,) and alias in self.decode.inputs

    def _check_cache(self, signature: Signature, alias: str) -> None:
        cache = self.caches[alias]
        for role, ids in (("input", signature.inputs), ("output", signature.outputs)):
            if alias not in ids:
                raise self._unknown(signature, f"it lacks the {role} '{alias}'")
            tensor = self.model.tensor(ids[alias])
            if _storage(tensor) != _storage(cache):
                how = tensor.summary if tensor.summary != cache.summary else "another scale"
                raise self._unknown(
                    signature,
                    f"its {role} '{alias}' has {how}, but '{self.decode.key}' takes "
                    f"{cache.summary}, so the cache cannot be passed on",
                )

    def _find_logits(self) -> str:
        others = [alias for alias in self.decode.outputs if alias not in self.caches]
        alias = others[0] if len(others) == 1 else "logits"
        tensor = self.model.tensor(self.decode.outputs[alias]) if alias in others else None
        if tensor is None or not tensor.size or tensor.shape[-1:] < (2,):
            raise self._unknown(
                self.decode, "it has no output 'logits', with a score for each token"
            )
        return alias

    def _cache_length(self) -> int:
        """The mask has a column for each position. Without one, so has attention's softmax."""
        if not self.caches:
            raise self._unknown(self.decode, "it has no cache, an input that is also an output")
        if masks := [id for alias, id in self.decode.inputs.items() if alias in _MASKS]:
            return self.model.tensor(masks[0]).shape[-1]
        sizes = {size for cache in self.caches.values() for size in cache.shape}
        graphs = reachable(self.model, [self.decode.subgraph]).values()
        softmaxes = (op for graph in graphs for op in graph.ops if op.code == "SOFTMAX")
        columns = {
            s for op in softmaxes for id in op.outputs for s in self.model.tensor(id).shape[-1:]
        }
        return max(sizes & columns or sizes, default=0)

    def _unknown(self, signature: Signature, clause: str) -> InputError:
        return InputError(f"Cannot generate with '{signature.key}' of {self.model.name}: {clause}.")


def _decode_signature(model: Model, key: str | None) -> Signature:
    if key is not None:
        model.entry(key)  # raises if there is none
        return next(signature for signature in model.signatures if signature.key == key)
    named = [signature for signature in model.signatures if signature.key.endswith("decode")]
    if named:
        return min(named, key=lambda signature: len(signature.key))
    if len(model.signatures) == 1:  # checking its inputs will say what is missing
        return model.signatures[0]
    listed = ", ".join(f"'{signature.key}'" for signature in model.signatures) or "none"
    raise InputError(
        f"Cannot generate with {model.name}: it needs the signature 'decode', and has {listed}."
    )


def _storage(tensor: Tensor) -> object:
    return tensor.type, tensor.shape, tensor.quantization if tensor.is_quantized else None
