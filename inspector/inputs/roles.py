"""What each output of a model means: a classifier's scores, a detector's boxes, state and so on."""

import re
from contextlib import suppress
from enum import StrEnum
from weakref import WeakKeyDictionary

from opscope.engine.errors import ModelError
from opscope.engine.format.metadata import labelled_outputs
from opscope.engine.model import Model, Op, Shape, Subgraph, Tensor, TensorId


class Role(StrEnum):
    CLASS_SCORES = "class scores"
    TOKEN_SCORES = "token scores"
    BOXES = "boxes"
    CLASSES = "classes"  # one class number for each detection, pixel or sample
    SCORES = "scores"  # one confidence for each detection
    COUNT = "count"
    KEYPOINTS = "keypoints"
    KEYPOINT_SCORES = "keypoint scores"
    EMBEDDING = "embedding"
    STATE = "state"  # the caller feeds it back into an input


# The roles of an op's outputs, in the op's own order. Converters shuffle the model's outputs.
_ROLES_BY_OP = {
    "TFLite_Detection_PostProcess": (Role.BOXES, Role.CLASSES, Role.SCORES, Role.COUNT),
    "PosenetDecoderOp": (Role.KEYPOINTS, Role.KEYPOINT_SCORES, Role.SCORES, Role.COUNT),
    "ARG_MAX": (Role.CLASSES,),
    "L2_NORMALIZATION": (Role.EMBEDDING,),
}
_KEEPS_MEANING = frozenset({"CAST", "DEQUANTIZE", "EXPAND_DIMS", "QUANTIZE", "RESHAPE", "SQUEEZE"})
_GIVES_PROBABILITIES = frozenset({"LOG_SOFTMAX", "SOFTMAX"})
_MAY_GIVE_LOGITS = frozenset({
    "BATCH_MATMUL", "CONV_2D", "FULLY_CONNECTED", "LOGISTIC", "edgetpu-custom-op", "ethos-u",
})  # fmt: skip
_LONGEST_CHAIN = 8
_DIRECTION = re.compile(
    r"(?<![a-z])((in|out)(puts?)?|init(ial)?|prev(ious)?|next|new|past|present)(?![a-z])"
)
_known_roles: WeakKeyDictionary[Model, dict[int, dict[TensorId, Role]]] = WeakKeyDictionary()


def output_roles(model: Model, subgraph: int = 0) -> dict[TensorId, Role]:
    """An output is left out unless the graph, its names or the metadata show what it means."""
    known = _known_roles.setdefault(model, {})  # A dataset's run asks for every sample.
    if subgraph not in known:
        known[subgraph] = _find_roles(model, subgraph)
    return dict(known[subgraph])


def _find_roles(model: Model, subgraph: int) -> dict[TensorId, Role]:
    graph, state = model.subgraphs[subgraph], state_pairs(model, subgraph)
    roles, labelled = dict.fromkeys(state, Role.STATE), _labelled(model, subgraph)
    results = [graph.tensors[id] for id in graph.outputs if id not in state]
    names = aliases(model, subgraph)
    for tensor in results:
        op, position = computing_op(graph, tensor.id)
        by_op = _ROLES_BY_OP.get(op.name, ()) if op else ()
        if position < len(by_op):
            roles[tensor.id] = by_op[position]
        elif state and names.get(tensor.id) == "logits":
            roles[tensor.id] = Role.TOKEN_SCORES
        elif _may_hold_classes(tensor) and (
            tensor.id in labelled
            or (op and op.code in _GIVES_PROBABILITIES)
            or (op and len(results) == 1 and _gives_logits(graph, op, tensor))
        ):
            roles[tensor.id] = Role.CLASS_SCORES
    return roles


