// Huffman coding on the GPU: a thread for each block. huffman_encode.h has the method.
#include "huffman_encode.h"

#include "look_back.cuh"

constexpr int THREADS = ENCODE_TILE_BLOCKS;
constexpr int BLOCK_WORDS = BLOCK / 2 + 1;  // the spare one puts each thread in its own bank

struct __align__(16) TileMemory {
    uint32_t blocks[THREADS][BLOCK_WORDS];
    uint8_t zigzag[BLOCK];
    EncodeJob job;
};

INLINE int load_job(const EncodeBatch& batch, EncodeJob& job) {
    const int index = find_job(batch.jobs, batch.count, &EncodeJob::first_tile, blockIdx.x);
    load_shared<THREADS>(job, batch.jobs[index]);
    return index;
}

INLINE uint64_t magnitudes_at_least(const uint32_t* block, int least) {
    uint64_t mask = 0;
#pragma unroll
    for (int k = 0; k < BLOCK; ++k) {
        const int value = int16_t(block[ZIGZAG[k] / 2] >> ZIGZAG[k] % 2 * 16);
        if (value >= least || value <= -least) mask |= 1ull << k;
    }
    return mask;
}

// A tile's blocks in shared memory, and what this thread needs in order to code its own.
struct Tile {
    const int index;  // of its job
    const EncodeJob& job;
    const ScanKind kind;
    const ScanBlocks scan;
    const Stretch stretch;
    const int n;
    const bool active;
    const BlockCoder coder;
    Band band;
    int context = 0;

    INLINE Tile(const EncodeBatch& batch, TileMemory& memory)
        : index(load_job(batch, memory.job)),
          job(memory.job),
          kind(kind_of(job.shape)),
          scan(job.frame, job.shape, job.restart_interval),
          stretch(scan, blockIdx.x - job.first_tile, THREADS),
          n(stretch.begin + threadIdx.x),
          active(n < stretch.end),
          coder{reinterpret_cast<const int16_t*>(memory.blocks[threadIdx.x]), memory.zigzag,
                Place(job.shape.places, n % job.shape.mcu_blocks), job.shape.low_bit} {
        if (active && kind <= FIRST_DC) context = dc_before(batch, job, scan, stretch, n);
        if (active && kind >= FIRST_AC) context = batch.runs[job.first_note + n];
        if (threadIdx.x < BLOCK) memory.zigzag[threadIdx.x] = ZIGZAG[threadIdx.x];
        load_blocks(batch.coefficients + BLOCK * stored_at(job, scan, lesser(n, stretch.end - 1)),
                    memory);
        __syncthreads();
        band = Band(kind, job.shape, [&](int least) {
            return magnitudes_at_least(memory.blocks[threadIdx.x], least);
        });
    }

    // Eight lanes load each block.
    static INLINE void load_blocks(const int16_t* own, TileMemory& memory) {
        uint4 rows[8];
#pragma unroll
        for (int i = 0; i < 8; ++i) {
            const uint64_t block = __shfl_sync(ALL_LANES, uint64_t(own), 4 * i + lane() / 8);
            rows[i] = __ldg(reinterpret_cast<const uint4*>(block) + lane() % 8);
        }
#pragma unroll
        for (int i = 0; i < 8; ++i) {
            uint32_t* const to =
                memory.blocks[threadIdx.x - lane() + 4 * i + lane() / 8] + lane() % 8 * 4;
            to[0] = rows[i].x, to[1] = rows[i].y, to[2] = rows[i].z, to[3] = rows[i].w;
        }
    }

    template <class Sink>
    INLINE void code(Sink& sink) const {
        if (active) coder.code(sink, kind, band, job.shape.first, context);
    }
};

KERNEL(THREADS) note_blocks(const EncodeBatch batch) {
    __shared__ TileMemory memory;
    const Tile tile(batch, memory);
    if (tile.active && tile.kind >= FIRST_AC)
        batch.notes[tile.job.first_note + tile.n] = note_of(tile.band, tile.job.shape);
}

KERNEL(THREADS) mark_runs(const EncodeBatch batch) {
    __shared__ EncodeJob job;
    load_job(batch, job);
    const ScanBlocks scan(job.frame, job.shape, job.restart_interval);
    const Stretch stretch(scan, blockIdx.x - job.first_tile, THREADS);
    const int n = stretch.begin + threadIdx.x;
    if (job.shape.first && n < stretch.end)
        mark_series(batch.notes + job.first_note, batch.runs + job.first_note, scan,
                    stretch.segment, n);
}

struct Tally {
    uint32_t* counts;

    INLINE void symbol(int entry, uint32_t, int) { atomicAdd(counts + entry, 1u); }
    INLINE void raw(uint32_t, int) {}
};

KERNEL(THREADS) count_symbols(const EncodeBatch batch) {
    __shared__ TileMemory memory;
    __shared__ uint32_t counts[BOOK_ENTRIES];
    for (int i = threadIdx.x; i < BOOK_ENTRIES; i += THREADS) counts[i] = 0;
    const Tile tile(batch, memory);
    Tally tally{counts};
    tile.code(tally);
    __syncthreads();
    for (int i = threadIdx.x; i < BOOK_ENTRIES; i += THREADS)
        if (counts[i]) atomicAdd(batch.books[tile.job.book].entries + i, counts[i]);
}

