// The four kinds of progressive scan (T.81 G.1.2). A band's first scan gives its high bits, and
// each later one adds a bit.
#include "cpu.h"
#include "scans.h"

namespace {

// A copy of a segment's state that can live in registers.
struct Decoder {
    BitReader bits;
    int empty_blocks, first, last, low_bit;
    bool invalid = false, long_run = false;

    INLINE Symbol read(const DecodeTable& table, uint32_t& value_bits) {
        const Symbol symbol = table.look_up(bits, invalid);
        value_bits = bits.take(symbol.length());
        if (symbol.advance() == Symbol::END)
            empty_blocks = 1 << symbol.size() | (value_bits & ((1 << symbol.size()) - 1));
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
            block[ZIGZAG[k]] = symbol.value(value_bits) * (1 << low_bit);
            found |= 1ull << k;
        }
        nonzero |= found;
    }

    // Runs count only coefficients that are still zero. Each other one that a run passes has a
    // correction bit after the symbol. The masks find both without looking at the block.
    INLINE void refine_ac(const DecodeTable& table, int16_t* block, uint64_t& nonzero) {
        const uint64_t band = from_bit(first) & ~from_bit(last + 1), known = nonzero & band;
        uint64_t zeros = band & ~known, uncorrected = known, corrections = 0, found = 0;
        const auto correct = [&](uint64_t passed) INLINE_LAMBDA {
            int count = bit_count(uncorrected & passed);
            uncorrected &= ~passed;
            if (UNLIKELY(count > 32)) corrections = corrections << 32 | bits.take(32), count -= 32;
            corrections = corrections << count | bits.take(count);
        };
        while (!empty_blocks && (zeros | uncorrected)) {
            uint32_t sign;
            const Symbol symbol = read(table, sign);
            if (symbol.advance() == Symbol::END) break;
            for (int run = symbol.advance(); --run;) zeros &= zeros - 1;
            const uint64_t target = zeros & -zeros;
            zeros ^= target;
            correct(target - 1);
            if (UNLIKELY(symbol.size() != 1 || !target)) {
                invalid |= symbol.size() > 1, long_run |= symbol.size() == 1;
                continue;
            }
            block[ZIGZAG[lowest_bit(target)]] = (int(sign & 1) * 2 - 1) * (1 << low_bit);
            found |= target;
        }
        correct(~0ull);
        nonzero |= found;
        if (corrections) apply(block, known, corrections << (64 - bit_count(known)));
    }

    INLINE void apply(int16_t* block, uint64_t known, uint64_t corrections) const {
        for (; corrections; corrections <<= 1, known &= known - 1) {
            int16_t& value = block[ZIGZAG[lowest_bit(known)]];
            value += (int(corrections >> 63) << low_bit) * (value >> 15 | 1);
        }
    }
};

template <class Step>
INLINE int for_each_mcu(ProgressiveSegment& s, int x, int stop, const Step& step) {
    const ScanShape& shape = s.job.shape;
    Decoder decoder{s.bits, s.empty_blocks, shape.first, shape.last, shape.low_bit};
    for (const BitCount end = s.end; x < stop; ++x) {
        step(decoder, x);
        if (UNLIKELY(decoder.invalid | decoder.long_run | (decoder.bits.position() > end))) {
            s.fault = fault_at(decoder.bits.position(), end, decoder.invalid, decoder.long_run);
            break;
        }
    }
    s.bits = decoder.bits, s.empty_blocks = decoder.empty_blocks;
    return x;
}

VECTORISED int decode_dc(ProgressiveSegment& s, int y, int begin, int stop) {
    const ScanShape shape = s.job.shape;
    const McuRow row(s.job.frame, shape, y);
    return for_each_mcu(s, begin, stop, [&](Decoder& decoder, int x) INLINE_LAMBDA {
        for (int i = 0; i < shape.mcu_blocks; ++i) {
            int16_t& value = s.coefficients[BLOCK * row.block(x, i)];
            if (shape.high_bit) {
                value |= decoder.bits.take(1) << shape.low_bit;
                continue;
            }
            const Place place(shape.places, i);
            uint32_t value_bits;
            const Symbol symbol = decoder.read(s.codes.tables[place.dc_table()], value_bits);
            s.dc.add(place.component(), symbol.value(value_bits));
            value = s.dc.get(place.component()) * (1 << shape.low_bit);
        }
    });
}

template <bool REFINE>
INLINE int decode_ac(ProgressiveSegment& s, int y, int begin, int stop) {
    const ScanShape& shape = s.job.shape;
    const BlockRow row(s.job.frame, first_component(s.job.frame, shape), y);
    const DecodeTable& table = s.codes.tables[FIRST_AC_SLOT + Place(shape.places, 0).ac_table()];
    int16_t* const coefficients = s.coefficients;
    uint64_t* const masks = s.masks;
    return for_each_mcu(s, begin, stop, [&](Decoder& decoder, int x) INLINE_LAMBDA {
        int16_t* const block = coefficients + BLOCK * row[x];
        __builtin_prefetch(block + 4 * BLOCK, 1), __builtin_prefetch(block + 9 * BLOCK / 2, 1);
        if (REFINE) decoder.refine_ac(table, block, masks[row[x]]);
        else if (!decoder.empty_blocks) decoder.first_ac(table, block, masks[row[x]]);
        decoder.empty_blocks -= decoder.empty_blocks > 0;
    });
}

VECTORISED int decode_first_ac(ProgressiveSegment& s, int y, int begin, int stop) {
    return decode_ac<false>(s, y, begin, stop);
}

VECTORISED int decode_later_ac(ProgressiveSegment& s, int y, int begin, int stop) {
    return decode_ac<true>(s, y, begin, stop);
}

}  // namespace

int ProgressiveSegment::decode(int y, int begin, int stop) {
    if (!job.shape.first) return decode_dc(*this, y, begin, stop);
    return (job.shape.high_bit ? decode_later_ac : decode_first_ac)(*this, y, begin, stop);
}
