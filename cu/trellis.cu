// Rate-distortion quantisation on the GPU: a thread for each block, then for each stretch of DCs.
// The components take thread blocks in turn. Subsampled ones leave their later turns unused.
#include "trellis.h"

#include "gpu.cuh"

constexpr int THREADS = TRELLIS_TILE_BLOCKS;
constexpr int BLOCK_WORDS = BLOCK / 2 + 1;  // the spare one puts each thread in its own bank

KERNEL(THREADS) choose_ac(const __grid_constant__ Trellis t) {
    __shared__ AcPlan plan;
    __shared__ uint32_t blocks[THREADS][BLOCK_WORDS];
    __shared__ int drift[BLOCK], energy[BLOCK];
    const int component = blockIdx.x % t.components, own = threadIdx.x;
    const int first = blockIdx.x / t.components * THREADS, n = first + own;
    const Component c = t.frame.sampling.components[component];
    const int columns = t.frame.mcu_columns * c.h, count = columns * t.frame.mcu_rows * c.v;
    if (first >= count) return;
    if (own < BLOCK) plan.set_frequency(t.quantisers[component], own), drift[own] = energy[own] = 0;
    if (own == BLOCK) plan.set_passes(t, component);
    __syncthreads();

    if (n < count) {
        const int64_t start = BLOCK * BlockRow(t.frame, c, n / columns)[n % columns];
        uint32_t* const words = blocks[own];
#pragma unroll
        for (int i = 0; i < 8; ++i) {
            const uint4 row = __ldg(reinterpret_cast<const uint4*>(t.aims + start) + i);
            words[4 * i] = row.x, words[4 * i + 1] = row.y;
            words[4 * i + 2] = row.z, words[4 * i + 3] = row.w;
            reinterpret_cast<uint4*>(t.coefficients + start)[i] = {};
        }
        const int16_t* const aims = reinterpret_cast<const int16_t*>(words);
        const int64_t place = component * t.empty_pitch + n;
        const AcSearch search(plan, aims, t.were_empty + place, n);
        t.are_empty[place] = search.empty;
        search.for_each_level(aims, [&](int at, int level, int level_drift) {
            t.coefficients[start + at] = level;
            atomicAdd(drift + at, level_drift), atomicAdd(energy + at, level * level);
        });
    }
    __syncthreads();

    const auto add = [](int64_t& total, int64_t part) {
        atomicAdd(reinterpret_cast<unsigned long long*>(&total), (unsigned long long)part);
    };
    if (own < BLOCK && energy[own]) {
        add(t.fits[component].drift[own], drift[own]);
        add(t.fits[component].energy[own], energy[own]);
    }
}

KERNEL(THREADS) choose_dc(const __grid_constant__ Trellis t) {
    const int component = blockIdx.x % t.components;
    const int begin = (blockIdx.x / t.components * THREADS + threadIdx.x) * DC_STRETCH;
    const DcChain chain(t, component);
    const auto add = [](uint32_t* counter, uint32_t n) { atomicAdd(counter, n); };
    if (begin < chain.count) choose_dc_stretch(t, chain, component, begin, add);
}
