"""The chip that designs are built for."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Resources:
    dsp: int
    lut: int
    ff: int
    bram36: float  # an 18-kbit block counts as half
    uram: int


PART = "xczu7ev-ffvc1156-2-e"  # the ZCU104's
CHIP = PART.partition("-")[0]
CAPACITY = Resources(dsp=1728, lut=230_400, ff=460_800, bram36=312, uram=96)
LABELS = {"dsp": "DSP48E2", "lut": "LUTs", "ff": "flip-flops", "bram36": "BRAM36", "uram": "URAM"}

URAM_WIDTH, URAM_DEPTH = 72, 4096
MEMORY_BITS = CAPACITY.uram * URAM_WIDTH * URAM_DEPTH + int(CAPACITY.bram36) * 36 * 1024
