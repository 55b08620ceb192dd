// Rate-distortion quantisation: the levels that cost least in error plus bits.
//
// Every cost is an integer, in 256ths of a bit. Error is turned into bits by a weight for each
// frequency, which has λ in it. Ties go to what is tried first: the smaller level, and the longer
// run.
#pragma once

#include "aim.h"
#include "huffman_encode.h"
#include "quantise.h"

constexpr int BIT = 256;
constexpr int WEIGHT_BITS = 20;
constexpr int MOST_COST = 1 << 23;  // of one error, so that a path's sum fits in an int

// A price list is laid out like a CodeBook, and includes the bits that follow each symbol. Its AC
// tables go on to runs of 63 zeros.
constexpr int AC_PRICES = 1024;
constexpr int PRICES = FIRST_AC_ENTRY + 2 * AC_PRICES;

// This symbol, which no file uses, has the price of leaving a coefficient for the next scan to
// find.
constexpr int DEFERRED = 15;

// In a progressive scan, blocks without symbols share one end of block. What a block adds to that
// depends on its neighbours, which are taken to be as they were last time: a byte for each block
// of a component has a bit for each pass in which it was empty. Zeros lie this far to each side.
constexpr int RUN_REACH = 24;

// For one component, row by row.
struct Quantiser {
    uint32_t weights[BLOCK];
    int32_t steps[BLOCK];
};

constexpr int DC_VALUES = 2048;

// What a component's steps are fitted to: sums for least squares, and the colours of flat areas.
struct StepFit {
    int64_t drift[BLOCK];   // of level * (aim - value)
    int64_t energy[BLOCK];  // of level * level
    // From black up: the blocks that have the same DC aim as the one before.
    uint32_t repeats[DC_VALUES];
};

constexpr int TRELLIS_TILE_BLOCKS = 128;

struct Trellis {
    const int16_t* aims;
    int16_t* coefficients;
    const Quantiser* quantisers;
    const ScanShape* scans;
    const uint16_t* prices;  // a list for each scan
    StepFit* fits;           // zeroed
    const uint8_t* were_empty;
    uint8_t* are_empty;
    int64_t empty_pitch;  // from one component to the next
    Frame frame;
    int32_t scan_count;
    int32_t components;  // the first so many
};

// Its place in the scan's MCU, or -1.
INLINE int place_of(const ScanShape& shape, int component) {
    for (int i = 0; i < shape.mcu_blocks; ++i)
        if (Place(shape.places, i).component() == component) return i;
    return -1;
}

INLINE int error_cost(int error, uint32_t weight) {
    return lesser<uint64_t>(uint64_t(uint32_t(error * error)) * weight >> WEIGHT_BITS, MOST_COST);
}

// Drawings and earlier JPEGs have many equal coefficients, which would all be dropped at the same
// λ. So each block leans its own way, by up to a quarter of a bit, and the error follows λ
// smoothly.
INLINE int leaning_of(int block) { return int32_t(uint32_t(block) * 0x9e3779b9u) >> 25; }

// One component's share of a Trellis, in zig-zag order.
struct AcPlan {
    static constexpr int MOST_PASSES = 8;

    // What one scan does with the component.
    struct Pass {
        const uint16_t* prices;
        uint8_t first, last, shift, refines;
    } passes[MOST_PASSES];
    uint32_t weights[BLOCK];
    int32_t steps[BLOCK];  // in the aims' units
    float reciprocals[BLOCK];
    uint8_t zigzag[BLOCK];
    int pass_count;
    bool progressive;

    INLINE void set_frequency(const Quantiser& quantiser, int k) {
        zigzag[k] = ZIGZAG[k], weights[k] = quantiser.weights[ZIGZAG[k]];
        steps[k] = quantiser.steps[ZIGZAG[k]] << AIM_BITS;
        reciprocals[k] = step_reciprocal(steps[k]);
    }

    INLINE void set_passes(const Trellis& t, int component) {
        pass_count = 0, progressive = t.scans[0].progressive;
        for (int i = 0; i < t.scan_count; ++i) {
            const ScanShape shape = t.scans[i];
            const int place = place_of(shape, component);
            if (place < 0 || !shape.last) continue;
            const int entries =
                i * PRICES + FIRST_AC_ENTRY + AC_PRICES * Place(shape.places, place).ac_table();
            passes[pass_count++] = {t.prices + entries, greater<uint8_t>(shape.first, 1),
                                    shape.last, shape.low_bit, shape.high_bit};
        }
    }
};

// Chooses one block's AC levels. Each scan in turn picks the coefficients that it will find, as
// the cheapest path through them: a coefficient's price depends on the run since the one before.
// Only the newest path and the two cheapest of the others are followed. That loses next to nothing,
// and leaves a loop without branches, whose state fits in registers.
class AcSearch {
    // A path is its cost times RANKS plus the rank of its end, among the coefficients that are open
    // to the scan. So the lesser of two paths is the cheaper, or else the one that ends earlier.
    static constexpr int RANKS = 64;
    static constexpr int DECISIVE = 256 * BIT;  // more than any price, and a path still fits an int

