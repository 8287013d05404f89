"""How close to the float model a quantized one must be."""

from dataclasses import dataclass
from math import isfinite
from typing import NamedTuple

from opscope.engine.errors import InputError
from opscope.inspector.measures.estimates import Estimate
from opscope.inspector.measures.task_agreement import Cosine
from opscope.inspector.text.units import decibels

from .fidelity import Fidelity

# Sound int8 models reach these. Where results can be decoded, the raw values matter less.
_USUAL_SNR_DB, _USUAL_AGREEMENT = 16.0, 0.9
_DECODED_SNR_DB, _DECODED_AGREEMENT = 10.0, 0.8


class Demand(NamedTuple):
    """One figure, and the least that it may be."""

    figure: Estimate
    least: float
    is_flawless: bool = False  # no model could do better on these samples


@dataclass(frozen=True)
class Goal:
    """Shares run from 0 to 1. Whatever is given must all hold."""

    min_snr_db: float | None = None  # of every output, and every part of a joined one
    min_agreement: float | None = None
    max_accuracy_drop: float | None = None

    def __post_init__(self) -> None:
        shares = {"agreement": self.min_agreement, "drop in accuracy": self.max_accuracy_drop}
        for name, share in shares.items():
            if share is not None and not 0 <= share <= 1:
                raise InputError(f"The goal's {name} is a share from 0 to 1, not {share}.")
        if self.min_snr_db is not None and not isfinite(self.min_snr_db):
            raise InputError(f"The goal's signal to noise must be finite, not {self.min_snr_db}.")

    @classmethod
    def usual(cls, fidelity: Fidelity) -> "Goal":
        """For a model of this kind. It needs no labels."""
        if fidelity.task not in ("", Cosine.name):
            return cls(_DECODED_SNR_DB, _DECODED_AGREEMENT)
        return cls(_USUAL_SNR_DB, _USUAL_AGREEMENT if fidelity.agreement else None)

    def __bool__(self) -> bool:
        return self != Goal()

    def __str__(self) -> str:
        parts = []
        if self.min_agreement is not None:
            parts.append(f"agreement of at least {100 * self.min_agreement:g}%")
        if self.max_accuracy_drop is not None:
            parts.append(f"a drop in accuracy of at most {100 * self.max_accuracy_drop:g}%")
        if self.min_snr_db is not None:
            parts.append(f"signal to noise of at least {decibels(self.min_snr_db)}")
        return " and ".join(parts)

    def is_met(self, fidelity: Fidelity) -> bool:
        return all(figure.value >= least for figure, least, _ in self._demands(fidelity))

    def is_lost(self, before: Fidelity, after: Fidelity) -> bool:
        return self.is_met(before) and not self.is_met(after)

    def is_safely_met(self, fidelity: Fidelity) -> bool:
        """By a margin of one standard error, so that other samples are likely to meet it too."""
        return all(
            is_flawless or (figure.value + figure.low) / 2 >= least
            for figure, least, is_flawless in self._demands(fidelity)
        )

    def is_in_doubt(self, fidelity: Fidelity) -> bool:
        """Whether the intervals leave room for the other verdict."""
        demands = self._demands(fidelity)
        if self.is_met(fidelity):
            return any(figure.low < least for figure, least, _ in demands)
        return all(figure.high >= least for figure, least, _ in demands)

    def obstacle(self, fidelity: Fidelity) -> str:
        """A sentence, if these figures cannot show whether the goal is met."""
        if self.min_agreement is not None and not fidelity.agreement:
            return (
                "A goal for agreement needs classes, boxes, masks, keypoints or embeddings, and "
                "the model gives none on these samples."
            )
        if self.max_accuracy_drop is not None and not fidelity.accuracy_drop:
            return "A goal for accuracy needs a classifier, and samples with their true classes."
        if not fidelity.snr_db and not fidelity.agreement:
            return "The float model gives only zeros on these samples, so nothing can be measured."
        return ""

    def _demands(self, fidelity: Fidelity) -> list[Demand]:
        demands = []
        if self.min_snr_db is not None:
            demands += [Demand(snr, self.min_snr_db) for snr in fidelity.snr_db.values()]
        if self.min_agreement is not None and (agreement := fidelity.agreement):
            demands.append(Demand(agreement, self.min_agreement, agreement.value == 1))
        if self.max_accuracy_drop is not None and (drop := fidelity.accuracy_drop):
            gain = Estimate(-drop.value, -drop.high, -drop.low)
            demands.append(Demand(gain, -self.max_accuracy_drop, drop.value <= 0))
        return demands
