// A thread block copies the patch of the source that its strip needs to shared memory, all at once.
// The walk down the strip then waits for no loads, and has no 64-bit addresses to work out.
#include "bilinear.h"

#include "async_copy.cuh"
#include "gpu.cuh"

// The source pixels that a patch holds along one axis, each in a slot: all of a range, or only the
// two neighbours of each target pixel if that skips some.
struct Slots {
    int target, source;  // the first of each
    int count;
    bool skips;

    static INLINE Slots for_targets(int first, int last, double step, int length, bool skips) {
        const int source = neighbours(first, step, length, 1).first;
        if (skips) return {first, source, 2 * (last - first + 1), true};
        return {first, source, neighbours(last, step, length, 1).second - source + 1, false};
    }
    INLINE int slot_of(int i, const Neighbours& n) const {
        return skips ? 2 * (i - target) : n.first - source;
    }
    INLINE int source_of(int slot, double step, int length) const {
        if (!skips) return source + slot;
        const Neighbours n = neighbours(target + slot / 2, step, length, 1);
        return slot % 2 ? n.second : n.first;
    }
};

struct Patch {
    alignas(16) uint8_t bytes[BILINEAR_PATCH_BYTES];
    const uint8_t* sources[2 * STRIP_MOST_ROWS + 1];  // the row in each slot
    Neighbours pairs[STRIP_MOST_ROWS + 1];            // for each target row, as offsets in `bytes`
    Slots rows, columns;
};

constexpr int END = -1;  // the first neighbour of the row after the last

// From the lowest address of a pixel to its first channel.
INLINE int before_pixel(const Bilinear& p) {
    return p.is_wide ? greater<int>((1 - p.source.channels) * p.source.channel_stride, 0) : 0;
}

template <class T, bool ABREAST>
INLINE void plan_patch(const Bilinear& p, const Strip<T, ABREAST>& strip, Patch& patch) {
    const int first = strip.left;
    const int last = lesser(first + STRIP_THREADS * STRIP_RUN, strip.length) - 1;
    const Slots columns = patch.columns = Slots::for_targets(
        place_of(first, p.source.channels).x, place_of(last, p.source.channels).x, p.step_x,
        p.source.width, !ABREAST && p.step_x > 2);
    const Slots rows = patch.rows = Slots::for_targets(strip.top, strip.top + strip.rows - 1,
                                                       p.step_y, p.source.height, p.step_y > 2);
    const auto corner =
        element<uint8_t>(p.source, strip.image, 0, p.is_wide ? columns.source : 0, 0) -
        before_pixel(p);
#pragma unroll 1
    for (int slot = lane(); slot < rows.count; slot += WARP)
        patch.sources[slot] =
            corner + rows.source_of(slot, p.step_y, p.source.height) * p.source.row_stride;
    __syncwarp();
    const auto offset = [&](int slot) {
        return slot * p.pitch + (p.is_wide ? int(uintptr_t(patch.sources[slot]) % 16) : 0);
    };
#pragma unroll 1
    for (int y = lane(); y < strip.rows; y += WARP) {
        const Neighbours n = row_neighbours<T>(p, strip.top + y);
        const int slot = rows.slot_of(strip.top + y, n);
        patch.pairs[y] = {offset(slot), offset(slot + n.second - n.first), n.first_weight,
                          n.second_weight};
    }
    patch.pairs[strip.rows].first = END;
}

// No loop's count depends on the lane, or the compiler would treat all that follows as divergent.
template <class T>
INLINE void start_loading(const Bilinear& p, const Abreast& group, Patch& patch) {
    const int channels = p.source.channels, samples = patch.columns.count * channels;
    const int rows = patch.rows.count;
    if (p.is_wide) {
        const CopyShare share(group, lane(), WARP);
        const int64_t image = share.image * p.source.image_stride;
        const int bytes = (patch.columns.count - 1) * p.pixel +
                          (channels - 1) * abs(int(p.source.channel_stride)) + sizeof(T);
#pragma unroll 1
        for (int slot = warp_uniform(threadIdx.x / WARP); slot < rows;
             slot += STRIP_THREADS / WARP) {
            const uintptr_t row = uintptr_t(patch.sources[slot]);
            const uint32_t to = slot * p.pitch + row % 16 + share.image * group.pitch + share.first;
            const uintptr_t from = row + image + share.first;
            const int wanted = share.is_idle ? 0 : int(to % 16) + bytes - share.first;
#pragma unroll 1
            for (int i = 0; i < bytes + 15; i += share.step)
                start_copying_word(patch.bytes + to / 16 * 16 + i, from / 16 * 16 + i, i < wanted);
        }
        return;
    }
#pragma unroll 1
    for (int part = 0; part < samples; part += STRIP_THREADS) {
        const int i = part + threadIdx.x;
        if (i >= samples) continue;
        SamplePlace place = place_of(i, channels);
        place.x = patch.columns.source_of(place.x, p.step_x, p.source.width);
        const int64_t offset = offset_of(p.source, place);
        constexpr int IN_FLIGHT = 8;
#pragma unroll 1
        for (int top = 0; top < rows; top += IN_FLIGHT) {
            const auto slot = [&](int r) { return lesser(top + r, rows - 1); };
            T loaded[IN_FLIGHT];
#pragma unroll
            for (int r = 0; r < IN_FLIGHT; ++r)
                loaded[r] = __ldg(reinterpret_cast<const T*>(patch.sources[slot(r)] + offset));
#pragma unroll
            for (int r = 0; r < IN_FLIGHT; ++r)
                reinterpret_cast<T*>(patch.bytes + slot(r) * p.pitch)[i] = loaded[r];
        }
    }
}

