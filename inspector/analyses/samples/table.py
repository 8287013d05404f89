"""Each sample's result, and what they add up to."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from math import log
from statistics import fmean
from typing import NamedTuple

from opscope.engine.model import Array, Model
from opscope.engine.words import plural
from opscope.inspector.checks.accuracy import Confusion, near_chance
from opscope.inspector.checks.finding import Finding
from opscope.inspector.decoding import Boxes, Classes, Keypoints, Mask, Numbers, Result
from opscope.inspector.decoding.results import class_name, label_of
from opscope.inspector.decoding.scene import InputScene
from opscope.inspector.inputs import class_output
from opscope.inspector.inputs.origin import SoundWindow
from opscope.inspector.measures.task_agreement import TaskAgreement
from opscope.inspector.running.experiment import Experiment
from opscope.inspector.text.numbers import format_share

_SURE_LEAD = 0.2  # of the best class's probability over the next
_SURE_LOGIT_LEAD = log(1.5)  # the same as 0.6 against 0.4
_SURE_SCORE = 0.5
_DIGITS_AS_ZERO = str.maketrans("123456789", "0" * 9)


class Answer(NamedTuple):
    """What one model made of one sample."""

    result: Result | None  # None: the run failed
    summary: str
    is_finite: bool = True

    @property
    def predicted(self) -> int | None:
        return self.result.top[0].index if isinstance(self.result, Classes) else None

    @property
    def gist(self) -> str:
        """Short enough for a tile."""
        match self.result:
            case Boxes(boxes=boxes):
                return f"{len(boxes)} box{'es' * (len(boxes) != 1)}"
            case Keypoints(points=points, min_score=least):
                return plural(sum(point.reaches(least) for point in points), "point")
            case Mask(shares=shares) as mask:
                return next(
                    (f"{mask.name(i)} {s:.0%}" for i, s in shares.items() if i), mask.name(0)
                )
        return self.summary

    @property
    def is_unsure(self) -> bool:
        match self.result:
            case Classes(top=(best, second, *_) as top):
                are_shares = all(0 <= one.score <= 1 for one in top)
                return best.score - second.score < (_SURE_LEAD if are_shares else _SURE_LOGIT_LEAD)
            case Boxes(boxes=(best_box, *_)):
                return best_box.score < _SURE_SCORE
            case Keypoints(points=points):
                scores = [point.score for point in points if point.score is not None]
                return bool(scores) and fmean(scores) < _SURE_SCORE
        return False


class SampleRow(NamedTuple):
    number: int  # in the dataset
    name: str
    truth: int | None
    answers: tuple[Answer, ...] = ()  # the open model's, then the other's. Empty until it has run
    differs: bool = False
    window: SoundWindow | None = None
    scores: Array | None = None  # every class's, for a window of a recording

    def is_wrong_in(self, answer: Answer) -> bool:
        return self.truth is not None and answer.predicted != self.truth

    @property
    def is_missed(self) -> bool:
        """Whether any of the models gets it wrong."""
        return any(map(self.is_wrong_in, self.answers))


class Filter(NamedTuple):
    title: str
    help: str
    passes: Callable[[SampleRow], bool]


FILTERS = (
    Filter("All", "Every sample", lambda row: True),
    Filter("Wrong", "The best class is not the true one", lambda r: r.is_wrong_in(r.answers[0])),
    Filter(
        "Unsure",
        "The best class leads by under 0.2, or the best box or the mean point scores under 0.5",
        lambda row: row.answers[0].is_unsure,
    ),
    Filter(
        "NaN",
        "An output holds NaN or an infinity, or the run failed",
        lambda row: not all(answer.is_finite for answer in row.answers),
    ),
    Filter("Differs", "The other model gives another result", lambda row: row.differs),
)


@dataclass(frozen=True, eq=False)
class SampleTable:
    experiment: Experiment = field(repr=False)
    rows: tuple[SampleRow, ...] = field(repr=False)
    labels: tuple[str, ...] = field(default=(), repr=False)
    other: Model | None = field(default=None, repr=False)
    how: str = ""  # what the outputs were taken for, and why
    task: TaskAgreement | None = None
    has_pictures: bool = False
    skipped: tuple[str, ...] = ()

    @classmethod
    def pending(cls, experiment: Experiment) -> "SampleTable":
        """The samples, to look at while they run."""
        dataset = experiment.dataset
        rows = (SampleRow(at, name, None) for at, name in enumerate(dataset.names))
        return cls(experiment, tuple(rows))

    @property
    def has_run(self) -> bool:
        return bool(self.rows and self.rows[0].answers)

    @property
    def models(self) -> list[Model]:
        return [self.experiment.model, *filter(None, [self.other])]

    def class_name(self, index: int) -> str:
        return class_name(index, label_of(self.labels, index))

    def cell_name(self, truth: int, predicted: int) -> str:
        return f"{self.class_name(truth)} taken for {self.class_name(predicted)}"

    @cached_property
    def kind(self) -> str:
        """Of the results. A sample that cannot be read as it, for NaN, does not change it."""
        results = (row.answers[0].result for row in self.rows if row.answers)
        kinds = {result.kind for result in results if result}
        return min(kinds, key=Numbers.kind.__eq__, default="")

    def scene(self, row: SampleRow) -> InputScene:
        """Reads the sample again."""
        experiment = self.experiment
        return InputScene.of(
            experiment.model, experiment.subgraph, experiment.dataset.sample(row.number)
        )

    def heading(self, row: SampleRow) -> str:
        return (
            row.name if row.truth is None else f"{row.name}, which is {self.class_name(row.truth)}"
        )

    def footnote(self, row: SampleRow) -> str:
        """A tile's last line: the true class if any model missed it, or else which sample it is."""
        if row.truth is not None and row.is_missed:
            return f"is {self.class_name(row.truth)}"
        if row.window and row.window.end - row.window.start < row.window.duration:
            return f"at {row.window.start:.2f} s"
        return row.name.rpartition("/")[2]

    @cached_property
    def class_captions(self) -> set[str]:
        """The gists that name a class, with each digit as 0, so that there are few to measure."""
        answers = (answer for row in self.rows for answer in row.answers)
        gists = (answer.gist for answer in answers if isinstance(answer.result, Classes | Mask))
        return {gist.translate(_DIGITS_AS_ZERO) for gist in gists}

    @cached_property
    def truth_captions(self) -> set[str]:
        """The footnotes that name a class."""
        return {self.footnote(row) for row in self.rows if row.is_missed}

    def describe(self, row: SampleRow) -> str:
        pairs = zip(self.models, row.answers, strict=False)
        return "\n".join([self.heading(row), *(f"{m.name}: {a.summary}" for m, a in pairs)])

    @cached_property
    def filtered(self) -> dict[str, list[SampleRow]]:
        """By the filter's title. A filter that cannot apply to these results is left out."""
        if not self.has_run:
            return {"All": list(self.rows)}
        results = (row.answers[0].result for row in self.rows)
        applies = {
            "Wrong": any(row.truth is not None for row in self.rows),
            "Unsure": any(isinstance(result, Classes | Boxes | Keypoints) for result in results),
            "Differs": self.other is not None,
        }
        usable = (one for one in FILTERS if applies.get(one.title, True))
        return {one.title: list(filter(one.passes, self.rows)) for one in usable}

    @cached_property
    def confusion(self) -> Confusion:
        """Of the open model. A sample that has no best class is in no cell."""
        pairs = ((row.truth, row.answers[0].predicted) for row in self.rows if row.answers)
        return Confusion((a, b) for a, b in pairs if a is not None and b is not None)

    def in_cell(self, truth: int, predicted: int) -> list[SampleRow]:
        return [r for r in self.rows if (r.truth, r.answers[0].predicted) == (truth, predicted)]

    def accuracy(self, side: int = 0) -> tuple[int, int]:
        """How many samples are right, and how many have a true class."""
        labelled = [row for row in self.rows if row.truth is not None]
        return sum(not row.is_wrong_in(row.answers[side]) for row in labelled), len(labelled)

    @cached_property
    def near_chance(self) -> Finding | None:
        model = self.experiment.model
        scores = class_output(model, self.experiment.subgraph, assume=True)
        if scores is None:
            return None
        return near_chance(model, scores, self.confusion, has_pictures=self.has_pictures)

    @cached_property
    def summary(self) -> str:
        if not self.has_run:
            return f"{plural(len(self.rows), 'sample')}."
        right, labelled = self.accuracy()
        sentences = [f"{plural(len(self.rows), 'sample')}."]
        if labelled:
            sentences = [f"Accuracy {format_share(right, labelled)}: {right:,} of {labelled:,}."]
        if self.other:
            if labelled:
                sentences.append(f"{self.other.name} has {format_share(*self.accuracy(1))}.")
            task = f": {self.task}" if self.task else ""
            sentences.append(f"They differ on {len(self.filtered['Differs']):,}{task}.")
        if self.skipped:
            sentences.append(f"Skipped {plural(len(self.skipped), 'unreadable sample')}.")
        return " ".join(sentences)

    def change_since(self, now: Experiment) -> str:
        """A clause that says why the table is out of date; empty if it is not."""
        is_reread = now.dataset.decoding != self.experiment.dataset.decoding
        return now.change_since(self.experiment) or "the outputs are read differently" * is_reread
