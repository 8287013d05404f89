"""Chains prefill and decode, passing the caches from each call to the next."""

from collections.abc import Sequence

import numpy as np

from opscope.engine.errors import InputError
from opscope.engine.execution.backends import Runtime
from opscope.engine.execution.errors import OpError
from opscope.engine.execution.interpreter import Interpreter
from opscope.engine.kernels.kernel import Results
from opscope.engine.model import Array, Model
from opscope.engine.words import plural
from opscope.inspector.debugger import Breakpoint, Debugger, Stop, parse_breakpoint
from opscope.inspector.inputs import Sample
from opscope.inspector.running.progress import Progress, no_progress

from .conventions import Call, DecoderSignatures
from .generation import Ending, Generation, Step, best_tokens
from .history import Row
from .prompts import Token, TokenizerChoice, read_prompt

DEFAULT_STEPS, DEFAULT_RIVALS = 16, 3


def generate(
    model: Model,
    prompt: str | Sequence[int],
    steps: int = DEFAULT_STEPS,
    *,
    tokenizer: TokenizerChoice = None,
    stop_tokens: Sequence[Token] | None = None,
    rivals: int = DEFAULT_RIVALS,
    break_on: Sequence[str | Breakpoint] = (),
    signature: str | None = None,
    runtime: Runtime | None = None,
    progress: Progress = no_progress,
) -> Generation:
    """Continue a text, or a list of ids, with the likeliest token each time.

    A bundle brings its own tokenizer and stop tokens; `stop_tokens=()` ignores the latter.
    `signature` names the decode signature.
    """
    if steps < 1 or rivals < 0:
        raise InputError("Ask for one step or more, and for no rivals or more.")
    runtime = runtime or Runtime()
    decoder = DecoderSignatures(model, runtime, signature)
    read = read_prompt(model, prompt, tokenizer, stop_tokens)
    generation = Generation(decoder, runtime, read.tokenizer, read.tokens, notes=list(read.notes))
    conditions = [break_on] if isinstance(break_on, str) else break_on
    points = [
        parse_breakpoint(c, model, decoder.decode.subgraph) if isinstance(c, str) else c
        for c in conditions
    ]
    generation.breakpoints = tuple(points)
    _Loop(generation, rivals).run(steps, progress, stops=read.stops)
    return generation


def follow(leader: Generation, model: Model, runtime: Runtime, progress: Progress) -> Generation:
    """Feed a model the leader's tokens, whatever it would have chosen itself."""
    keys = [signature.key for signature in model.signatures]
    key = leader.decoder.decode.key
    decoder = DecoderSignatures(model, runtime, key if key in keys else None)
    if decoder.vocabulary_size != leader.decoder.vocabulary_size:
        raise InputError(
            f"{leader.model.name} knows {leader.decoder.vocabulary_size:,} tokens and {model.name} "
            f"{decoder.vocabulary_size:,}, so they cannot be fed the same ones."
        )
    generation = Generation(decoder, runtime, leader.tokenizer, leader.prompt)
    rivals = len(leader.steps[0].candidates) - 1
    _Loop(generation, rivals).run(len(leader.steps), progress, forced=leader.tokens)
    return generation