// The neighbours of one sample of a row, in bytes from its start.
struct SampleNeighbours {
    int64_t first, second;
    float first_weight, second_weight;

    template <class T>
    INLINE float interpolate(const uint8_t* row) const {
        return along_row(*reinterpret_cast<const T*>(row + first),
                         *reinterpret_cast<const T*>(row + second), first_weight, second_weight);
    }
};

template <class T, Stores STORES, bool ABREAST>
INLINE void walk(Strip<T, ABREAST>& strip, const SampleNeighbours (&columns)[STRIP_RUN],
                 const Patch& patch) {
    const auto interpolate_row = [&](int row, float (&values)[STRIP_RUN]) {
#pragma unroll
        for (int i = 0; i < STRIP_RUN; ++i)
            values[i] = columns[i].interpolate<T>(patch.bytes + row);
    };
    const Neighbours* pair = patch.pairs;
    // Makes every row between the next two, and says whether the lower is needed again.
    const auto step = [&](const float (&upper)[STRIP_RUN], float (&lower)[STRIP_RUN]) {
        const int upper_row = pair->first, lower_row = pair->second;
        interpolate_row(lower_row, lower);
#pragma unroll 1
        do {
            float values[STRIP_RUN];
#pragma unroll
            for (int i = 0; i < STRIP_RUN; ++i)
                values[i] = between_rows<T>(upper[i], lower[i], *pair);
            strip.append_row(round_and_pack<T>(values), STORES);
        } while ((++pair)->first == upper_row);
        return pair->first == lower_row;
    };
#pragma unroll 1
    do {
        float even[STRIP_RUN], odd[STRIP_RUN];
        interpolate_row(pair->first, even);
#pragma unroll 1
        while (step(even, odd) && step(odd, even)) {
        }
    } while (pair->first != END);
}

template <class T, bool ABREAST>
INLINE void interpolate_strip(const Bilinear& p, Patch& patch) {
    Strip<T, ABREAST> strip(p.strips, p.target, p.step_x > 1);
    if (threadIdx.x < WARP) plan_patch(p, strip, patch);
    __syncthreads();
    start_loading<T>(p, strip.group, patch);
    SampleNeighbours columns[STRIP_RUN];
#pragma unroll
    for (int i = 0; i < STRIP_RUN; ++i) {
        const SamplePlace place = place_of(strip.sample(i), p.source.channels);
        const Neighbours n = column_neighbours<T>(p, place.x);
        const int within = place.channel * (p.is_wide ? int(p.source.channel_stride) : sizeof(T));
        const int first = strip.image_of(i) * strip.group.pitch +
                          patch.columns.slot_of(place.x, n) * p.pixel + before_pixel(p) + within;
        columns[i] = {first, first + p.pixel, n.first_weight, n.second_weight};
    }
    finish_copying();
    __syncthreads();
    if (strip.is_spare) return;
    // Where it knows a pixel's size, the compiler works out one address for both neighbours.
    with_channels(p.pixel / sizeof(T), [&](auto samples) {
        for (auto& column : columns)
            column.second = column.first + decltype(samples)::value * sizeof(T);
        if (ABREAST || strip.stores == SAMPLES) walk<T, SAMPLES>(strip, columns, patch);
        else if (strip.stores == PAIRS) walk<T, PAIRS>(strip, columns, patch);
        else if (sizeof(T) == 1 && strip.stores == SKEWED) walk<T, SKEWED>(strip, columns, patch);
        else walk<T, RUNS>(strip, columns, patch);
    });
}

KERNEL(STRIP_THREADS, fitting(STRIP_THREADS, 10)) bilinear(const Bilinear p) {
    __shared__ Patch patch;
    with_sample_type(p.source.type,
                     [&](auto zero) { interpolate_strip<decltype(zero), false>(p, patch); });
}

KERNEL(STRIP_THREADS, 8) bilinear_abreast(const Bilinear p) {
    __shared__ Patch patch;
    with_sample_type(p.source.type,
                     [&](auto zero) { interpolate_strip<decltype(zero), true>(p, patch); });
}