    const AcPlan& plan;
    const uint8_t* const were_empty;
    const int leaning;
    int16_t magnitudes[BLOCK], nearest[BLOCK];
    uint8_t places[RANKS], before[RANKS];  // by rank: on the cheapest path that ends there

    // What the error costs at one level, over what it does at another.
    INLINE int cost_over(int k, int level, int other) const {
        const int step = plan.steps[k];
        const int squares = (other - level) * step * (2 * magnitudes[k] - (level + other) * step);
        return clamp<int64_t>(int64_t(squares) * plan.weights[k] >> WEIGHT_BITS, -DECISIVE,
                              DECISIVE);
    }

    INLINE uint64_t at_least(int least) const {
        uint32_t low = 0, high = 0;
#pragma unroll
        for (int k = 0; k < 32; ++k) {
            low |= uint32_t(nearest[k] >= least) << k;
            high |= uint32_t(nearest[k + 32] >= least) << k;
        }
        return uint64_t(high) << 32 | low;
    }

    // The price of a band that has symbols to its end, stops early, or has none.
    struct Endings {
        int full, early, empty;
    };

    INLINE Endings endings_of(const uint16_t* prices, int index) const {
        if (!plan.progressive) return {0, prices[END_OF_BLOCK], prices[END_OF_BLOCK]};
        const auto empty_blocks = [&](int direction) INLINE_LAMBDA {
            int n = 0;
            while (n < RUN_REACH && were_empty[(n + 1) * direction] >> index & 1) ++n;
            return n;
        };
        const auto run = [&](int n)
                             INLINE_LAMBDA { return n ? prices[16 * (bit_length(n) - 1)] : 0; };
        const int earlier = 1 + empty_blocks(-1), later = empty_blocks(1);
        return {run(earlier) + run(later), run(earlier) + run(1 + later), run(earlier + 1 + later)};
    }

    INLINE void search(const AcPlan::Pass pass, int index, uint64_t large_enough) {
        const uint16_t* const prices = pass.prices;
        const uint64_t open = from_bit(pass.first) & ~from_bit(pass.last + 1) & ~found;
        if (!(large_enough & open)) return;
        const int unit = 1 << pass.shift, most = pass.refines ? 2 * unit - 1 : INT16_MAX;
        const int deferred = prices[DEFERRED] + leaning;
        const auto end_of = [](int path) INLINE_LAMBDA { return path & (RANKS - 1); };
        int newest = 0, cheapest = 0, second = 0;
        places[0] = 0;
        for (uint64_t left = large_enough & open; left; left &= left - 1) {
            const int k = lowest_bit(left), passed = bit_count(open & ~from_bit(k));
            const int level = lesser<int>(nearest[k], most), rank = passed + 1;
            const uint16_t* const runs = prices + 16 * passed + bit_length(level >> pass.shift);
            const auto extend = [&](int path) INLINE_LAMBDA {
                return path + RANKS * runs[-16 * end_of(path)];
            };
            const int best = lesser(lesser(extend(cheapest), extend(second)), extend(newest));
            levels[k] = level, places[rank] = k, before[rank] = end_of(best);
            second = lesser(second, greater(cheapest, newest)), cheapest = lesser(cheapest, newest);
            newest =
                best - end_of(best) + RANKS * (cost_over(k, level, unit - 1) - deferred) + rank;
        }
        const Endings endings = endings_of(prices, index);
        const auto finish = [&](int path) INLINE_LAMBDA {
            const int at = places[end_of(path)];
            return path + RANKS * (at == pass.last ? endings.full
                                   : at            ? endings.early
                                                   : endings.empty);
        };
        int rank = end_of(lesser(lesser(finish(cheapest), finish(second)), finish(newest)));
        if (rank) empty &= ~(1 << index);
        for (; rank; rank = before[rank]) {
            const int k = places[rank];
            found |= 1ull << k;
            if (pass.refines) continue;
            // The level below can only win where it is a size smaller.
            const int level = levels[k], below = greater(level - 1, unit);
            const uint16_t* const sizes = prices + 16 * (rank - 1 - before[rank]);
            const int saving =
                sizes[bit_length(level >> pass.shift)] - sizes[bit_length(below >> pass.shift)];
            levels[k] -= (level - below) * (cost_over(k, below, level) <= saving);
        }
    }

  public:
    uint64_t found = 0;     // the coefficients that are not zero
    int16_t levels[BLOCK];  // their magnitudes
    uint8_t empty = 255;    // a bit for each pass

    INLINE AcSearch(const AcPlan& plan, const int16_t* aims, const uint8_t* were_empty, int number)
        : plan(plan), were_empty(were_empty), leaning(leaning_of(number)) {
#pragma unroll
        for (int k = 0; k < BLOCK; ++k) magnitudes[k] = aims[ZIGZAG[k]];
#pragma unroll
        for (int k = 0; k < BLOCK; ++k) {
            magnitudes[k] = greater<int16_t>(magnitudes[k], -magnitudes[k]);
            nearest[k] = quantise(magnitudes[k], plan.reciprocals[k]);
        }
        uint64_t large_enough = 0;
        for (int i = 0, shift = -1; i < plan.pass_count; ++i) {
            const AcPlan::Pass pass = plan.passes[i];
            if (shift != pass.shift) shift = pass.shift, large_enough = at_least(1 << shift);
            search(pass, i, large_enough);
        }
    }

