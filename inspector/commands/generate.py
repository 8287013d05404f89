"""`opscope generate`: a language model's next tokens, alone or against another model or backend."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
import numpy as np

from opscope.engine.errors import InputError
from opscope.engine.execution.backends import Runtime
from opscope.engine.files import replace_atomically
from opscope.engine.format.reader import load_model
from opscope.inspector.analyses.compare.backends import KERNEL_SETS
from opscope.inspector.analyses.generation import Call, Ending, Generation, generate, xnnpack_note
from opscope.inspector.analyses.generation.loop import DEFAULT_RIVALS, DEFAULT_STEPS
from opscope.inspector.analyses.generation.prompts import parse_ids
from opscope.inspector.debugger.breakpoints import SPELLINGS
from opscope.inspector.inputs import input_name
from opscope.inspector.modules import module_of
from opscope.inspector.running.places import op_record
from opscope.inspector.workflows import generation_wording as wording
from opscope.inspector.workflows.generation_comparison import (
    GenerationComparison,
    compare_generations,
)

from .console import print_json, print_table, progress_bar, say, say_all, tell, tell_notes
from .exit_codes import BAD_INPUT, DONE, TRIPPED
from .options import PATH, choice, json_option, model_argument, refuse_to_overwrite, runtime_options

_MOST_STEPS, _MOST_SUSPECTS = 24, 5  # rows in the text, without --all
_EXIT_CODES = {Ending.BREAKPOINT: TRIPPED, Ending.NOT_FINITE: TRIPPED, Ending.ERROR: BAD_INPUT}


@click.command()
@model_argument
@click.argument("other_path", metavar="[OTHER]", type=PATH, required=False)
@click.option("--prompt", metavar="TEXT", help="The text to continue.")
@click.option("--tokens", metavar="1,2,3", help="The prompt as token ids.")
@click.option(
    "--steps",
    type=click.IntRange(1),
    default=DEFAULT_STEPS,
    metavar="N",
    help=f"How many tokens to make. [{DEFAULT_STEPS}]",
)
@click.option(
    "--tokenizer",
    type=PATH,
    metavar="FILE",
    help="A tokenizer.json or a SentencePiece model. [the bundle's]",
)
@click.option(
    "--stop", multiple=True, metavar="TOKEN", help="End at this id or text. [the bundle's]"
)
@click.option("--no-stop", is_flag=True, help="Go on past stop tokens.")
@click.option(
    "--rivals",
    type=click.IntRange(0),
    default=DEFAULT_RIVALS,
    metavar="N",
    help=f"Runners-up to list for each token. [{DEFAULT_RIVALS}]",
)
@click.option(
    "--break-on", multiple=True, metavar="CONDITION", help=f"Stop and exit 1 at {SPELLINGS}."
)
@click.option(
    "--against",
    type=choice(KERNEL_SETS),
    help="Feed the same tokens to these kernels, and compare.",
)
@click.option("--fail-if-parted", is_flag=True, help="Exit 1 if the two sides choose differently.")
@click.option("--no-xnnpack-check", is_flag=True, help="Do not ask whether XNNPACK agrees.")
@click.option(
    "--save-inputs", type=PATH, metavar="NPZ", help="Save one step's inputs, for other commands."
)
@click.option(
    "--at",
    type=click.IntRange(0),
    metavar="STEP",
    help="The step to save. [where the ops were compared, else the last]",
)
@click.option("--all", "show_all", is_flag=True, help="List every step and module.")
@json_option
@runtime_options
def command(
    model_path: Path,
    other_path: Path | None,
    prompt: str | None,
    tokens: str | None,
    steps: int,
    tokenizer: Path | None,
    stop: tuple[str, ...],
    no_stop: bool,
    rivals: int,
    break_on: tuple[str, ...],
    against: str | None,
    fail_if_parted: bool,
    no_xnnpack_check: bool,
    save_inputs: Path | None,
    at: int | None,
    show_all: bool,
    as_json: bool,
    signature: str | None,
    runtime: Runtime,
) -> int:
    """Continue a prompt with the language MODEL, taking the likeliest token each time.

    With OTHER or --against, the second side is fed the same tokens. The report then names the first
    step at which they part, and the modules to blame.
    """
    if (prompt is None) == (tokens is None):
        raise InputError("Give either text with --prompt, or ids with --tokens.")
    if other_path and against:
        raise InputError("Give only one of a second model and --against.")
    if fail_if_parted and not (other_path or against):
        raise InputError("--fail-if-parted needs a second model or --against.")
    if at is not None and not save_inputs:
        raise InputError("--at chooses the step for --save-inputs, which was not given.")
    if stop and no_stop:
        raise InputError("Give only one of --stop and --no-stop.")
    refuse_to_overwrite([save_inputs], model_path, other_path, tokenizer)
    model = load_model(model_path, limits=runtime.limits)
    other = load_model(other_path, limits=runtime.limits) if other_path else against
    stops = [int(token) if token.isdecimal() else token for token in stop]
    with progress_bar("Generating") as progress:
        generation = generate(
            model, parse_ids(tokens or "", "--tokens") if prompt is None else prompt, steps,
            tokenizer=tokenizer, stop_tokens=stops if stop or no_stop else None, rivals=rivals,
            break_on=break_on, signature=signature, runtime=runtime, progress=progress,
        )  # fmt: skip
        notes, comparison = list(generation.notes), None
        if other and generation.steps:
            comparison = compare_generations(generation, other, progress=progress)
            notes += comparison.notes
        side = comparison.subject if comparison else generation  # the one that is to be shipped
        if not (no_xnnpack_check or against):
            notes += filter(None, [xnnpack_note(side, progress)])
    notes += filter(None, [wording.ending_sentence(generation)])

    if as_json:
        compared = comparison and _comparison_record(comparison)
        print_json({**_record(generation), "comparison": compared, "notes": notes})
    elif comparison:
        _print_comparison(comparison, show_all)
    else:
        _print(generation, show_all)
    tell_notes(notes)
    if save_inputs:
        usual = (comparison and comparison.examined) or side.last_call
        _save_inputs(side, usual if at is None else side.call(at), save_inputs)
    sides = (generation, comparison.subject) if comparison else (generation,)
    is_short = comparison and len(comparison.differences) < len(generation.steps)
    has_parted = fail_if_parted and comparison and (comparison.parting is not None or is_short)
    return max(TRIPPED if has_parted else DONE, *(_EXIT_CODES.get(s.ending, DONE) for s in sides))


def _record(generation: Generation) -> dict[str, Any]:
    stopped = None
    if (stop := generation.stop) and stop.op:
        call = generation.last_call
        stopped = {
            **op_record(stop.op.id),
            "module": module_of(generation.model, stop.op.id),
            "reason": stop.reason,
            "signature": call.signature.key,
            "step": len(generation.steps) if generation.step_calls else None,
        }
    return {
        "tokens": generation.tokens,
        "text": generation.text,
        "prompt": generation.prompt,
        "ending": generation.ending,
        "stopped": stopped,
        "steps": [
            {**asdict(step.chosen), "rivals": list(map(asdict, step.rivals))}
            for step in generation.steps
        ],
    }


def _comparison_record(comparison: GenerationComparison) -> dict[str, Any]:
    subject = comparison.subject
    return {
        "reference": comparison.names[0],
        "subject": comparison.names[1],
        "parting_step": comparison.parting,
        "ending": subject.ending,
        "steps": [
            {
                "token": step.candidates[0].token,
                "kl": difference.divergence,
                "moved": difference.moved,
            }
            for step, difference in zip(subject.steps, comparison.differences, strict=True)
        ],
        "suspects": [
            {
                **op_record(row.op.id),
                "module": module,
                "snr_db": row.local.snr_db,
            }
            for module, row in comparison.suspects
        ],
    }


def _print(generation: Generation, show_all: bool) -> None:
    if tokenizer := generation.tokenizer:
        say_all(tokenizer.decode([*generation.prompt, *generation.tokens]).split("\n"))
    else:
        say(", ".join(map(str, generation.tokens)))
    if count := len(generation.steps):
        shown = range(count if show_all else min(count, _MOST_STEPS))
        print_table(wording.step_columns(generation), shown, "Tokens")
        _say_rest(count - len(shown), "steps")


def _print_comparison(comparison: GenerationComparison, show_all: bool) -> None:
    say_all(wording.comparison_summary(comparison))
    if comparison.suspects and comparison.examined:
        suspects = comparison.suspects if show_all else comparison.suspects[:_MOST_SUSPECTS]
        where = comparison.subject.call_name(comparison.examined)
        print_table(wording.SUSPECT_COLUMNS, suspects, f"Modules with the most error, in {where}")
        _say_rest(len(comparison.suspects) - len(suspects), "modules")
    if differences := comparison.differences:
        shown = sorted(range(len(differences)), key=lambda at: differences[at].agrees)
        shown = sorted(shown if show_all else shown[:_MOST_STEPS])
        print_table(wording.difference_columns(comparison), shown, "Likeliest tokens")
        _say_rest(len(differences) - len(shown), "steps")


def _say_rest(count: int, things: str) -> None:
    if count:
        say(f"--all lists the other {things}: {count:,} more.")


def _save_inputs(generation: Generation, call: Call, path: Path) -> None:
    model, key = generation.model, call.signature.key
    names = (input_name(model, id) for id in model.entry(key).inputs)
    values: dict[str, Any] = dict(zip(names, generation.sample(call).values, strict=True))
    with replace_atomically(path) as file:
        np.savez_compressed(file, **values)
    tell(
        f"Saved the inputs of {generation.call_name(call)}. To step through it: "
        f"opscope {model.name} --signature {key} --input {path}"
    )
