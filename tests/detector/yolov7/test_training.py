"""YOLOv7's anchors, assignment and loss."""

import math

import numpy as np
import pytest
import torch

from swath.detector.assign import Targets
from swath.detector.boxes import iou
from swath.detector.yolov7.anchors import fit_anchors
from swath.detector.yolov7.assign import assign_anchors, candidates
from swath.detector.yolov7.head import IDetect
from swath.detector.yolov7.loss import anchor_loss


def targets(*boxes, images=None, classes=None):
    numbers = (torch.tensor(given or [0] * len(boxes), dtype=torch.long) for given in (images, classes))
    return Targets(*numbers, torch.tensor(boxes).float().reshape(-1, 4))


@pytest.fixture
def head():
    torch.manual_seed(0)
    return IDetect([8, 8, 8], 2)


@pytest.fixture
def maps():
    generator = torch.Generator().manual_seed(0)
    return [torch.randn(2, 8, 64 // stride, 96 // stride, generator=generator) for stride in (8, 16, 32)]


@pytest.fixture
def flat(head, maps):
    """Every logit is 0, so every box is its anchor."""
    for layer in head.predict:
        layer.gain.data.zero_()
    return head(maps)


def test_anchors_find_nine_clusters_and_go_from_small_to_large():
    true = np.array([[4 * 1.7**n * (1 + n % 2 / 2), 4 * 1.7**n] for n in range(9)])
    rng = np.random.default_rng(0)
    sizes = rng.permutation(true.repeat(50, axis=0) * rng.uniform(0.95, 1.05, (450, 2)))
    np.testing.assert_allclose(fit_anchors(sizes).flatten(0, 1), true, rtol=0.03)
    assert (fit_anchors(np.array([[3.0, 5.0]])) == torch.tensor([3, 5])).all()


def test_a_box_is_decoded_from_its_own_place_and_anchor(head, flat):
    # Stride 16, row 1, column 2, the third anchor: 80 px.
    assert flat.boxes[0, 3 * (8 * 12 + 1 * 6 + 2) + 2].tolist() == [0, -16, 80, 64]
    assert "anchors" in head.state_dict()


def test_the_score_is_objectness_times_class(head, maps):
    for layer in head.predict:
        layer.gain.data.uniform_(-10, 10)
    found = head(maps)
    product = found.object_logits.sigmoid()[..., None] * found.conditional_logits.sigmoid()
    torch.testing.assert_close(found.class_logits.sigmoid(), product)


def test_candidates_are_fitting_anchors_at_the_three_nearest_places(flat):
    (offered,) = candidates(flat, torch.tensor([[14.0, 25, 22, 33]]))  # 8 px, centred on 18, 29
    found = {
        (*centre, side)
        for centre, side in zip(
            flat.centres[offered].tolist(), flat.anchors[offered, 0].tolist(), strict=True
        )
    }
    assert found == {(*centre, side) for centre in [(20, 28), (12, 28), (20, 36)] for side in (16, 24)}


def test_an_object_that_no_anchor_fits_still_gets_a_cell(flat):
    assert len(assign_anchors(flat, targets([13, 13, 15, 15]))[1]) == 1


def test_an_object_takes_as_many_cells_as_its_overlaps_add_up_to(flat):
    wanted = targets([10, 12, 40, 40], images=[1])
    (offered,) = candidates(flat, wanted.boxes)
    best = iou(wanted.boxes, flat.boxes[1, offered]).topk(10).values
    cells = assign_anchors(flat, wanted)[1]
    assert len(cells) == int(best.sum()) > 1
    assert iou(wanted.boxes, flat.boxes[1, cells]).sort(descending=True).values.equal(best[: len(cells)])


def test_a_cell_that_two_objects_want_goes_to_the_better_fit(flat):
    objects, cells = assign_anchors(flat, targets([9, 9, 35, 35], [8, 8, 32, 32]))
    assert len(cells.unique()) == len(cells)
    assert objects[(flat.boxes[0, cells] == torch.tensor([8, 8, 32, 32])).all(1)].tolist() == [1]


def test_the_loss_by_hand(flat):
    loss = anchor_loss(flat, targets([16, 16, 24, 24]))  # one positive: the 16 px anchor around it, IoU 1/4
    expected = {"box": 0.05 * 0.75, "class": 0.3 * 2 / 80 * math.log(2), "object": 0.7 * 5.4 * math.log(2)}
    assert {name: term.item() for name, term in loss.terms.items()} == pytest.approx(expected)
    assert loss.total.item() == pytest.approx(sum(expected.values()))


def test_a_batch_with_no_objects_only_lowers_objectness(head, maps):
    anchor_loss(head(maps), targets()).total.backward()
    assert head.predict[0].conv.bias.grad.view(3, 7).sign().tolist() == [[0, 0, 0, 0, 1, 0, 0]] * 3


def test_the_loss_leads_the_head_to_the_boxes_and_their_classes(head, maps):
    wanted = targets([10, 12, 34, 30], [50, 20, 90, 58], images=[0, 1], classes=[1, 0])
    optimizer = torch.optim.Adam(head.parameters(), 2e-2)
    for _ in range(150):
        optimizer.zero_grad()
        anchor_loss(prediction := head(maps), wanted).total.backward()
        optimizer.step()
    scores, best = prediction.class_logits.flatten(1).max(dim=1)
    assert (iou(prediction.boxes[[0, 1], best // 2], wanted.boxes) > 0.8).all()
    assert (best % 2).equal(wanted.classes) and (scores > 0).all()
