from itertools import combinations, pairwise

import fast_sugiyama
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opscope.engine.building.builder import ModelBuilder
from opscope.engine.format.reader import load_model
from opscope.engine.model import OpId
from opscope.inspector.graph.captions import constant_values
from opscope.inspector.graph.diagram import NodeRole
from opscope.inspector.graph.kinds import OpKind, kind_of
from opscope.inspector.graph.layouter import Layouter, lay_out
from opscope.inspector.graph.travel import Traveller
from support.corpus import corpus_path
from support.graphs import decoded_weights, wired


def edges(layout):
    return [layout.edge(at) for at in range(len(layout.edge_boxes))]


def assert_sound(layout):
    """Every op is drawn, in the frames of its modules and no others. No boxes overlap. Each link
    is an unbroken line from its source down to its reader, through no node, or else two stubs."""
    assert {op for node in layout.nodes for op in node.ops} == set(layout.graph.ops)
    for at, (node, box) in enumerate(zip(layout.nodes, layout.boxes, strict=True)):
        assert layout.nodes_in(box).tolist() == [at]
        if node.ops:
            way = layout.tree.way_to(node.ops[0].id)
            around = [layout.frames[frame] for frame in layout.frames_in(box)]
            assert around == (way[: way.index(node.group)] if node.group else way)
    onward = {}
    for at, (source, reader, tensor) in enumerate(edges(layout)):
        route = layout.route(at)
        assert source is None or route[0][1] == layout.boxes[source, 3]
        assert reader is None or route[-1][1] == layout.boxes[reader, 1]
        start, end = (
            np.round(point, 3).tobytes() if node is None else node
            for node, point in ((source, route[0]), (reader, route[-1]))
        )
        onward.setdefault((start, tensor), []).append(end)
        for (x1, y1), (x2, y2) in pairwise(route):
            assert y1 < y2
            assert not len(layout.nodes_in((min(x1, x2), y1 + 1, max(x1, x2), y2 - 1)))

    def reached(start, tensor):
        ends = onward.get((start, tensor), [])
        return [n for end in ends for n in ([end] if type(end) is int else reached(end, tensor))]

    for source, reader, tensor in layout.links:
        if reader not in reached(source, tensor):
            assert any(row.is_stub for row in layout.nodes[reader].rows)


@st.composite
def wirings(draw):
    """Mostly local and forward, so that there are nodes to cut at; sometimes anything at all."""
    count = draw(st.integers(0, 25))
    return [
        draw(st.lists(st.integers(max(0, at - 2), at), min_size=1, max_size=2)
             if draw(st.integers(0, 5)) else st.lists(st.integers(0, count), max_size=3))
        for at in range(count)
    ]  # fmt: skip


@settings(max_examples=150)
@given(wirings())
def test_any_wiring_is_drawn_soundly(wiring):
    assert_sound(lay_out(wired(wiring)))


@settings(max_examples=150, deadline=None)
@given(wirings(), st.data())
def test_any_modules_are_drawn_soundly_however_they_are_folded(wiring, data):
    scopes = st.lists(st.sampled_from(["a_1", "a_2", "a_3", "b"]), max_size=3)
    names = []
    for _ in wiring:  # neighbours mostly share a module
        is_same = names and data.draw(st.integers(0, 2))
        names.append(names[-1] if is_same else "/".join([*data.draw(scopes), "sum"]))
    layouter = Layouter(wired(wiring, names=names))
    for _ in range(2):
        unfolded = {g.path for g in layouter.tree.root.walk() if data.draw(st.integers(0, 3))}
        assert_sound(layouter.lay_out(unfolded))


@pytest.mark.parametrize(
    "name",
    [
        "models/movenet_single_pose_lightning_ptq",
        "models/torchaudio_conformer",
        "models/face_detection_full_range_sparse",
        "models/traffic_model",
        "../inputs/modern/hf_decoder",
        "cases/keras_gru_while",
    ],
)
def test_real_models_are_drawn_soundly(name):
    model = load_model(corpus_path(f"{name}.tflite"))
    for index in model.subgraphs:
        layouter = Layouter(model, index)
        assert_sound(layouter.lay_out(layouter.opening()))
        assert_sound(lay_out(model, index))


