"""The driver through the real pynq classes. tests/host/test_on_pynq.py runs these in pynq's environments."""

import gc
import json
import sys
import warnings

import numpy as np
import pynq
import pytest

from swath.graph.errors import SwathError
from swath.graph.preprocess import Preprocessing
from swath.graph.registers import REGISTERS, Flag
from swath.host.ecu import dma
from swath.host.ecu.accelerator import Accelerator
from swath.host.link.faults import Cause, Fault
from swath.sim.device.board import install
from swath.sim.device.stand_in_shell import stand_in_bundle, stand_in_features, write_stand_in

SIDE, FEATURE_BYTES = 32, 1024
FAULTS = {
    "send_error": (Cause.DMA_ERROR, "send channel had a slave error"),
    "send_stall": (Cause.STALL, "stalled"),
    "send_short": (Cause.FLAGGED, "ended early"),
    "receive_error": (Cause.DMA_ERROR, "receive channel had a slave error"),
    "receive_stall": (Cause.STALL, "gave no tile"),
    "early_tlast": (Cause.SHORT_TRANSFER, "received 16 bytes of 1,040"),
    "late_tlast": (Cause.DMA_ERROR, "longer than its buffer"),
    "flipped_bit": (Cause.BAD_CRC, "CRC"),
    "nothing_written": (Cause.STALE, "the buffer holds tile"),
}


@pytest.fixture
def board():
    board = install()
    board.dma.planted.clear()
    return board


@pytest.fixture
def folder(tmp_path, board):
    return write_stand_in(stand_in_bundle(SIDE), tmp_path / "my board", seconds=0.001)


@pytest.fixture
def fabric(folder):
    with Accelerator(folder, tile_seconds=0.3) as fabric:
        yield fabric


def tiles(count, shape=(SIDE, SIDE, 3)):
    return list(np.random.default_rng(count).integers(0, 256, (count, *shape), np.uint8))


def assert_right(fabric, images, preprocessing=None):
    packets = [packet[:FEATURE_BYTES] for packet in fabric.packets(images, preprocessing)]
    assert packets == [stand_in_features(np.ascontiguousarray(image), FEATURE_BYTES) for image in images]


def edit_hand_off(folder, old, new):
    text = (folder / "swath.hwh").read_text()
    assert old in text
    (folder / "swath.hwh").write_text(text.replace(old, new))


def test_this_is_the_real_pynq_with_no_torch(fabric):
    assert isinstance(fabric._driver.hardware.overlay.dma, pynq.lib.DMA)
    assert "torch" not in sys.modules


def test_tiles_come_back_in_order_and_wake_the_driver_by_interrupt(fabric, board):
    before = board.uio.fired
    assert_right(fabric, tiles(30))
    assert board.uio.fired > before
    assert (list(fabric.faults), "by interrupts" in repr(fabric)) == ([], True)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_and_a_retry_gives_the_right_features(fabric, board, fault):
    # Both buffers now hold good packets of earlier tiles.
    assert_right(fabric, tiles(4))
    board.dma.planted.append(fault)
    assert_right(fabric, tiles(6))
    (seen,) = fabric.faults
    assert seen.cause == FAULTS[fault][0]
    assert FAULTS[fault][1] in str(seen)


def test_a_lasting_fault_fails_its_tile_after_a_reload_and_spares_the_next(fabric, board):
    downloads = board.downloads
    board.dma.planted.extend(["send_error"] * 3)
    with pytest.raises(Fault, match=r"slave error.*after 3 tries"):
        fabric.features(tiles(1)[0])
    assert board.downloads == downloads + 1
    assert_right(fabric, tiles(3))


def test_a_dma_that_never_leaves_reset_is_cured_by_a_reload(fabric, board, monkeypatch):
    monkeypatch.setattr(dma, "REGISTER_SECONDS", 0.05)
    board.dma.is_wedged = True
    board.dma.planted.append("send_error")
    assert_right(fabric, tiles(2))
    assert "did not come out of reset" in str(fabric.faults[-1])


