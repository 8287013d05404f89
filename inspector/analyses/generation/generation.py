"""What a generation gave, and the way back into each of its calls."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

import numpy as np

from opscope.engine.errors import InputError
from opscope.engine.execution.backends import Runtime
from opscope.engine.model import Array, Model, TensorId
from opscope.inspector.debugger import Breakpoint, Debugger, Stop
from opscope.inspector.inputs import Dataset, Sample
from opscope.inspector.inputs.origin import Origin
from opscope.inspector.inputs.tokenizer import Tokenizer
from opscope.inspector.text.tokens import AxisLabels

from .conventions import Call, DecoderSignatures
from .history import CacheHistory
from .scores import score_labels


class Ending(StrEnum):
    STEPS = "steps"  # it made as many tokens as were asked for
    STOP_TOKEN = "stop token"
    FULL_CACHE = "full cache"
    NOT_FINITE = "not finite"  # the logits rank no token
    BREAKPOINT = "breakpoint"
    ERROR = "error"


@dataclass(frozen=True, slots=True)
class TokenCandidate:
    token: int
    label: str
    logit: float
    probability: float


@dataclass(frozen=True, slots=True)
class Step:
    """One new token."""

    chosen: TokenCandidate  # the likeliest, unless the generation was made to follow another
    candidates: tuple[TokenCandidate, ...]  # the likeliest few, the best first

    @property
    def rivals(self) -> tuple[TokenCandidate, ...]:
        return tuple(other for other in self.candidates if other.token != self.chosen.token)


@dataclass(eq=False)
class Generation:
    """Step N is sample N of `dataset`. The caches and the logits are on disk, not in memory."""

    decoder: DecoderSignatures = field(repr=False)
    runtime: Runtime = field(repr=False)
    tokenizer: Tokenizer | None = field(repr=False)
    prompt: tuple[int, ...]
    steps: list[Step] = field(default_factory=list, repr=False)
    prompt_calls: list[Call] = field(default_factory=list, repr=False)  # all but its last token
    step_calls: list[Call] = field(default_factory=list, repr=False)  # also one that was stopped
    ending: Ending = Ending.STEPS
    stop: Stop | None = None  # the breakpoint or the error that ended `last_call`
    breakpoints: tuple[Breakpoint, ...] = field(default=(), repr=False)
    notes: list[str] = field(default_factory=list)
    history: CacheHistory = field(default_factory=CacheHistory, repr=False)

    @property
    def model(self) -> Model:
        return self.decoder.model

    @property
    def tokens(self) -> list[int]:
        """The new ids."""
        return [step.chosen.token for step in self.steps]

    @property
    def text(self) -> str | None:
        """The new tokens as text; None without a tokenizer."""
        return self.tokenizer.decode(self.tokens) if self.tokenizer else None

    @property
    def last_call(self) -> Call:
        return self.calls[-1]

    @property
    def calls(self) -> list[Call]:
        """By their numbers."""
        return [*self.prompt_calls, *self.step_calls]

    def token_at(self, position: int) -> int:
        step = position - len(self.prompt)
        return self.prompt[position] if step < 0 else self.steps[step].chosen.token

    def call_at(self, position: int) -> tuple[Call, int]:
        """The call that made a new token or read one of the prompt, and the position that it read.

        For a token of the prompt that was never reached, it is the last that was.
        """
        read = position if position < len(self.prompt) else position - 1
        call = next(call for call in reversed(self.calls) if call.start <= read)
        return call, min(read, call.start + len(call.tokens) - 1)

    def label(self, token: int) -> str:
        return self.tokenizer.label(token) if self.tokenizer else str(token)

    def quoted(self, token: int) -> str:
        """For a sentence or a table, where a token's spaces and line breaks must show."""
        return repr(self.label(token)) if self.tokenizer else str(token)

    @cached_property
    def vocabulary(self) -> tuple[str, ...]:
        """A label for each of the logits."""
        size = self.decoder.vocabulary_size
        known = self.tokenizer.labels[:size] if self.tokenizer else ()
        return (*known, *map(self.label, range(len(known), size)))

    def logits(self, step: int) -> Array:
        return self.history.logits(step)

    def likeliest(self, step: int, count: int) -> tuple[TokenCandidate, ...]:
        """The best first."""
        logits = self.logits(step)
        return self.candidates(logits, best_tokens(logits, count))

    def candidates(self, logits: Array, tokens: Iterable[int]) -> tuple[TokenCandidate, ...]:
        chances = np.exp(log_probabilities(logits))
        return tuple(
            TokenCandidate(id, self.label(id), float(logits[id]), float(chances[id]))
            for id in tokens
        )

    def call(self, at: int | Call) -> Call:
        """The call that made a step."""
        if isinstance(at, Call):
            return at
        if not 0 <= at < len(self.step_calls):
            raise InputError(f"There is no step {at}; there are {len(self.step_calls)}, from 0.")
        return self.step_calls[at]

    def call_name(self, call: Call) -> str:
        if call in self.prompt_calls:
            return f"prompt from position {call.start}"
        step = call.number - len(self.prompt_calls)
        if step == len(self.steps) or not self.tokenizer:
            return f"step {step}"
        return f"step {step} {self.quoted(self.steps[step].chosen.token)}"

    def sample(self, at: int | Call) -> Sample:
        """The very inputs that a call had."""
        call, caches = self.call(at), self.decoder.empty_caches()
        self.history.apply(call.number, caches)
        for cache in caches.values():
            cache.flags.writeable = False
        values = self.decoder.inputs(call, caches)
        return Sample(self.call_name(call), values, origins=tuple(Origin() for _ in values))

    @cached_property
    def dataset(self) -> Dataset:
        """A sample for each step, for the decode signature."""
        return self._dataset_of(self.step_calls)

    def sample_of(self, call: Call) -> tuple[Dataset, int]:
        """A dataset with the call's inputs, and their index in it."""
        if call in self.step_calls:
            return self.dataset, self.step_calls.index(call)
        return self._prompt_datasets[call.number], 0

    @cached_property
    def _prompt_datasets(self) -> list[Dataset]:
        """One for each call, since their signatures can differ."""
        return [self._dataset_of([call]) for call in self.prompt_calls]

    def _dataset_of(self, calls: Sequence[Call]) -> Dataset:
        return Dataset(
            tuple(map(self.call_name, calls)),
            (None,) * len(calls),
            lambda at: self.sample(calls[at]).fed,
            class_names=self.vocabulary if self.tokenizer else (),
            axis_labels=lambda at, tensor: self.axis_labels(calls[at], tensor),
        )

    def axis_labels(self, at: int | Call, tensor: TensorId) -> AxisLabels:
        """For each axis that runs over tokens, a label for every index. Unused places have ''."""
        call = self.call(at)
        if tensor == call.signature.outputs.get(self.decoder.logits_alias):
            return {len(self.model.tensor(tensor).shape) - 1: self.vocabulary}
        return score_labels(self.decoder, call, tensor, self.labels_seen_by(call))

    def labels_seen_by(self, call: Call) -> tuple[str, ...]:
        """Of every token up to the call's last."""
        seen = [*self.prompt, *self.tokens][: call.start + len(call.tokens)]
        return tuple(map(self.label, seen))

    def debugger(self, at: int | Call = 0) -> Debugger:
        """Before the first op of a step, or of one of `prompt_calls`."""
        call = self.call(at)
        dataset, index = self.sample_of(call)
        debugger = Debugger(self.model, dataset, signature=call.signature.key, runtime=self.runtime)
        if index:
            debugger.select_sample(index)
        return debugger


def best_tokens(logits: Array, count: int) -> list[int]:
    """Sorting a whole vocabulary would take as long as some models' layers."""
    count = min(count, logits.size)
    near = np.flatnonzero(logits >= np.partition(logits, -count)[-count])
    return list(map(int, near[np.argsort(-logits[near], kind="stable")[:count]]))


def log_probabilities(logits: Array) -> Array:
    shifted = logits.astype(np.float64) - logits.max()
    return np.asarray(shifted - np.log(np.exp(shifted).sum()))