    // Calls visit(position, level, drift) for each level that is not zero.
    template <class Visit>
    INLINE void for_each_level(const int16_t* aims, const Visit& visit) const {
        for (uint64_t left = found; left; left &= left - 1) {
            const int k = lowest_bit(left), at = plan.zigzag[k], level = levels[k];
            const int sign = aims[at] >> 15;  // a branch on it would be wrong half of the time
            visit(at, (level ^ sign) - sign, level * (magnitudes[k] - level * plan.steps[k]));
        }
    }
};

// A DC level's price depends on the one before it, so the levels just below and above the aims
// form a chain. Paths merge within a few blocks, so stretches that overlap can be solved apart.
constexpr int DC_STRETCH = 24;
constexpr int DC_OVERLAP = 4;

// A component's blocks, in the order in which its DC scan codes them.
struct DcChain {
    const Frame& frame;
    const Component c;
    const uint16_t* prices;
    int columns, count, h, v;

    INLINE DcChain(const Trellis& t, int component)
        : frame(t.frame), c(t.frame.sampling.components[component]) {
        int i = 0;
        while (t.scans[i].first || place_of(t.scans[i], component) < 0) ++i;
        const ScanShape shape = t.scans[i];
        prices = t.prices + i * PRICES +
                 dc_entries(Place(shape.places, place_of(shape, component)).dc_table());
        h = shape.mcu_blocks > 1 ? c.h : 1, v = shape.mcu_blocks > 1 ? c.v : 1;
        columns = scan_columns(frame, shape), count = columns * scan_rows(frame, shape) * h * v;
    }

    INLINE int64_t operator[](int n) const {
        const int place = n & (h * v - 1), mcu = n >> (h + v - 2);  // factors are 1 or 2
        const BlockRow row(frame, c, mcu / columns * v + (place >> 1));
        return BLOCK * row[mcu % columns * h + (place & 1)];
    }

    INLINE int price(int difference) const {
        return prices[bit_length(greater(difference, -difference))];
    }
};

constexpr int DC_OF_SAMPLE = 8 << AIM_BITS;
constexpr int BLACK_DC = -128 * DC_OF_SAMPLE, WHITE_DC = 127 * DC_OF_SAMPLE;

// Passing black or white is free, but only as far as every decoder clamps alike.
INLINE int dc_cost(int aim, int value, uint32_t weight) {
    if (greater(value, -value) > (MID_GREY + MOST_OVERSHOOT) * DC_OF_SAMPLE) return 2 * MOST_COST;
    return error_cost(aim - clamp(value, BLACK_DC, WHITE_DC), weight);
}

// `add(counter, n)` must be atomic.
template <class Add>
INLINE void choose_dc_stretch(const Trellis& t, const DcChain& chain, int component, int begin,
                              const Add& add) {
    const int step = t.quantisers[component].steps[0] << AIM_BITS;
    const uint32_t weight = t.quantisers[component].weights[0];
    const int start = greater(begin - DC_OVERLAP, 0), end = lesser(begin + DC_STRETCH, chain.count);
    const int count = lesser(end + DC_OVERLAP, chain.count) - start;
    int16_t floors[DC_STRETCH + 2 * DC_OVERLAP];
    uint32_t from_upper[2] = {};
    int costs[2] = {}, last = 0, last_aim = 0, repeats = 0;
    const auto note_repeats = [&]() INLINE_LAMBDA {
        if (repeats)
            add(t.fits[component].repeats + descale(last_aim - BLACK_DC, AIM_BITS), repeats);
        repeats = 0;
    };
    for (int i = 0; i < count; ++i) {
        const int aim = clamp<int>(t.aims[chain[start + i]], BLACK_DC, WHITE_DC);
        const int floor = floors[i] = (aim + 1024 * step) / step - 1024;
        if (aim != last_aim) note_repeats(), last_aim = aim;
        else repeats += start + i >= begin && start + i < end;
        int next[2];
#pragma unroll
        for (int up = 0; up < 2; ++up) {
            const int lower = costs[0] + chain.price(floor + up - last);
            const int upper = costs[1] + chain.price(floor + up - last - 1);
            from_upper[up] |= uint32_t(upper < lower) << i;
            next[up] = (i ? lesser(lower, upper) : 0) + dc_cost(aim, (floor + up) * step, weight);
        }
        costs[0] = next[0], costs[1] = next[1], last = floor;
    }
    note_repeats();
    for (int i = count - 1, up = costs[1] < costs[0]; start + i >= begin; --i) {
        if (start + i < end) t.coefficients[chain[start + i]] = floors[i] + up;
        up = (up ? from_upper[1] : from_upper[0]) >> i & 1;
    }
}
