"""Whether a phone would choose the same tokens.

XNNPACK quantizes the inputs of dynamic-range layers in its own way, and can tip a close choice.
"""

from opscope.engine.errors import ModelError
from opscope.engine.execution.backends import Backend
from opscope.engine.format.writer import serialize_model
from opscope.engine.native.process import LITERT, ToolError
from opscope.engine.remedy import Message, Remedy
from opscope.inspector.running.progress import Progress, no_progress

from .generation import Generation

COMPARE_WITH_XNNPACK = Remedy(
    "generate-against", "Compare with XNNPACK", "--against xnnpack", ("xnnpack",)
)


def _xnnpack_choices(generation: Generation, progress: Progress) -> list[int]:
    """The likeliest token at each step when LiteRT runs the whole model, fed the same tokens."""
    model, decoder = generation.model, generation.decoder
    source = model.source
    is_as_read = source and not model.is_edited and not source.external_data
    content = source.content if source and is_as_read else serialize_model(model)
    calls = [*generation.prompt_calls, *generation.step_calls[: len(generation.steps)]]
    choices: list[int] = LITERT.call(
        "follow_tokens",
        content,
        [(call.signature.key, decoder.made_inputs(call)) for call in calls],
        list(decoder.caches),
        decoder.logits_alias,
        progress=progress,
        seconds=generation.runtime.limits.native_seconds * len(calls),
    ).value
    return choices[len(generation.prompt_calls) :]


def xnnpack_note(generation: Generation, progress: Progress = no_progress) -> str | None:
    """A sentence, unless XNNPACK was checked and agrees, or is itself on show."""
    if generation.runtime.backend == Backend.XNNPACK or not generation.steps:
        return None
    try:
        choices = _xnnpack_choices(generation, progress)
    except (ToolError, ModelError) as error:
        return f"XNNPACK, which phones use, was not checked: {str(error).rstrip('.')}."
    for number, (step, theirs) in enumerate(zip(generation.steps, choices, strict=True)):
        if theirs != (ours := step.candidates[0]).token:
            return Message(
                f"XNNPACK, which phones use, differs from these kernels on "
                f"{generation.model.name}: at step {number} it "
                f"chooses {generation.quoted(theirs)}, not {generation.quoted(ours.token)}.",
                COMPARE_WITH_XNNPACK,
            )
    return None
