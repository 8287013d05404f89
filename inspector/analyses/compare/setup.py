"""What every kind of comparison has: a subject, a reference, and rows to observe on a sample."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from threading import Lock
from typing import Literal, NamedTuple

from opscope.engine.model import Model, Op, Tensor, TensorId
from opscope.inspector.inputs import Sample
from opscope.inspector.measures.codec import TensorCodec, holds_numbers
from opscope.inspector.modules import module_of

from .recorded_runner import RecordedRunner
from .rows import ComparedTensor, Observation, Pair, real_pair


class Unpaired(NamedTuple):
    model_name: str
    op: Op | None  # None for a module of a source model
    measured_with: Op | None  # the op whose row covers it
    module: str | None = None  # in its own model


class ComparisonSetup(ABC):
    """The subject is judged against the reference. One thread at a time may hold the `lock`."""

    kind: Literal["models", "backends", "device", "source"]
    reference_name: str
    subject_name: str
    reference: RecordedRunner
    subject: RecordedRunner
    rows: Sequence[ComparedTensor]  # in execution order
    outputs: dict[TensorId, TensorId]  # the subject's, to the reference's
    unpaired: Sequence[Unpaired] = ()
    is_recorded = False  # The reference or the subject is a file of values, for one sample only.
    # Whether `run` and `observe` leave nothing behind that counts, so that workers may do them.
    is_shareable = False
    fault: str = ""  # sentences about a cause that lies in no op, such as a wrong input
    warning: str = ""  # sentences that must lead the answer, but fail no check
    explanation: str = ""  # a sentence about why the first op differs, if that is known

    def __init__(self, model: Model, subgraph: int) -> None:
        """The rows name the ops of `model`, which starts at `subgraph`."""
        self.model, self.subgraph, self.model_name = model, subgraph, model.name
        self.lock = Lock()
        self.notes: dict[str, None] = {}  # sentences, each once
        # Sentences about what cut the comparison short, or could not be used. No check passes then.
        self.obstacles: dict[str, None] = {}

    def add_note(self, sentence: str) -> None:
        self.notes[sentence] = None

    def add_obstacle(self, sentence: str) -> None:
        self.obstacles[sentence] = None

    @abstractmethod
    def run(self, sample: Sample, owner: Model, keep_state: bool) -> None:
        """Run the subject and the reference on a sample that was made for `owner`."""

    @abstractmethod
    def observe(self, only: ComparedTensor | None = None) -> Iterator[Observation]:
        """Of the last run. With `only`, other rows may be left out."""

    def add_sample(self, sample: Sample, owner: Model) -> None:  # noqa: B027
        """Called in order for each sample that was run, even if a worker ran it."""

    def output_pairs(self) -> Iterator[tuple[Tensor, Pair]]:
        """The real values at each of the subject's outputs, in the last run."""
        reference, subject = self.reference, self.subject
        for id, other in self.outputs.items():
            tensor = subject.model.tensor(id)
            codecs = TensorCodec(reference.model.tensor(other)), TensorCodec(tensor)
            values = reference.passes[()].values.get(other), subject.passes[()].values.get(id)
            if holds_numbers(tensor) and (pair := real_pair(codecs, *values)):
                yield tensor, pair

    def causal_order(self) -> Sequence[ComparedTensor]:
        """The rows in the order that decides which difference is the first."""
        return self.rows

    def module_of(self, row: ComparedTensor) -> str | None:
        return module_of(self.model, row.op.id)

    def finish(self) -> None:  # noqa: B027 - most have nothing to conclude
        """Called once the rows hold every sample."""
