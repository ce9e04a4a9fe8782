import math

import pytest
import torch

from swath.detector.assign import Targets, assign
from swath.detector.boxes import complete_iou, iou
from swath.detector.head import Head
from swath.detector.loss import detection_loss, distribution_focal_loss


def targets(*boxes, images=None):
    count = len(boxes)
    images = torch.tensor(images or [0] * count, dtype=torch.long)
    return Targets(images, torch.zeros(count, dtype=torch.long), torch.tensor(boxes).float().reshape(-1, 4))


@pytest.fixture
def head():
    torch.manual_seed(0)
    return Head([8, 8, 8], 1)


@pytest.fixture
def maps():
    generator = torch.Generator().manual_seed(0)
    return [torch.randn(2, 8, 64 // stride, 96 // stride, generator=generator) for stride in (8, 16, 32)]


def test_complete_iou_by_hand():
    a, b = torch.tensor([0.0, 0, 2, 2]), torch.tensor([1.0, 0, 5, 2])
    aspect = 4 / math.pi**2 * (math.atan(2) - math.atan(1)) ** 2
    assert complete_iou(a, b).item() == pytest.approx(0.2 - 4 / 29 - aspect**2 / (0.8 + aspect), abs=1e-6)


def test_distribution_focal_loss_by_hand():
    probabilities = torch.full((16,), 0.2 / 14).index_put((torch.tensor([2, 3]),), torch.tensor([0.5, 0.3]))
    loss = distribution_focal_loss(probabilities.log(), torch.tensor(2.25))
    assert loss.item() == pytest.approx(-0.75 * math.log(0.5) - 0.25 * math.log(0.3))


def test_each_object_takes_its_best_cells_and_no_cell_serves_two(head, maps):
    wanted = targets([4, 4, 60, 60], [20, 10, 70, 50], [4, 4, 60, 60], images=[0, 0, 1])
    prediction = head(maps)
    objects, cells, quality = assign(prediction, wanted)

    assert objects.bincount()[2] == 10
    assert len(set(zip(wanted.images[objects].tolist(), cells.tolist(), strict=True))) == len(cells)
    centres, boxes = prediction.centres[cells], wanted.boxes[objects]
    assert ((boxes[:, :2] <= centres) & (centres <= boxes[:, 2:])).all()
    best_overlap = iou(prediction.boxes[1, cells[objects == 2]], wanted.boxes[2]).max()
    torch.testing.assert_close(quality[objects == 2].max(), best_overlap)


def test_an_object_between_cell_centres_still_gets_one(head, maps):
    assert len(assign(head(maps), targets([13, 13, 15, 15])).cells) >= 1


def test_a_batch_with_no_objects_only_lowers_scores(head, maps):
    detection_loss(head(maps), targets()).total.backward()
    assert head.classify[0][-1].bias.grad.item() > 0
    assert not head.box[0][-1].weight.grad.any()


def test_the_logged_terms_add_up_to_the_loss(head, maps):
    loss = detection_loss(head(maps), targets([4, 4, 60, 60]))
    torch.testing.assert_close(sum(loss.terms.values()), loss.total)


def test_the_loss_leads_the_head_to_the_boxes(head, maps):
    wanted = targets([10, 12, 34, 30], [50, 20, 90, 58], images=[0, 1])
    optimizer = torch.optim.Adam(head.parameters(), 3e-3)
    for _ in range(80):
        optimizer.zero_grad()
        detection_loss(prediction := head(maps), wanted).total.backward()
        optimizer.step()
    best = prediction.class_logits[..., 0].argmax(dim=1)
    assert (iou(prediction.boxes[[0, 1], best], wanted.boxes) > 0.85).all()