struct BitCounter {
    int total;

    INLINE void raw(uint32_t, int size) { total += size; }
};

// Writes into zeroed words, whose first and last it may share with other threads.
struct BitWriter {
    uint32_t* next;
    int filled;
    uint64_t pending;

    INLINE void raw(uint32_t bits, int size) {
        pending = pending << size | bits, filled += size;
        if (filled >= 32) atomicOr(next++, uint32_t(pending >> (filled -= 32)));
    }

    INLINE void flush() {
        if (filled) atomicOr(next, uint32_t(pending << (32 - filled)));
    }
};

// Packs the tile's bits from words[1] on, with ones after them, and returns how many there are.
INLINE int pack_bits(const Tile& tile, const uint32_t* book, uint32_t* words) {
    Coded<BitCounter> counter{{0}, book};
    tile.code(counter);
    int total;
    const int start = block_prefix<THREADS>(counter.total, total);
    for (int i = threadIdx.x; i < total / 32 + 3; i += THREADS) words[i] = 0;
    __syncthreads();
    Coded<BitWriter> writer{{words + 1 + start / 32, start % 32, 0}, book};
    tile.code(writer);
    if (threadIdx.x == THREADS - 1) writer.raw(255, 8);
    writer.flush();
    __syncthreads();
    return total;
}

// The tile's bytes, which start with the `phase` bits that the tiles before it left over.
struct TileBytes {
    const uint32_t* words;
    int phase, count;

    // Four of them, the first one highest, with zeros past the end.
    INLINE uint32_t word(int i) const {
        const int left = count - 4 * i;
        if (left <= 0) return 0;
        return __funnelshift_r(words[i + 1], words[i], phase) & ~0u << 8 * greater(4 - left, 0);
    }
};

INLINE int count_ff(uint32_t word) {
    return __popc((word & 0x7f7f7f7f) + 0x01010101 & word & 0x80808080);
}

// Writes the bytes with a zero after each FF (T.81 F.1.2.3), 16 to a thread at a time.
INLINE void write_stuffed(const TileBytes& bytes, uint8_t* to, uint8_t* staging) {
    for (int first = 0; first < bytes.count; first += 16 * THREADS) {
        const int start = first + 16 * threadIdx.x, count = clamp(bytes.count - start, 0, 16);
        uint32_t words[4];
        int size = count, total;
#pragma unroll
        for (int i = 0; i < 4; ++i) size += count_ff(words[i] = bytes.word(start / 4 + i));
        uint8_t* const staged = staging + uintptr_t(to) % 16;
        uint8_t* at = staged + block_prefix<THREADS>(size, total);
#pragma unroll
        for (int i = 0; i < 16; ++i) {
            const uint8_t byte = words[i / 4] >> (24 - i % 4 * 8);
            if (i < count) *at++ = byte;
            if (byte == MARKER_PREFIX) *at++ = 0;
        }
        __syncthreads();
        store_bytes<THREADS>(to, staged, total);
        to += total;
    }
}

KERNEL(THREADS) encode_scans(const EncodeBatch batch) {
    __shared__ TileMemory memory;
    __shared__ CodeBook book;
    __shared__ uint32_t words[THREADS * MOST_BLOCK_BITS / 32 + 4];
    const Tile tile(batch, memory);
    const Stretch& stretch = tile.stretch;
    load_shared<THREADS>(book, batch.books[tile.job.book]);
    const int bits = pack_bits(tile, book.entries, words);

    SharedWord *const sums = batch.words, *const tails = sums + batch.tiles;
    const bool starts_segment = stretch.begin == stretch.segment_begin;
    const int phase = sum_before(sums, blockIdx.x, bits, starts_segment) % 8 * !starts_segment;

    // Several tiles may share one byte, so the bits that they leave over are summed too.
    const int left_over = (phase + bits) % 8;
    const uint32_t last_bits = __funnelshift_l(words[bits / 32 + 1], words[bits / 32], bits);
    const int tail = (last_bits & ((1 << lesser(left_over, bits)) - 1)) << (8 - left_over);
    const uint32_t shared_byte =
        sum_before(tails, blockIdx.x, tail, starts_segment || phase + bits >= 8);
    if (!threadIdx.x) words[0] = shared_byte >> (8 - phase);
    __syncthreads();

    const TileBytes bytes{words, phase, stretch.whole_bytes(phase, bits)};
    int stuffed = 0;
    for (int i = threadIdx.x; 4 * i < bytes.count; i += THREADS) stuffed += count_ff(bytes.word(i));
    const int size = bytes.count + block_sum<THREADS>(stuffed) + stretch.marker_bytes();
    const int64_t end = sum_before(tails + batch.tiles, blockIdx.x, size) + size;
    if (!threadIdx.x && stretch.ends_scan) batch.ends[tile.index] = end;
    if (end > batch.capacity) return;
    write_stuffed(bytes, batch.output + end - size, reinterpret_cast<uint8_t*>(memory.blocks));
    if (threadIdx.x < stretch.marker_bytes())
        batch.output[end - 2 + threadIdx.x] =
            threadIdx.x ? restart_marker(stretch.segment) : MARKER_PREFIX;
}
