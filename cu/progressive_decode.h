// The four kinds of progressive scan (T.81 G.1.2). A band's first scan gives its high bits, and
// each later one adds a bit.
//
// A refining scan cannot be cut into pieces, since the meaning of its bits depends on the block.
// But scans can run side by side, each a row behind the one that it builds on.
#pragma once

#include "huffman_decode.h"

// Blocks and masks start as zeros. A block's mask says which of its AC coefficients are no longer
// zero, in zig-zag order.
struct BandDecoder {
    BitReader bits;
    const uint8_t* zigzag;
    int first, last, low_bit;
    int empty_blocks = 0;  // still to come in a run
    DcSums dc = {};
    bool invalid = false, long_run = false;

    INLINE uint64_t band() const { return from_bit(first) & ~from_bit(last + 1); }

    INLINE Symbol read(const DecodeTable& table, uint32_t& value_bits) {
        const Symbol symbol = table.look_up(bits, invalid);
        value_bits = bits.take(symbol.length());
        if (symbol.advance() == Symbol::END) empty_blocks = symbol.run_of_blocks(value_bits);
        return symbol;
    }

    INLINE void first_ac(const DecodeTable& table, int16_t* block, uint64_t& nonzero) {
        uint64_t found = 0;
        for (int k = first - 1; k < last;) {
            uint32_t value_bits;
            const Symbol symbol = read(table, value_bits);
            if (symbol.advance() == Symbol::END) break;
            k += symbol.advance();
            if (UNLIKELY(!symbol.size())) continue;
            if (UNLIKELY(long_run = k > last)) break;
            block[zigzag[k]] = symbol.value(value_bits) * (1 << low_bit);
            found |= 1ull << k;
        }
        nonzero |= found;
    }

    // Runs count only coefficients that are still zero. Each other one that a run passes has a
    // correction bit after the symbol. The masks find both without looking at the block.
    INLINE void refine_ac(const DecodeTable& table, int16_t* block, uint64_t& nonzero) {
        const uint64_t known = nonzero & band();
        uint64_t zeros = band() & ~known, uncorrected = known, corrections = 0, found = 0;
        const auto pass = [&](uint64_t passed) INLINE_LAMBDA {
            int count = bit_count(uncorrected & passed);
            uncorrected &= ~passed;
            for (; UNLIKELY(count > 31); count -= 31)
                corrections = corrections << 31 | bits.take(31);
            corrections = corrections << count | bits.take(count);
        };
        while (!empty_blocks && (zeros | uncorrected)) {
            uint32_t sign;
            const Symbol symbol = read(table, sign);
            if (symbol.advance() == Symbol::END) break;
            for (int run = symbol.advance(); --run;) zeros &= zeros - 1;
            const uint64_t target = zeros & -zeros;
            zeros ^= target;
            pass(target - 1);
            if (UNLIKELY(symbol.size() != 1 || !target)) {
                invalid |= symbol.size() > 1, long_run |= symbol.size() == 1;
                continue;
            }
            block[zigzag[lowest_bit(target)]] = (int(sign & 1) * 2 - 1) * (1 << low_bit);
            found |= target;
        }
        pass(~0ull);
        nonzero |= found;
        if (corrections) correct(block, known, corrections << (64 - bit_count(known)));
    }

    INLINE void correct(int16_t* block, uint64_t known, uint64_t corrections) const {
        for (; corrections; corrections <<= 1, known &= known - 1) {
            int16_t& value = block[zigzag[lowest_bit(known)]];
            value += (int(corrections >> 63) << low_bit) * (value >> 15 | 1);
        }
    }

    INLINE void read_ac(bool refine, const DecodeTable& table, int16_t* block, uint64_t& nonzero) {
        if (refine) refine_ac(table, block, nonzero);
        else if (!empty_blocks) first_ac(table, block, nonzero);
        empty_blocks -= empty_blocks > 0;
    }

    // What the scan adds to a DC coefficient.
    INLINE int read_dc(const ScanCodes& codes, Place place) {
        if (codes.shape.high_bit) return bits.take(1) << low_bit;
        uint32_t value_bits;
        const Symbol symbol = read(codes.tables[place.dc_table()], value_bits);
        dc.add(place.component(), symbol.value(value_bits));
        return dc.get(place.component()) * (1 << low_bit);
    }

    INLINE bool is_sound(BitCount end) const {
        return !(invalid | long_run | (bits.position() > end));
    }
};

struct Decoded {
    Fault fault;
    int mcus;  // that are whole
    BitCount position;
};

struct ProgressiveScan {
    const ScanJob& job;
    const ScanCodes& codes;
    int16_t* coefficients;
    uint64_t* masks;

    INLINE const DecodeTable& ac_table() const {
        return codes.tables[FIRST_AC_SLOT + Place(job.shape.places, 0).ac_table()];
    }

    // Decodes MCUs x to `stop` of row y, and returns where it stopped, which is early on a fault.
    INLINE int dc_row(BandDecoder& decoder, int y, int x, int stop, BitCount end) const {
        const ScanShape shape = job.shape;
        const McuRow row(job.frame, shape, y);
        for (; x < stop; ++x) {
            for (int i = 0; i < shape.mcu_blocks; ++i) {
                const int bits = decoder.read_dc(codes, Place(shape.places, i));
                int16_t& value = coefficients[BLOCK * row.block(x, i)];
                value = shape.high_bit ? value | bits : bits;
            }
            if (UNLIKELY(!decoder.is_sound(end))) break;
        }
        return x;
    }

    // `reach(y)` is told of each row of the frame's MCUs, and returns when that row may be decoded.
    // `ac_row` is like `dc_row`, but is given the row's blocks.
    template <class Reach, class AcRow>
    INLINE Decoded decode(int segment, const uint8_t* data, int size, const Reach& reach,
                          const AcRow& ac_row) const {
        const ScanShape shape = job.shape;
        const int columns = scan_columns(job.frame, shape),
                  count = columns * scan_rows(job.frame, shape);
        const int v = shape.mcu_blocks > 1 ? 1 : first_component(job.frame, shape).v;
        const int first = segment * job.restart_interval;
        const int last = job.restart_interval ? lesser(first + job.restart_interval, count) : count;
        const BitCount end = BitCount(size) * 8;
        BandDecoder decoder{{data, 0}, codes.positions + 1, shape.first, shape.last, shape.low_bit};
        Fault fault = NO_FAULT;
        int mcu = first;
        while (mcu < last && !fault) {
            const int y = mcu / columns, x = mcu % columns,
                      stop = lesser(last - y * columns, columns);
            reach(y / v);
            const BlockRow row(job.frame, first_component(job.frame, shape), y);
            mcu = y * columns + (shape.first ? ac_row(decoder, row, x, stop, end)
                                             : dc_row(decoder, y, x, stop, end));
            fault = fault_at(decoder.bits.position(), end, decoder.invalid, decoder.long_run);
        }
        return {fault, mcu - first, decoder.bits.position()};
    }
};

// The scan that must stay ahead of this one, or -1. DC scans follow each other, as do the AC scans
// of a component, which share its masks.
INLINE int earlier_scan(const ScanJob* jobs, int index) {
    const auto chain = [&](int i) {
        return jobs[i].shape.first ? Place(jobs[i].shape.places, 0).component() : MOST_COMPONENTS;
    };
    for (int i = index - 1; i >= 0 && jobs[i].frame.first_block == jobs[index].frame.first_block;
         --i)
        if (jobs[i].shape.progressive && chain(i) == chain(index)) return i;
    return -1;
}
