"""What the model takes, gives and keeps, and what it is made of."""

from collections.abc import Iterator
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTabWidget

from opscope.engine.model import Op, Tensor
from opscope.inspector.debugger.costs import CostPart, Costs
from opscope.inspector.graph.diagram import Spot
from opscope.inspector.graph.overview import describe_quantization
from opscope.inspector.modules import Group, module_of
from opscope.inspector.text.columns import Column, number_column
from opscope.inspector.text.numbers import format_number
from opscope.inspector.text.units import format_bytes, format_count
from opscope.ui.core.context import WindowContext
from opscope.ui.widgets.rows import RowsView

from .facts import Facts


class PortRow(NamedTuple):
    side: str
    name: str  # the signature's alias, if there is one
    tensor: Tensor
    role: str | None = None


def _range(port: PortRow) -> str | None:
    tensor = port.tensor
    if not (tensor.is_quantized and tensor.quantization):
        return None
    low, high = (format_number(end, 3) for end in tensor.quantization.real_range(tensor.type))
    return f"{low} to {high}"


_PORTS = (
    Column("", lambda port: port.side, width=60, colour=lambda _: "muted"),
    Column("Name", lambda port: port.name, tooltip=lambda port: port.tensor.label),
    Column("Holds", lambda port: port.tensor.summary, width=160),
    Column(
        "Range", _range, width=104, help="The real values that a quantized tensor can hold",
        tooltip=lambda port: describe_quantization(port.tensor) or "",
    ),
    Column("Role", lambda port: port.role, width=104),
)  # fmt: skip
_METADATA = (
    Column("Key", lambda entry: entry[0], width=190, colour=lambda _: "muted"),
    Column("Value", lambda entry: entry[1]),
)
_OP_TYPES = (
    Column("Op", lambda op_type: op_type.name),
    number_column("Count", lambda op_type: op_type.count, "{:,}".format, width=80),
    number_column("Version", lambda op_type: ", ".join(map(str, op_type.versions)), width=80),
)
_TENSOR_TYPES = (
    Column("Type", lambda count: count.type),
    number_column("Activations", lambda count: count.activations, "{:,}".format, width=96),
    number_column("Constants", lambda count: count.constants, "{:,}".format, width=96),
    number_column("Their size", lambda count: count.constant_bytes, format_bytes, width=96),
)


class Interface(QTabWidget):
    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self.ports = RowsView(_PORTS, leads_to_debug=True)
        self.ports.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.metadata = RowsView(_METADATA, hint="The file has no metadata.")
        self.addTab(self.ports, "Inputs, outputs and state")
        self.addTab(self.metadata, "Metadata")
        self.ports.chosen.connect(lambda port: context.reveal(port.tensor.id))
        self.ports.opened.connect(lambda port: context.debug(port.tensor.id))

    def show_facts(self, facts: Facts) -> None:
        summary = facts.overview
        rows = [
            PortRow(side, port.alias or port.tensor.name, port.tensor, port.role)
            for side, ports in (("Input", summary.inputs), ("Output", summary.outputs))
            for port in ports
        ]
        rows += [PortRow("State", variable.name, variable.tensor) for variable in summary.variables]
        self.ports.set_rows(rows)
        for section, column in enumerate(_PORTS):
            self.ports.setColumnHidden(section, not any(map(column.value, rows)))
        self.setTabToolTip(0, summary.state_summary)
        self.metadata.set_rows(list(_metadata(facts)))


def _metadata(facts: Facts) -> Iterator[tuple[str, str]]:
    model, version = facts.model, facts.overview.min_runtime_version
    if model.description:
        yield "Description", model.description
    for signature in model.signatures:
        yield "Signature", f"{signature.key}, in subgraph {signature.subgraph}"
    for name, content in model.metadata:
        is_version = name == "min_runtime_version"
        yield name, version if is_version and version else format_bytes(len(content))


class Makeup(QTabWidget):
    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self._facts: Facts | None = None
        columns = (
            Column("Module or op", self._title),
            number_column(
                "MACs", lambda part: part.macs or None, format_count, width=116,
                share=lambda part: part.macs / (self._costs.macs or 1),
            ),
            number_column(
                "Weights", lambda part: part.weight_bytes or None, format_bytes, width=116,
                help="A constant that several share counts in each",
                share=lambda part: part.weight_bytes / (self._costs.weight_bytes or 1),
            ),
        )  # fmt: skip
        self.parts = RowsView(columns, leads_to_debug=True)
        self.parts.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.op_types, self.tensor_types = RowsView(_OP_TYPES), RowsView(_TENSOR_TYPES)
        self.addTab(self.parts, "Cost")
        self.addTab(self.op_types, "Op types")
        self.addTab(self.tensor_types, "Tensor types")
        self.parts.chosen.connect(lambda part: context.reveal(_spot(part)))
        self.parts.opened.connect(lambda part: context.debug(_spot(part)))

    def show_facts(self, facts: Facts) -> None:
        self._facts = facts
        self.parts.set_rows(facts.costs.parts)
        self.op_types.set_rows(facts.overview.op_types)
        self.tensor_types.set_rows(facts.costs.types)

    @property
    def _costs(self) -> Costs:
        assert self._facts
        return self._facts.costs

    def _title(self, part: CostPart) -> str:
        assert self._facts
        if isinstance(op := part.member, Op):
            return f"#{op.id.index} {op.title}  {module_of(self._facts.model, op.id) or ''}"
        return op.path or op.title


def _spot(part: CostPart) -> Spot:
    return part.member if isinstance(part.member, Group) else part.member.id
