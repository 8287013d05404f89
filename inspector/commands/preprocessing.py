"""What `run --try-preprocessing` prints."""

from opscope.engine.execution.backends import Runtime
from opscope.engine.model import Model
from opscope.inspector.analyses.preprocessing.ranking import COLUMNS, rank_preprocessing
from opscope.inspector.inputs import InputChoice, Preprocessing

from .console import print_json, print_table, progress_bar, say, tell_notes


def print_ranking(
    model: Model, inputs: InputChoice, signature: str | None, runtime: Runtime, as_json: bool
) -> None:
    with progress_bar("Trying preprocessing") as progress:
        ranking = rank_preprocessing(
            model, inputs, signature=signature, runtime=runtime, progress=progress
        )
    tell_notes(ranking.skipped)
    if as_json:
        keys = ("pixels", "mean", "std", "bgr", "fit")
        records = [
            {key: getattr(trial.preprocessing, key) for key in keys}
            | {"accuracy": trial.accuracy, "samples": trial.labelled, "present": trial.is_present}
            for trial in ranking.trials
        ]
        print_json({"ranking": records})
        return
    print_table(COLUMNS, ranking.trials)
    advice = "" if ranking.best.is_present else f" Try `{_flags(ranking.best.preprocessing)}`."
    say()
    say(ranking.summary + advice)


def _flags(chosen: Preprocessing) -> str:
    flags = [f"--pixels {chosen.pixels}"] if chosen.pixels else []
    for name, numbers in (("mean", chosen.mean), ("std", chosen.std)):
        if isinstance(numbers, tuple):
            flags.append(f"--{name} {','.join(map(str, numbers))}")
    flags += ["--bgr"] * chosen.bgr + [f"--fit {chosen.fit}"] * (chosen.fit != "stretch")
    return " ".join(flags) or "--fit stretch"
