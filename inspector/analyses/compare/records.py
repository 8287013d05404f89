"""A comparison as JSON and as CSV."""

import json
import os
from collections.abc import Callable
from dataclasses import asdict
from math import isfinite
from typing import Any, TypeAlias

from opscope.engine.files import replace_atomically
from opscope.inspector.measures.differences import Differences, DifferingElement, Verdict
from opscope.inspector.measures.error_sums import ErrorSums
from opscope.inspector.running.places import op_record
from opscope.inspector.text.columns import record_columns
from opscope.inspector.text.spreadsheet import write_table

from .causes import CAUSES
from .comparison import Comparison
from .rows import UNEVEN_CHANNELS, ComparedTensor
from .setup import Unpaired
from .wording import headline

Record: TypeAlias = dict[str, Any]
_VERSION = 1


def comparison_record(comparison: Comparison) -> Record:
    """Strict JSON: a number that is not finite is None."""
    setup = comparison.setup
    ops = {row: _row_record(comparison, row) for row in comparison.rows}
    return {
        "version": _VERSION,
        "kind": setup.kind,
        "model": setup.model.name,
        "reference": setup.reference_name,
        "subject": setup.subject_name,
        "samples": comparison.sample_count,
        "suspects": [ops[row] for row in comparison.suspects],
        "ops": list(ops.values()),
        "unpaired": list(map(_unpaired_record, setup.unpaired)),
        "outputs": [
            {"name": tensor.name, "snr_db": _finite(sums.snr_db), "rmse": _finite(sums.rmse)}
            for tensor, sums in comparison.outputs.items()
        ],
        "predictions": asdict(comparison.predictions) if comparison.predictions.count else None,
        "task": comparison.agreement.task and comparison.agreement.task.record(),
        "verdicts": {str(verdict): count for verdict, count in comparison.verdicts.items()} or None,
        "first_difference": _first(comparison, lambda found: found.first),
        "first_beyond_rounding": _first(comparison, lambda found: found.first_beyond_rounding),
        "notes": [*comparison.notes, *map(str, comparison.skipped)],
        "headline": headline(comparison)[0],
        "complete": not comparison.obstacles,
    }


def save_json(comparison: Comparison, path: str | os.PathLike[str]) -> None:
    with replace_atomically(path) as file:
        file.write(json.dumps(comparison_record(comparison), indent=1, allow_nan=False).encode())


def save_csv(comparison: Comparison, path: str | os.PathLike[str]) -> None:
    """A line for each row, in execution order, with its rank among the suspects."""
    ranks = {row: rank for rank, row in enumerate(comparison.suspects, 1)}
    lines = [{"rank": ranks.get(row), **_row_record(comparison, row)} for row in comparison.rows]
    write_table(path, record_columns(lines), lines)


def _row_record(comparison: Comparison, row: ComparedTensor) -> Record:
    record = {
        **op_record(row.op.id),
        "type": row.name,
        "tensor": row.tensor.index,
        "tensor_name": comparison.setup.model.tensor(row.tensor).name,
        **_sums("local", row, row.local),
        **_sums("cumulative", row, row.cumulative),
    }
    if row.causes:
        record |= {
            "other_op": row.other_op.id.index if row.other_op else None,
            "cause": row.cause,
            **{f"{cause}_share": row.shares.get(cause) for cause in CAUSES},
            "clipped_values": row.causes.clipped,
        }
    if row.differences and row.cumulative_differences:
        local, cumulative = row.differences, row.cumulative_differences
        record |= {
            "verdict": str(row.verdict),
            "differing_values": local.count if row.is_checked else None,
            "local_largest": _finite(local.largest) if row.is_checked else None,
            "cumulative_largest": _finite(cumulative.largest) if row.cumulative.count else None,
            "scale": row.codec.scale,
        }
    unchecked = f"Not checked: {row.unchecked}." if row.unchecked else ""
    worst = row.worst_sample
    return record | {
        "values": row.local.count,
        "worst_sample": None if worst is None else comparison.dataset.names[worst],
        "note": f"{unchecked} {row.remark}".strip() or None,
        "module": comparison.setup.module_of(row),
        **({"uneven_channels_share": row.shares.get(UNEVEN_CHANNELS)} if row.causes else {}),
    }


def _unpaired_record(entry: Unpaired) -> Record:
    place = op_record(entry.op.id if entry.op else None)
    type = entry.op.name if entry.op else None
    return {"model": entry.model_name, **place, "type": type, "module": entry.module}


def _sums(prefix: str, row: ComparedTensor, sums: ErrorSums) -> Record:
    return {
        f"{prefix}_snr_db": _finite(sums.snr_db),
        f"{prefix}_cosine": _finite(sums.cosine),
        f"{prefix}_rmse": _finite(sums.rmse),
        f"{prefix}_rmse_over_scale": _finite(row.in_steps(sums)),
    }


def _first(
    comparison: Comparison, which: Callable[[Differences], DifferingElement | None]
) -> Record | None:
    for row in comparison.setup.causal_order():
        if comparison.setup.kind == "source":  # No two runtimes round alike, so that never counts.
            element = row.element if row.verdict is Verdict.DIFFERENT else None
        else:
            element = which(row.differences) if row.differences else None
        if element:
            return {
                **op_record(row.op.id),
                "module": comparison.setup.module_of(row),
                "tensor": row.tensor.index,
                "sample": element.sample,
                "index": list(element.at),
                "reference": _finite(element.reference),
                "subject": _finite(element.subject),
            }
    return None


def _finite(number: float | None) -> float | None:
    return number if isinstance(number, int | float) and isfinite(number) else None