def class_outputs(model: Model, subgraph: int = 0, *, assume: bool = False) -> list[Tensor]:
    """The outputs that have one score for each class. Labels belong to the first.

    `assume` is for when labels or true classes were given, which says that the model classifies:
    then any vector with no other role counts too.
    """
    graph, roles = model.subgraphs[subgraph], output_roles(model, subgraph)
    vectors = [t for t in map(model.tensor, graph.outputs) if _may_hold_classes(t)]
    found = [t for t in vectors if roles.get(t.id) in (Role.CLASS_SCORES, Role.TOKEN_SCORES)]
    labelled = _labelled(model, subgraph)
    if assume and not labelled:
        found += [tensor for tensor in vectors if tensor.id not in roles]
    # The labels that are read from the metadata are those of the first output that has any.
    return [tensor for tensor in found if tensor.id in labelled[:1]] or found


def class_output(model: Model, subgraph: int = 0, *, assume: bool = False) -> Tensor | None:
    """The output that accuracy and labels refer to. None for a model that is no classifier."""
    return next(iter(class_outputs(model, subgraph, assume=assume)), None)


def is_class_vector(shape: Shape) -> bool:
    return sum(size != 1 for size in shape) == 1 and 0 not in shape


def aliases(model: Model, subgraph: int) -> dict[TensorId, str]:
    """The names that the subgraph's signature gives to its inputs and outputs."""
    return {
        id: alias
        for signature in reversed(model.signatures)
        if signature.subgraph == subgraph
        for alias, id in (*signature.inputs.items(), *signature.outputs.items())
    }


def state_pairs(model: Model, subgraph: int = 0) -> dict[TensorId, TensorId]:
    """For each output that is meant to be fed back, the input that takes it.

    The two have one type and shape, and one name apart from words such as "in" and "out".
    """
    graph, names = model.subgraphs[subgraph], aliases(model, subgraph)

    def key(id: TensorId) -> tuple[str, object, Shape]:
        tensor = graph.tensors[id]
        words = re.findall(r"[a-z\d]+", _DIRECTION.sub("", names.get(id, tensor.name).lower()))
        return " ".join(words), tensor.type, tensor.shape

    # Names such as input_1 and output_1 say nothing, and a model's only input is never state.
    inputs = {key(id): id for id in graph.inputs if re.search("[a-z]", key(id)[0])}
    pairs = {id: inputs[key(id)] for id in graph.outputs if key(id) in inputs}
    return pairs if len(set(pairs.values())) < len(graph.inputs) else {}


def _labelled(model: Model, subgraph: int) -> list[TensorId]:
    outputs = model.subgraphs[subgraph].outputs
    with suppress(ModelError):  # damaged metadata costs the labels, not the run
        return [outputs[at] for at in labelled_outputs(model, subgraph) if at < len(outputs)]
    return []


def has_labels(model: Model, id: TensorId) -> bool:
    """Whether the metadata names the classes of this output."""
    return id in _labelled(model, id.subgraph)


def _may_hold_classes(tensor: Tensor) -> bool:
    """False for the scores of anchors, a batch of single values, or a sequence of any length."""
    is_sequence = -1 in tensor.dynamic_shape[1:-1]
    return is_class_vector(tensor.shape) and tensor.shape[-1] > 1 and not is_sequence


def computing_op(graph: Subgraph, id: TensorId) -> tuple[Op | None, int]:
    """The op that computed these values, and which of its outputs they are."""
    op = graph.producers.get(id)
    for _ in range(_LONGEST_CHAIN):
        if not (op and op.code in _KEEPS_MEANING and op.present_inputs):
            break
        id = op.present_inputs[0]
        op = graph.producers.get(id)
    return op, op.outputs.index(id) if op else 0


def _gives_logits(graph: Subgraph, op: Op, output: Tensor) -> bool:
    """An output in the shape of an input is a reconstruction or a mask."""
    if any(graph.tensors[id].shape == output.shape for id in graph.inputs):
        return False
    computed = [id for id in op.present_inputs if id not in graph.static_tensors]
    if op.code in ("ADD", "MUL") and len(computed) == 1:  # a bias or a temperature
        op = computing_op(graph, computed[0])[0] or op
    return op.name in _MAY_GIVE_LOGITS
