"""The targets of Arm's Ethos-U family, through its compiler, Vela."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

from opscope.engine.errors import ModelError
from opscope.engine.format.reader import parse_model
from opscope.engine.format.writer import serialize_model
from opscope.engine.limits import Limits
from opscope.engine.model import Model, Op
from opscope.engine.native.advice import QUANTIZE, with_advice
from opscope.engine.native.micro import MICRO
from opscope.engine.native.micro_verdict import refused_ops
from opscope.engine.native.process import VELA, ToolError
from opscope.engine.remedy import Message
from opscope.engine.rewrite import Patch, patched
from opscope.engine.words import abridged, plural
from opscope.inspector.running.progress import Progress

from .report import OpPlacement, Placed, TargetReport, failed_report
from .xnnpack import LITERT_OPS

NAMES = (
    *(f"ethos-u55-{macs}" for macs in (32, 64, 128, 256)),
    *(f"ethos-u65-{macs}" for macs in (256, 512)),
    *(f"ethos-u85-{macs}" for macs in (128, 256, 512, 1024, 2048)),
)
_MICRO_ONLY = "ethos-u55"  # Only a Cortex-M drives this family. LiteRT can drive the others too.
_COMPILED = "ethos-u"
_KEY = re.compile(r"s\d+_t\d+")
_WARNING = re.compile(
    r"^Warning[^\n]*ofm: '(s\d+_t\d+)[^\n]*\nReason: (.*?)(?:\n\n|\Z)", re.M | re.S
)


def sizes_of(target: str) -> list[str]:
    """The targets of its family; none if it is not an Ethos-U."""
    family = target.rpartition("-")[0]
    return [name for name in NAMES if name.rpartition("-")[0] == family]


def check_ethos(name: str, model: Model, progress: Progress, limits: Limits) -> TargetReport:
    if any(op.name == _COMPILED for op in model.all_ops()):
        raise ModelError(
            f"Vela has compiled {model.name} already; give the model from before that."
        )
    # Vela reports by tensor name, and names may repeat or be missing.
    keyed = [replace(tensor, name=tensor.id.key) for tensor in model.all_tensors()]
    content = serialize_model(patched(model, Patch(tensors=keyed)))
    try:
        result, log = VELA.call("compile_model", content, name, progress=progress)
    except ToolError as error:
        said = [line for line in error.log.splitlines() if line.startswith("Error")]
        return failed_report(model, name, _named(" ".join([f"{error}.", *said[:1]])))
    writers = {id.key: op for op in model.all_ops() for id in op.outputs}
    warnings = {writers.get(key): reason for key, reason in _WARNING.findall(log)}
    on_cpu = _left_to_cpu(model, parse_model(result["model"]), writers)
    refused = refused_ops(model, on_cpu, progress, limits) if MICRO.is_installed else {}
    needs_litert = {op for op in refused if op.name in LITERT_OPS and _MICRO_ONLY not in name}
    cycles = _cycles(result["layers"], writers)
    placements = {op: OpPlacement(op, cycles=cycles[op]) for op in model.all_ops()}
    for op in on_cpu:
        reason = _reason(model, op, warnings.get(op, ""), refused.get(op, ""))
        placements[op] = OpPlacement(op, Placed.CPU, reason)
    (summary,) = result["summary"]
    notes = [
        f"The figures are Vela's estimates for {summary['system_config']} with "
        f"{summary['memory_mode']} at {float(summary['core_clock']) / 1e6:g} MHz. "
        "They leave out the time of the ops on the CPU."
    ]
    if summary["weights_storage_area"] == "DRAM":
        notes.append("The weights lie in DRAM here, so they count as RAM.")
    if needs_litert:
        notes.append(
            f"TFLite Micro refuses {plural(len(needs_litert), 'op')} of those on the CPU, so the "
            "model needs LiteRT beside the NPU, and does not run on a microcontroller."
        )
    elif on_cpu and not MICRO.is_installed:
        notes.append("Whether TFLite Micro runs the ops on the CPU is not checked without it.")
    return TargetReport(
        model,
        name,
        tuple(placements.values()),
        _no_runtime([op for op in refused if op not in needs_litert]),
        ram_bytes=_bytes(summary, "sram", "dram") or None,
        flash_bytes=_bytes(summary, "on_chip_flash", "off_chip_flash") or None,
        cycles=round(float(summary["cycles_total"])) or None,
        seconds=float(summary["inference_time"]) or None,
        notes=tuple(notes),
    )


def _no_runtime(ops: list[Op]) -> str:
    labels = abridged([op.label for op in ops], 5)
    return f"No runtime beside this NPU can run {labels} on the CPU." if ops else ""


def _left_to_cpu(model: Model, compiled: Model, writers: Mapping[str, Op]) -> list[Op]:
    """The ops that are still in the compiled model. One without outputs never leaves the CPU."""
    kept = (op for op in compiled.all_ops() if op.name != _COMPILED)
    names = (_KEY.match(compiled.tensor(id).name) for op in kept for id in op.outputs)
    found = {writers.get(name[0]) for name in names if name}
    return [op for op in model.all_ops() if op in found or not op.outputs]


def _cycles(layers: Iterable[Mapping[str, str]], writers: Mapping[str, Op]) -> Counter[Op]:
    """Vela splits some ops into layers. One that names no op of ours belongs to the next."""
    cycles, waiting, op = Counter[Op](), 0, None
    for layer in layers:
        if layer["Target"] != "NPU":
            continue
        waiting += round(float(layer["Op Cycles"]))
        if (key := _KEY.search(layer["Name"])) and key[0] in writers:
            cycles[op := writers[key[0]]] += waiting
            waiting = 0
    if op:
        cycles[op] += waiting
    return cycles


def _bytes(summary: Mapping[str, str], *memories: str) -> int:
    return round(sum(float(summary[f"{memory}_memory_used"]) for memory in memories) * 1024)


def _reason(model: Model, op: Op, warning: str, refusal: str) -> Message:
    if "Unsupported opType" in warning:
        reason = f"The NPU has no {op.name}."
    elif warning:
        reason = f"Vela: {'. '.join(line.strip(' .') for line in warning.splitlines())}."
    else:
        reason = "Vela leaves it to the CPU, and gives no reason."
    ends = [model.tensor(id).type for id in (*op.present_inputs[:1], *op.outputs)]
    advice = refusal
    if set(ends) == {"float32"} and "Float32" in warning:
        advice = Message(f"Quantize it. {refusal}".strip(), QUANTIZE)
    elif not refusal and "Unsupported opType" in warning:
        advice = "Replace it in the source model."
    return with_advice(model, op, _named(reason), advice)


def _named(text: str) -> str:
    return re.sub(r"(?:tensor )?s\d+_t(\d+)", r"tensor \1", text)
