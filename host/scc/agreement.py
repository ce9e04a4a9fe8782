"""How far one path's candidates may lie from the plain model's in float32."""

from dataclasses import dataclass

import numpy as np

from ...detector.boxes import Detections


@dataclass(frozen=True)
class Tolerance:
    score: float
    pixels: float  # for each side of a box

    def strays(self, ours: Detections, theirs: Detections) -> int:
        """The candidates on either side with no match on the other.

        Both lists end at a confidence or at a count, so those that could have fallen off the other's end
        don't count."""
        return self._unmatched(ours, theirs) + self._unmatched(theirs, ours)

    def _unmatched(self, some: Detections, others: Detections) -> int:
        clear = some[~(some.scores <= some.scores.min(initial=1) + self.score)]
        return sum(
            not np.any(
                (others.classes == label)
                & (abs(others.scores - score) <= self.score)
                & (abs(others.boxes - box).max(axis=1) <= self.pixels)
            )
            for box, score, label in zip(clear.boxes, clear.scores, clear.classes, strict=True)
        )


FLOAT32 = Tolerance(score=0.002, pixels=0.1)
FLOAT16 = Tolerance(score=0.015, pixels=1.0)
