"""Two models or two backends, fed the same tokens: where they part, and what is to blame."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from opscope.engine.errors import InputError, OpscopeError
from opscope.engine.format.reader import load_model
from opscope.engine.model import Array, Model
from opscope.inspector.analyses.compare import (
    ComparedTensor,
    Comparison,
    compare_backends,
    compare_models,
)
from opscope.inspector.analyses.compare.backends import kernel_set_of, runtime_of
from opscope.inspector.analyses.compare.models import distinct_names
from opscope.inspector.analyses.generation import Call, Generation, follow, generate
from opscope.inspector.analyses.generation.generation import log_probabilities
from opscope.inspector.inputs import Dataset
from opscope.inspector.modules import module_of
from opscope.inspector.running.progress import Progress, no_progress


class StepDifference(NamedTuple):
    """Between the two sides' distributions over the next token."""

    agrees: bool  # both find the same token the likeliest
    divergence: float  # Kullback-Leibler, of the subject from the reference, in nats
    moved: float  # the share of the probability that went to other tokens: total variation


class Suspect(NamedTuple):
    module: str | None
    row: ComparedTensor  # the module's op with the most error of its own


@dataclass(eq=False)
class GenerationComparison:
    reference: Generation
    subject: Generation  # it was fed the reference's tokens
    names: tuple[str, str]
    differences: list[StepDifference]  # for each step that both sides made
    examined: Call | None = None  # the subject's call in which ops were compared
    ops: Comparison | None = field(default=None, repr=False)
    suspects: list[Suspect] = field(default_factory=list)  # the worst first
    notes: list[str] = field(default_factory=list)

    @property
    def parting(self) -> int | None:
        """The first step at which the two would choose different tokens."""
        return next((at for at, step in enumerate(self.differences) if not step.agrees), None)


def compare_generations(
    reference: Generation, other: Model | str, *, progress: Progress = no_progress
) -> GenerationComparison:
    """`other` is another model, or a name that `compare_backends` takes."""
    if not reference.steps:
        raise InputError(f"{reference.model.name} made no token, so there is nothing to compare.")
    if isinstance(other, str):
        names = kernel_set_of(reference.runtime), other
        if names[0] == other:
            raise InputError(f"Both sides are {other}: choose two that differ.")
        model, runtime = reference.model, runtime_of(other, reference.runtime)
    else:
        names = distinct_names(reference.model.name, other.name)
        model, runtime = other, reference.runtime
    subject = follow(reference, model, runtime, progress)
    steps = range(len(subject.steps))
    differences = [_difference(reference.logits(at), subject.logits(at)) for at in steps]
    result = GenerationComparison(reference, subject, names, differences)
    if any(step.moved for step in differences):
        furthest = max(steps, key=lambda at: differences[at].moved)
        step = furthest if result.parting is None else result.parting
        # If no op of the step differs, the difference came in through the cache.
        for call in (subject.step_calls[step], *subject.prompt_calls[:1]):
            if not result.suspects:
                _blame(result, call, progress)
    return result


def compare_with_reference(
    generation: Generation, reference: Model | Path, *, progress: Progress = no_progress
) -> GenerationComparison:
    """The reference continues the same prompt, and the generation's model is fed its tokens.

    The suspects are then ops of the generation's own model.
    """
    runtime = generation.runtime
    if isinstance(reference, Path):
        reference = load_model(reference, limits=runtime.limits)
    leader = generate(
        reference, generation.prompt, len(generation.steps),
        tokenizer=generation.tokenizer, stop_tokens=(), runtime=runtime, progress=progress,
    )  # fmt: skip
    return compare_generations(leader, generation.model, progress=progress)


def _difference(reference: Array, subject: Array) -> StepDifference:
    log_p, log_q = log_probabilities(reference), log_probabilities(subject)
    p, possible = np.exp(log_p), np.exp(log_p) > 0
    divergence = p[possible] @ (log_p[possible] - log_q[possible])
    moved = np.abs(p - np.exp(log_q)).sum() / 2
    agrees = reference.argmax() == subject.argmax()
    return StepDifference(bool(agrees), max(float(divergence), 0.0), float(moved))


def _blame(result: GenerationComparison, call: Call, progress: Progress) -> None:
    reference, subject = result.reference, result.subject
    sample, key, runtime = Dataset.of([subject.sample(call)]), call.signature.key, reference.runtime
    if subject.runtime == runtime:
        compare = partial(compare_models, reference.model, subject.model)
    else:
        compare = partial(compare_backends, subject.model, *result.names)
    try:
        ops = compare(sample, signature=key, runtime=runtime, progress=progress)
    except OpscopeError as error:
        result.notes.append(f"The ops of '{key}' could not be compared. {error}")
        return
    worst: dict[object, Suspect] = {}
    for row in ops.suspects:
        module = module_of(subject.model, row.op.id)
        worst.setdefault(module or row.op, Suspect(module, row))
    result.examined, result.ops, result.suspects = call, ops, list(worst.values())