def test_after_a_failed_reload_no_register_is_touched_until_one_succeeds(fabric, board, monkeypatch):
    board.dma.planted.extend(["send_error"] * 2)
    with monkeypatch.context() as broken:
        broken.setattr(board, "download", lambda *_: 1 / 0)
        with pytest.raises(Fault, match="could not load"):
            fabric.features(tiles(1)[0])
        broken.setattr(board.shell, "write", lambda *_: pytest.fail("wrote to the fabric"))
        with pytest.raises(Fault, match="could not load"):
            fabric.features(tiles(1)[0])
    assert_right(fabric, tiles(2))


def test_a_dma_that_never_starts_does_not_hang_pynqs_constructor(folder, board, monkeypatch):
    monkeypatch.setattr(dma, "REGISTER_SECONDS", 0.05)
    monkeypatch.setattr(board.dma, "write", lambda address, word: None)
    with pytest.raises(Fault, match="the DMA did not start"):
        Accelerator(folder)


@pytest.mark.parametrize("forgotten", ["flush", "invalidate"])
def test_the_model_punishes_a_missing_cache_sync(folder, board, monkeypatch, forgotten):
    monkeypatch.setattr(board, forgotten, lambda *_: None)
    with pytest.raises(Fault, match=r"self-test failed|CRC"):
        Accelerator(folder)