class _Loop:
    def __init__(self, generation: Generation, rivals: int) -> None:
        self._generation, self._decoder = generation, generation.decoder
        self._points, self._rivals = generation.breakpoints, rivals
        self._interpreter: Interpreter | None = None
        self._debugger: Debugger | None = None
        self._caches = self._decoder.empty_caches()
        for cache in self._caches.values():
            cache.flags.writeable = False  # or the interpreter would copy it

    def run(
        self,
        steps: int,
        progress: Progress,
        stops: Sequence[tuple[int, ...]] = (),
        forced: Sequence[int] = (),
    ) -> None:
        """`forced` has a token for each step, which is taken instead of the likeliest."""
        generation, decoder = self._generation, self._decoder
        _check_prompt(generation)
        planned = list(decoder.prompt_calls(generation.prompt[:-1]))
        total, token = len(planned) + steps, generation.prompt[-1]
        for call in planned:
            progress(call.number, total)
            generation.prompt_calls.append(call)
            if self._invoke(call) is None:
                return
        for step in range(steps):
            progress(len(planned) + step, total)
            if (position := len(generation.prompt) - 1 + step) == decoder.length:
                generation.ending = Ending.FULL_CACHE
                return
            call = Call(len(planned) + step, decoder.decode, position, (token,))
            generation.step_calls.append(call)
            if (outputs := self._invoke(call)) is None:
                return
            logits = decoder.real_logits(outputs[decoder.logits_alias])
            if not np.isfinite(logits.max()):  # some tokens may be ruled out by minus infinity
                generation.ending = Ending.NOT_FINITE
                return
            token = forced[step] if forced else int(logits.argmax())
            generation.history.add_logits(logits)
            generation.steps.append(self._step(token, logits))
            if any(_ends_with(generation.steps, stop) for stop in stops):
                generation.ending = Ending.STOP_TOKEN
                return
        progress(total, total)

    def _invoke(self, call: Call) -> dict[str, Array] | None:
        """The call's outputs by alias; None if a breakpoint or an error stopped it."""
        generation, inputs = self._generation, self._decoder.inputs(call, self._caches)
        result = self._debug(call, inputs) if self._points else self._interpret(call, inputs)
        if isinstance(result, Stop):
            generation.stop, generation.ending = result, Ending(result.kind)
            return None
        outputs = self._decoder.named_outputs(call, result)
        for alias, cache in self._caches.items():
            if outputs[alias].shape != cache.shape:
                raise InputError(
                    f"'{call.signature.key}' changes the shape of the cache '{alias}'."
                )
        axes = self._decoder.row_axes if call.signature is self._decoder.decode else {}
        rows = {alias: Row(axis, call.start) for alias, axis in axes.items()}
        generation.history.add_call(self._caches, outputs, rows)
        self._caches = {alias: outputs[alias] for alias in self._caches}
        return outputs

    def _interpret(self, call: Call, inputs: Results) -> Results | Stop:
        generation, interpreter = self._generation, self._interpreter
        subgraph = call.signature.subgraph
        # Prepared kernels remember their last operands, so prefill's would keep a cache alive.
        if not (interpreter and interpreter.state.frames[0].graph.index == subgraph):
            self._interpreter = interpreter = generation.runtime.interpreter(generation.model)
        try:
            return interpreter.run(inputs, subgraph)
        except OpError as error:
            return Stop("error", error.op, error.reason)

    def _debug(self, call: Call, inputs: Results) -> Results | Stop:
        """A break condition looks at a trace, which lasts only as long as the call."""
        generation, sample, debugger = self._generation, Sample("", inputs), self._debugger
        if debugger and debugger.subgraph == call.signature.subgraph:
            debugger.set_inputs(sample)
        else:
            self._debugger = debugger = Debugger(
                generation.model, sample, signature=call.signature.key, runtime=generation.runtime
            )
            debugger.breakpoints = list(self._points)
        if (stop := debugger.resume()).kind != "end":
            return stop
        return tuple(value for value in debugger.outputs if value is not None)

    def _step(self, token: int, logits: Array) -> Step:
        tokens = [token, *best_tokens(logits, self._rivals + 1)]
        chosen, *best = self._generation.candidates(logits, tokens)
        return Step(chosen, tuple(best))


def _ends_with(steps: Sequence[Step], stop: tuple[int, ...]) -> bool:
    return tuple(step.chosen.token for step in steps[-len(stop) :]) == stop


def _check_prompt(generation: Generation) -> None:
    prompt, decoder, name = generation.prompt, generation.decoder, generation.model.name
    if not prompt:
        raise InputError("The prompt is empty; it needs at least one token.")
    if len(prompt) > decoder.length:
        raise InputError(
            f"The prompt has {plural(len(prompt), 'token')}, "
            f"but the cache of {name} holds {decoder.length:,}."
        )
    for token in prompt:
        if not 0 <= token < decoder.vocabulary_size:
            raise InputError(
                f"The prompt has the token {token}, but those of {name} run from 0 to "
                f"{decoder.vocabulary_size - 1:,}."
            )
