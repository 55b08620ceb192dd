// Rate-distortion quantisation on the CPU: rows of blocks, then stretches of DCs.
#include "trellis.h"

#include "cpu.h"

namespace {

constexpr int TASK_BLOCKS = 1024;

VECTORISED void choose_rows(const Trellis& t, const AcPlan& plan, int component, int top,
                            int bottom) {
    const Component c = t.frame.sampling.components[component];
    const int columns = t.frame.mcu_columns * c.h;
    int64_t drifts[BLOCK] = {}, energies[BLOCK] = {};
    for (int y = top; y < bottom; ++y) {
        const BlockRow row(t.frame, c, y);
        for (int x = 0; x < columns; ++x) {
            const int16_t* const aims = t.aims + BLOCK * row[x];
            int16_t* const block = t.coefficients + BLOCK * row[x];
            memset(block, 0, BLOCK * sizeof *block);
            const int64_t place = component * t.empty_pitch + y * columns + x;
            const AcSearch search(plan, aims, t.were_empty + place, y * columns + x);
            t.are_empty[place] = search.empty;
            search.for_each_level(aims, [&](int at, int level, int drift) {
                block[at] = level, drifts[at] += drift, energies[at] += level * level;
            });
        }
    }
    for (int at = 0; at < BLOCK; ++at) {
        __atomic_fetch_add(t.fits[component].drift + at, drifts[at], __ATOMIC_RELAXED);
        __atomic_fetch_add(t.fits[component].energy + at, energies[at], __ATOMIC_RELAXED);
    }
}

}  // namespace

STAGE choose_ac(const Trellis& t) {
    for (int component = 0; component < t.components; ++component) {
        const Component c = t.frame.sampling.components[component];
        AcPlan plan;
        plan.set_passes(t, component);
        for (int k = 0; k < BLOCK; ++k) plan.set_frequency(t.quantisers[component], k);
        parallel_ranges(t.frame.mcu_rows * c.v, ceil_div(TASK_BLOCKS, t.frame.mcu_columns * c.h),
                        [&](int top, int bottom) { choose_rows(t, plan, component, top, bottom); });
    }
}

STAGE choose_dc(const Trellis& t) {
    const auto add = [](uint32_t* counter, uint32_t n) {
        __atomic_fetch_add(counter, n, __ATOMIC_RELAXED);
    };
    for (int component = 0; component < t.components; ++component) {
        const DcChain chain(t, component);
        parallel_ranges(chain.count, 128 * DC_STRETCH, [&](int begin, int end) {
            for (; begin < end; begin += DC_STRETCH)
                choose_dc_stretch(t, chain, component, begin, add);
        });
    }
}
