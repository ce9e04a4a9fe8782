// Clocks swath_probe from C++, for sim/verilated.py. Tap 0 is the core's input and the last is its output.

#include <cstdint>
#include <cstring>
#include <memory>

#include "Vtop.h"
#include "verilated.h"

// Mirrored by _Tap in verilated.py.
struct Tap {
    uint8_t *data;  // the input's beats; elsewhere, room for the beats seen
    uint64_t beat_bytes;
    uint64_t frame_beats;
    uint64_t *frame_ends;  // the cycle of each frame's last beat
    uint64_t beats;
    uint64_t stalls;  // cycles with valid and no ready
    uint64_t last_beat_cycle;
};

struct Core {
    VerilatedContext context;
    std::unique_ptr<Vtop> top;
    uint64_t cycle = 0;
};

// Loads the memory files from the working folder, and resets.
extern "C" Core *swath_open(int seed) {
    auto *core = new Core;
    // Random power-up values, so that a missing reset shows as a mismatch.
    core->context.randReset(2);
    core->context.randSeed(seed);
    core->context.threads(1);
    core->top = std::make_unique<Vtop>(&core->context);
    auto &top = *core->top;
    top.s_axis_tvalid = 0;
    top.rst = 1;
    for (int edge = 0; edge < 2; edge++) {
        top.clk = edge;
        top.eval();
    }
    top.rst = 0;
    return core;
}

// Runs for `cycles`, or until `frames` have come out, and returns the cycles run so far.
extern "C" uint64_t swath_run(Core *core, Tap *taps, uint64_t tap_count, uint64_t slot_bytes, uint64_t frames,
                              uint64_t cycles) {
    auto &top = *core->top;
    Tap &input = taps[0], &output = taps[tap_count - 1];
    const auto *handshakes = reinterpret_cast<const uint8_t *>(&top.tap_handshake);
    const auto *data = reinterpret_cast<const uint8_t *>(&top.tap_data);

    for (; cycles && output.beats < frames * output.frame_beats; cycles--) {
        top.s_axis_tvalid = input.beats < frames * input.frame_beats;
        if (top.s_axis_tvalid)
            std::memcpy(static_cast<void *>(&top.s_axis_tdata), input.data + input.beats * input.beat_bytes,
                        input.beat_bytes);
        top.clk = 0;
        top.eval();
        core->cycle++;

        for (uint64_t index = 0; index < tap_count; index++) {
            Tap &tap = taps[index];
            tap.stalls += handshakes[index] == 1;
            if (handshakes[index] != 3) continue;
            // Beats past the last frame are counted, so that they are reported, but not stored.
            if (tap.beats < frames * tap.frame_beats) {
                if (index)
                    std::memcpy(tap.data + tap.beats * tap.beat_bytes, data + index * slot_bytes, tap.beat_bytes);
                tap.frame_ends[tap.beats / tap.frame_beats] = core->cycle;
                tap.last_beat_cycle = core->cycle;
            }
            tap.beats++;
        }

        top.clk = 1;
        top.eval();
    }
    return core->cycle;
}

extern "C" void swath_close(Core *core) {
    core->top->final();
    delete core;
}
