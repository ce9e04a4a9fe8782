from pathlib import Path

from swath.cli.compiled import CompiledDesign
from swath.cli.cuts import recommend, survey_cuts
from swath.cli.design import Design, Tile, load_design
from swath.detector.weights import LayerBits
from swath.hw.board import ZCU104
from swath.hw.plan import load_plan


def test_every_cut_is_listed_with_its_bottleneck_and_needs_no_weights(swath, design):
    mine = design(('weights = "aircraft-stem"', 'weights = "not trained yet"'))
    found = swath(
        "plan", "--design", mine, "--rate", 100, "--gpu-rate", 110, "--link-rate", 50, "--json"
    ).json
    assert found["fits"] and found["cycles_per_tile"] <= 2_500_000
    assert [layer["layer"] for layer in found["layers"]] == ["layer0", "layer1_conv", "layer1_se"]
    assert found["dsp"] == 3 + sum(layer["dsp"] for layer in found["layers"])

    cuts = found["cuts"]
    assert [cut["cut"] for cut in cuts] == list(range(22))
    assert [cuts[n]["link_bytes"] for n in (1, 3, 9, 21)] == [409_600, 204_800, 358_400, 358_400]
    assert (cuts[1]["gpu_tiles_per_s"], round(cuts[21]["gpu_percent"])) == (110, 78)
    assert [cuts[n]["bottleneck"] for n in (0, 21)] == ["link", "fabric"]
    assert cuts[0]["system_tiles_per_s"] == round(50e6 / 819_200, 1)
    assert found["recommended_cut"] == 1
    assert "data:image/jpeg" in Path(found["report"]).read_text()


def test_the_planned_design_names_a_core_that_can_build_it_and_moves_with_its_project(swath, monkeypatch):
    monkeypatch.setattr("swath.cli.cuts.last_legal_cut", lambda _: 5)
    Path("project").mkdir()
    deep = load_design("aircraft-full")
    deep = deep.with_network(deep.model, deep.layers[:6])
    deep.model_copy(update={"core": "hls4ml", "weights": Path("w")}).save(Path("project/deep.toml"))
    outcome = swath("plan", "--design", "project/deep.toml", "--out", "project/plans/deep")
    assert outcome.out.count('needs core = "rtl"') == 2  # for its own cut, and for the recommended one
    Path("project").rename("moved")
    planned = load_design("moved/plans/deep/design.toml")
    assert (planned.core, planned.weights.resolve()) == ("rtl", Path("moved/w").resolve())

    shipped = Path(swath("plan", "--json").json["design"]).read_text()
    assert 'weights = "aircraft-stem"' in shipped and 'core = "hls4ml"' in shipped


def yolov7_stem():
    layers = [LayerBits(weight_bits=4, output_bits=4)] * 4
    return Design(
        model="yolov7", classes=["a"], weights="w", tile=Tile(height=64, width=96), cut=3, layers=layers
    )


def test_the_recommendation_follows_the_slowest_part():
    design = yolov7_stem().model_copy(update={"tiles_per_s": 1000})
    assert [cut.layer for cut in survey_cuts(design, ZCU104, 1e6, None)] == [0, 1, 2, 3]
    assert recommend(survey_cuts(design, ZCU104, 1e6, None)).layer == 3
    assert recommend(survey_cuts(design, ZCU104, 1e12, 1)).layer == 3
    assert recommend(survey_cuts(design, ZCU104, 1e12, 1e9)).layer == 0


def test_what_does_not_fit_fails_with_the_layer_and_a_rate_that_would(swath):
    yolov7_stem().save(Path("d.toml"))
    outcome = swath("plan", "--design", "d.toml", "--board", "kv260", "--rate", 20_000, "--json")
    assert "DSP48E2" in outcome.error and " in layer" in outcome.error and "would fit" in outcome.error
    assert "A cut after layer 1 fits" in outcome.error
    assert outcome.json["fits"] is False
    assert [cut["bottleneck"] == "does not fit" for cut in outcome.json["cuts"]] == [False, False, True, True]
    assert not Path("plans/d/plan.toml").exists()


def test_an_edited_plan_is_built_from_and_never_written_over(swath, design, monkeypatch):
    monkeypatch.setattr("swath.cli.cuts.last_legal_cut", lambda _: 1)  # the other cuts take seconds
    mine = design(("height = 640, width = 640", "height = 64, width = 96"))
    first = swath("plan", "--design", mine, "--json").json
    plan = Path(first["plan"])
    assert CompiledDesign(first["design"]).id == CompiledDesign(mine).id
    assert "--rate must lie in" in swath("plan", "--rate", "1e-310").error

    plan.write_text(edited := plan.read_text().replace("lanes = 3, filters = 2", "lanes = 3, filters = 1"))
    slower = swath("plan", "--design", first["design"], "--json").json
    assert (slower["dsp"], slower["cycles_per_tile"]) == (first["dsp"] - 27, 2 * 64 * 96)
    built = Path(swath("build", "--design", first["design"], "--json").json["out"])
    assert ".FILTERS(1)" in (built / "rtl/swath_core.sv").read_text()
    assert load_plan(built / "bundles/rtl/plan.toml") == load_plan(plan)
    Path("run").mkdir()
    load_design(first["design"]).save(Path("run/design.toml"))
    assert load_design("run/design.toml").plan == Path("run/plan.toml").absolute()
    assert Path("run/plan.toml").read_text() == edited
    assert "layer0 takes 12,288 cycles" in swath("plan", "--design", first["design"], "--rate", 30_000).error

    assert swath("plan", "--design", mine, "--json").json["plan"].endswith("plan-2.toml")
    assert plan.read_text() == edited
