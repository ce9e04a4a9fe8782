"""Trained constants in the order that each kernel reads them. The kernels' headers give the layouts."""

from dataclasses import dataclass

import numpy as np

from ..graph import arithmetic as arith
from ..graph.arithmetic import Integers
from ..graph.nodes import Conv, Dense, ScaledTable, SqueezeExcite, Thresholds
from ..graph.stream import to_words


@dataclass(frozen=True)
class Memory:
    entries: Integers  # (words, entries a word), or one entry a word
    bits: int  # of each entry

    def hex(self) -> str:
        """For $readmemh: a word a line, at full depth."""
        rows = self.entries.reshape(len(self.entries), -1)
        digits = -(-rows.shape[1] * self.bits // 4)
        return "".join(f"{word:0{digits}x}\n" for word in to_words(rows, self.bits))


def conv_memories(node: Conv, lanes: int, filters: int, sum_bits: int) -> dict[str, Memory]:
    outputs, kernel, _, inputs = node.weights.shape
    folded = node.weights.reshape(outputs // filters, filters, kernel * kernel, inputs // lanes, lanes)
    words = folded.transpose(3, 0, 1, 2, 4).reshape(-1, filters * kernel * kernel * lanes)
    weights = {"weights": Memory(words, node.weight_bits)}
    if isinstance(node.activation, Thresholds):
        return weights | threshold_memories(node.activation, filters, sum_bits)
    return weights | table_memories(node.activation, filters)


def threshold_memories(activation: Thresholds, lanes: int, sum_bits: int) -> dict[str, Memory]:
    memories = {"values": Memory(_by_column_then_fold(activation.values, lanes), activation.bits)}
    levels = activation.thresholds.shape[1].bit_length()
    for level in range(levels):
        spacing = 1 << levels - 1 - level
        nodes = activation.thresholds[:, spacing - 1 :: 2 * spacing]
        memories[f"level{level}"] = Memory(_by_column_then_fold(nodes, lanes), sum_bits)
    return memories


def table_memories(activation: ScaledTable, lanes: int) -> dict[str, Memory]:
    return {
        "multipliers": Memory(activation.multipliers.reshape(-1, lanes), arith.MULTIPLIER_BITS),
        "biases": Memory(activation.biases.reshape(-1, lanes), arith.TABLE_BIAS_BITS),
        "table": Memory(activation.table, activation.bits),
    }


def dense_memories(dense: Dense) -> dict[str, Memory]:
    return {
        "weights": Memory(dense.weights.flatten(), arith.DENSE_BITS),
        "biases": Memory(dense.biases, arith.DENSE_BIAS_BITS),
    }


def se_memories(node: SqueezeExcite) -> dict[str, Memory]:
    return {"gates": Memory(node.gate_table, arith.GATE_BITS)} | {
        f"{layer}_{name}": memory
        for layer, dense in (("reduce", node.reduce), ("expand", node.expand))
        for name, memory in dense_memories(dense).items()
    }


def _by_column_then_fold(table: Integers, lanes: int) -> Integers:
    """(channels, columns) as words at {column, fold}. The fold takes whole address bits, at least one."""
    by_fold = table.T.reshape(table.shape[1], -1, lanes)
    folds = by_fold.shape[1]
    spare = (1 << max(1, (folds - 1).bit_length())) - folds
    return np.pad(by_fold, ((0, 0), (0, spare), (0, 0))).reshape(-1, lanes)