def test_views_other_sizes_and_numpy_integers_are_sent_as_they_look(fabric):
    (large,) = tiles(1, (2 * SIDE, 2 * SIDE, 4))
    assert_right(fabric, [large[::2, ::-2, :3], large[:5, :7, :3], large[:SIDE, :SIDE], large[:9, :9, 0]])
    wide = Preprocessing(binning=2, offsets=tuple(np.arange(3)), tone=tuple(np.arange(1024) // 4))
    assert_right(fabric, [large.astype(np.uint16)], wide)


def test_an_array_that_the_caller_reuses_is_sent_as_it_was(fabric):
    frame = np.zeros((SIDE, SIDE, 3), np.uint8)

    def frames():
        for value in range(5):
            frame[:] = value
            yield frame

    assert len({packet[:4] for packet in fabric.packets(frames())}) == 5


@pytest.mark.parametrize(
    ("image", "text"),
    [
        (np.zeros((SIDE + 1, SIDE, 3), np.uint8), "doesn't fit the tile"),
        (np.zeros((8, 8, 3), np.float32), "expected uint8 or uint16"),
        (np.zeros((8, 8, 3), np.uint16), "needs its range"),
        (np.zeros((8, 8, 5), np.uint8), "not 5"),
        ("picture.jpg", "expected uint8 or uint16"),
    ],
)
def test_a_bad_image_is_refused(fabric, image, text):
    with pytest.raises(SwathError, match=text):
        fabric.features(image)


def test_the_camera_and_the_dma_take_turns(fabric):
    frame = fabric.capture()
    assert_right(fabric, tiles(3))
    assert np.array_equal(fabric.capture(), frame)
    assert not fabric.faults


def test_overflowed_frames_are_skipped_unless_they_last(fabric, board):
    board.shell.camera_flags.extend([Flag.OVERFLOW] * 3)
    fabric.capture()
    assert (list(fabric.faults), len(board.shell.camera_flags)) == ([], 0)
    assert_right(fabric, tiles(1))
    board.shell.camera_flags.extend([Flag.OVERFLOW] * 4)
    fabric.capture()
    assert [fault.cause for fault in fabric.faults] == [Cause.FLAGGED]


def test_interrupts_outlive_a_reload_that_finds_a_wait_open(tmp_path, board):
    folder = write_stand_in(stand_in_bundle(SIDE), tmp_path, seconds=0.1)
    with Accelerator(folder, tile_seconds=0.3) as fabric:
        board.dma.planted.extend(["send_stall"] * 2)
        assert_right(fabric, tiles(1))
        for _ in range(3):
            fired = board.uio.fired
            assert_right(fabric, tiles(1))
            assert board.uio.fired > fired


def test_closing_stops_the_dma_and_the_source(folder, board):
    with Accelerator(folder) as fabric:
        fabric.capture()
    assert board.shell.read(REGISTERS["source"].address) == 0
    assert board.dma.read(0x34) & 1
    with pytest.raises(SwathError, match="no longer loaded"):
        fabric.features(tiles(1)[0])


def test_loading_again_retires_the_old_driver_and_frees_its_buffers(folder, board):
    old = Accelerator(folder)
    with Accelerator(folder) as new:
        assert_right(new, tiles(2))
        with pytest.raises(SwathError, match="no longer loaded"):
            old.features(tiles(1)[0])
        del old
        gc.collect()
        assert len(board._allocations) <= 8


def test_a_clock_from_another_pll_is_refused(folder, board, monkeypatch):
    # PYNQ 3 would run the fabric at 188.9 MHz, and PYNQ 4 at 226.7.
    monkeypatch.setitem(board.processor_registers, 0xFF5E0020, 0x14400)
    with warnings.catch_warnings(), pytest.raises(Fault, match=r"PL clock 0 runs at .* timed for 250"):
        warnings.simplefilter("ignore")
        Accelerator(folder)


def test_another_designs_bitstream_is_refused(folder):
    overlay = json.loads((folder / "swath.bit").read_text())
    overlay["stand_in"]["design_id"] = "57a2d120-0000beef"
    (folder / "swath.bit").write_text(json.dumps(overlay))
    with pytest.raises(Fault, match="is design 57a2d120-0000beef"):
        Accelerator(folder)


def test_the_default_dma_length_is_named(tmp_path, board):
    folder = write_stand_in(stand_in_bundle(128), tmp_path)
    edit_hand_off(folder, 'NAME="c_sg_length_width" VALUE="26"', 'NAME="c_sg_length_width" VALUE="14"')
    with pytest.raises(Fault, match="over the DMA's limit of 16,383"):
        Accelerator(folder)


def test_another_dma_version_is_named(folder):
    edit_hand_off(folder, "axi_dma:7.1", "axi_dma:8.0")
    with warnings.catch_warnings(), pytest.raises(Fault, match="no DMA driver"):
        warnings.simplefilter("ignore")
        Accelerator(folder)


def test_without_interrupts_the_driver_polls_and_says_so(folder):
    edit_hand_off(folder, "xlconcat", "ilconcat")
    with Accelerator(folder) as fabric:
        assert_right(fabric, tiles(3))
        assert "polling" in repr(fabric)


def test_a_lost_interrupt_only_delays_a_tile(fabric, board, monkeypatch):
    monkeypatch.setattr(type(board.intc), "irq", False)
    assert_right(fabric, tiles(3))
    assert not fabric.faults


@pytest.mark.parametrize(
    ("change", "text"),
    [
        (lambda folder: (folder / "swath.xsa").touch(), r"move .*swath\.xsa away"),
        (lambda folder: (folder / "swath.dtbo").touch(), "device tree"),
        (lambda folder: (folder / "swath.hwh").unlink(), r"has no swath\.hwh"),
        (lambda folder: (folder / "swath.hwh").write_text("<EDK"), "PYNQ could not load"),
        (lambda folder: (folder / "swath.bit").write_bytes(b"\0\x09\x0f\xf0"), "build --simulated"),
        (lambda folder: (folder / "vectors.safetensors").write_bytes(b"x"), "damaged"),
        (lambda folder: edit_hand_off(folder, 'fabric"', 'other"'), "no cell named fabric"),
    ],
)
def test_a_spoilt_folder_is_explained(folder, change, text):
    change(folder)
    with pytest.raises(SwathError, match=text):
        Accelerator(folder)