def test_a_tangle_is_drawn_soundly_without_the_slow_search(monkeypatch):
    asked, solve = [], fast_sugiyama.from_edges

    def watched(edges, **options):
        asked.append((len(edges), options["ranking_type"], options["transpose"]))
        return solve(edges, **options)

    monkeypatch.setattr(fast_sugiyama, "from_edges", watched)
    random = np.random.default_rng(0)
    wiring = [random.integers(max(0, at - 60), at + 1, 3 if at % 9 else 0) for at in range(300)]
    assert_sound(lay_out(wired(wiring)))
    assert max(asked)[1:] == ("up", False)


def test_an_empty_subgraph_has_no_nodes():
    layout = lay_out(ModelBuilder().build())
    assert layout.nodes == []
    assert len(layout.nodes_in(layout.bounds)) == len(layout.segments) == 0


def stub_labels(layout, op):
    return [row.label for row in layout.nodes[layout.home(OpId(0, op))].rows]


def test_cycles_and_self_loops_become_stubs():
    layout = lay_out(wired([[0, 2], [1], [2, 3]]))
    assert stub_labels(layout, 0) == ["from #1"]
    assert stub_labels(layout, 1) == ["to #0"]
    assert stub_labels(layout, 2) == ["from #2", "to #2"]


def test_a_very_long_link_becomes_a_stub_that_keys_still_follow():
    layout = lay_out(wired([*([at] for at in range(150)), [150, 1]]))
    assert stub_labels(layout, 150) == ["from #0"]
    traveller = Traveller(layout)
    assert layout.nodes[traveller.along(OpId(0, 0), down=True)].target == OpId(0, 1)
    assert layout.nodes[traveller.across(OpId(0, 1), right=True)].target == OpId(0, 150)


def test_hundreds_of_stubs_are_summed_up():
    layout = lay_out(wired([*([at] for at in range(300)), range(1, 301)]))
    assert stub_labels(layout, 300)[-2:] == ["from #6", "193 more"]


def test_a_chain_is_straight_and_repeated_blocks_look_alike():
    chain = lay_out(wired([[0], [1], [2]]))
    assert len(set(chain.boxes[:, 0])) == 1
    blocks = lay_out(wired([[0], [1], [0, 2], [3], [4], [3, 5]]))
    first, second = blocks.boxes[0:4], blocks.boxes[3:7]
    np.testing.assert_array_equal(first - first[0], second - second[0])


def test_edges_into_one_node_arrive_apart():
    layout = lay_out(wired([[0], [0], [0], [1, 2, 3]]))
    tips = [layout.route(at)[-1] for at, edge in enumerate(edges(layout)) if edge.reader == 4]
    assert len(tips) == 3
    assert all(abs(a[0] - b[0]) > 10 for a, b in combinations(tips, 2))


def test_decoders_of_constants_are_drawn_inside_their_reader():
    layout = lay_out(decoded_weights())
    assert [node.role for node in layout.nodes] == [NodeRole.INPUT, NodeRole.OP, NodeRole.OUTPUT]
    (row,) = layout.nodes[1].rows
    assert (row.label, [op.code for op in row.decoders]) == ("weights", ["DEQUANTIZE"])
    assert layout.home(OpId(0, 0)) == layout.home(row.stored) == layout.home(row.tensor) == 1


def test_a_decoder_that_no_op_reads_keeps_its_own_node():
    builder = ModelBuilder()
    result = builder.tensor("y", "float32", [1])
    builder.op("DEQUANTIZE", [builder.constant("w", "float16", [1])], [result])
    builder.output(result)
    assert [node.role for node in lay_out(builder.build()).nodes] == [NodeRole.OP, NodeRole.OUTPUT]


@pytest.mark.parametrize(
    ("type", "values", "text"),
    [
        ("int32", [1, -1], "[1, -1]"),
        ("int32", [[0, 0], [1, 2]], "[[0,0],[1,2]]"),
        ("float32", [0.5], "0.5"),
        ("float32", [0.5, 1], None),
        ("int32", list(range(20)), None),
        ("string", ["a"], None),
    ],
)
def test_short_constants_show_their_values(type, values, text):
    builder = ModelBuilder()
    id = builder.constant("c", type, values)
    assert constant_values(builder.build().tensor(id)) == text


def test_kinds():
    builder = ModelBuilder()
    for code in ("CONV_2D", "STABLEHLO_TRANSPOSE", "SQRT"):
        builder.op(code, [], [])
    builder.custom_op("CONV_2D", [], [])
    kinds = [kind_of(op) for op in builder.build().all_ops()]
    assert kinds == [OpKind.CONVOLUTION, OpKind.MOVEMENT, OpKind.ARITHMETIC, OpKind.CUSTOM]
