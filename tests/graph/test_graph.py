import json
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import save_file

from swath.graph.errors import SwathError
from swath.graph.storage import design_id, load_graph, save_graph
from tests.chains import CHAINS, execute, make_chain, named_chain, with_wrong_weight


def with_first(graph, **changes):
    return replace(graph, nodes=(replace(graph.nodes[0], **changes), *graph.nodes[1:]))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"name": 'x"; $finish'}, "not a new name"),
        ({"sources": ("layer9",)}, "no earlier node makes"),
        ({"stride": 3}, "layer0: the kernel must be"),
        ({"weight_bits": 4}, "layer0: weights must lie in -7 to 7"),
        ({"weights": np.full((16, 3, 3, 3), -128)}, "must lie in -127 to 127"),
        ({"weights": np.zeros((16, 3, 3, 4), int)}, r"must have shape \(16, 3, 3, 3\)"),
        ({"pad_code": 256}, "the padding must lie in 0 to 255"),
    ],
)
def test_a_bad_node_is_refused_by_name(changes, message):
    with pytest.raises(SwathError, match=message):
        with_first(named_chain("stem").graph, **changes)


def test_a_fork_is_a_graph_but_not_a_chain():
    graph = named_chain("stem").graph
    forked = replace(graph, nodes=(*graph.nodes, replace(graph.nodes[1], name="branch")))
    assert forked.streams()["branch"] == graph.streams()["layer1_conv"]
    with pytest.raises(SwathError, match="branch does not follow layer1_se"):
        forked.chain()


@pytest.mark.parametrize("name", CHAINS)
def test_a_saved_graph_computes_the_same(name, tmp_path):
    chain = named_chain(name)
    save_graph(chain.graph, tmp_path / "graph")
    loaded, frame = load_graph(tmp_path / "graph"), chain.tiles[0]
    for node, _, output in loaded.chain():
        frame = execute(node, frame, output.bits)
    assert np.array_equal(frame, chain.expected[node.name][0])
    assert loaded.outputs == chain.graph.outputs
    assert design_id(loaded, {}) == design_id(chain.graph, {})


def test_other_files_are_refused(tmp_path):
    (tmp_path / "text").write_text("not a graph")
    save_file({}, tmp_path / "newer", {"swath_graph": json.dumps({"version": 2})})
    with pytest.raises(SwathError, match="damaged, or is not a graph"):
        load_graph(tmp_path / "text")
    with pytest.raises(SwathError, match="graph format 2"):
        load_graph(tmp_path / "newer")


def test_each_half_of_the_id_follows_its_own_inputs():
    graph = named_chain("stem").graph

    def changed(other, hardware=None):
        halves = zip(design_id(graph, None).split("-"), design_id(other, hardware).split("-"), strict=True)
        return [a != b for a, b in halves]

    assert changed(with_wrong_weight(graph, 1)) == [False, True]
    assert changed(with_first(graph, pad_code=9)) == [False, True]
    assert changed(make_chain(*CHAINS["stem"], seed=1).graph) == [False, True]
    assert changed(replace(graph, input=replace(graph.input, width=24))) == [True, False]
    assert changed(graph, {"lanes": 2}) == [True, False]
