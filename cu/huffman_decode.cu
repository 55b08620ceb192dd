// Huffman decoding on the GPU: a thread for each piece. huffman_decode.h has the method.
#include "huffman_decode.h"
#include "look_back.cuh"

constexpr int THREADS = 256;
constexpr int THREAD_BYTES = CHUNK_BYTES / THREADS;
static_assert(THREADS == TILE_PIECES && THREAD_BYTES == sizeof(uint4));

// Drops markers and stuffed zeros (T.81 B.1.1.5), and notes where each segment ends.
KERNEL(THREADS) unstuff(const ScanBatch batch) {
    __shared__ __align__(16) uint8_t staged[CHUNK_BYTES + 16];
    const int index = find_job(batch.jobs, batch.count, &ScanJob::first_chunk, blockIdx.x);
    const ScanJob& job = batch.jobs[index];
    const int chunk = blockIdx.x - job.first_chunk, segments = job.segments;
    const int skew = uintptr_t(job.data) % THREAD_BYTES;
    const int start = chunk * CHUNK_BYTES + threadIdx.x * THREAD_BYTES - skew;
    const int count = clamp(job.size - start, 0, THREAD_BYTES);
    const unsigned in_scan = ((1 << count) - 1) & ~0u << greater(-start, 0);

    // A byte's meaning depends only on the one before it. An FF counts once the next one is seen.
    uint4 loaded = {};
    if (count) loaded = *reinterpret_cast<const uint4*>(job.data + start);
    const uint32_t words[] = {loaded.x, loaded.y, loaded.z, loaded.w};
    const auto byte = [&](int i) { return int(words[i / 4] >> i % 4 * 8 & 255); };
    unsigned prefixes = 0, zeros = 0;
#pragma unroll
    for (int i = 0; i < THREAD_BYTES; ++i)
        prefixes |= (byte(i) == MARKER_PREFIX) << i, zeros |= (byte(i) == 0) << i;
    const unsigned prefixed =
        (prefixes & in_scan) << 1 | (count && start > 0 && job.data[start - 1] == 255);
    const unsigned others = ~prefixes & in_scan;
    const unsigned markers = others & prefixed & ~zeros, kept = others & ~markers;

    unsigned total;
    const unsigned before =
        block_prefix<THREADS, unsigned>(__popc(kept) | __popc(markers) << 16, total);
    const int total_kept = total & 0xffff;
    const uint64_t earlier =
        sum_before(batch.words + job.first_chunk, chunk, total_kept | uint64_t(total >> 16) << 31);
    const uint32_t kept_earlier = earlier & 0x7fffffff, markers_earlier = earlier >> 31;

    uint8_t* const to = batch.streams + job.stream + kept_earlier;
    uint8_t* const from = staged + uintptr_t(to) % 16;
    int at = before & 0xffff;
#pragma unroll
    for (int i = 0; i < THREAD_BYTES; ++i)
        if (kept >> i & 1) from[at++] = prefixed >> i & 1 ? MARKER_PREFIX : byte(i);

    uint32_t* const ends = batch.segment_ends + job.first_segment;
    int segment = markers_earlier + (before >> 16);
    for (unsigned left = markers; left && segment < segments; left &= left - 1, ++segment) {
        const int i = __ffs(left) - 1;
        ends[segment] = kept_earlier + (before & 0xffff) + __popc(kept & ((1 << i) - 1));
        if (segment < segments - 1 && job.data[start + i] != restart_marker(segment))
            batch.damaged[index] = true;
    }
    const bool ends_unmarked = count && start + count == job.size && segment < segments;
    if (ends_unmarked) ends[segment] = kept_earlier + at;
    __syncthreads();
    store_bytes<THREADS>(to, from, total_kept);
}

// Flat areas repeat one MCU, and a decoder that is out of step in them can stay so. With pieces
// that hold a whole number of flat MCUs, all such pieces are alike, and share one state.
INLINE int piece_size(const ScanCodes& codes, int least) {
    int flat_bits = 0;
#pragma unroll 1
    for (int i = 0; i < codes.period; ++i) {
        const Place place(codes.shape.places, i);
        flat_bits += codes.tables[place.dc_table()].zero_length +
                     codes.tables[FIRST_AC_SLOT + place.ac_table()].zero_length;
    }
    const int unit = flat_bits ? flat_bits >> lesser(__ffs(flat_bits) - 1, 3) : 1;
    return ceil_div(least, unit) * unit;
}

struct Piece {
    int segment;
    int rank;  // in its segment
    const uint8_t* data;
    int size;       // 0 for a spare piece
    int remaining;  // bytes to the segment's end
    bool last;      // in its segment
};

// Segment s starts with piece start / size + s, which leaves every segment enough pieces.
INLINE Piece find_piece(const uint8_t* stream, const uint32_t* ends, int segments, int size,
                        int n) {
    const auto start = [&](int segment) { return segment ? int(ends[segment - 1]) : 0; };
    int segment = 0;
    for (int step = 1 << bit_length(segments - 1) >> 1; step; step /= 2) {
        const int next = segment + step;
        if (next < segments && start(next) / size + next <= n) segment = next;
    }
    const int rank = n - start(segment) / size - segment;
    const int begin = lesser<int64_t>(start(segment) + int64_t(rank) * size, ends[segment]);
    const int remaining = ends[segment] - begin;
    return {segment,        rank,
            stream + begin, lesser(size, remaining),
            remaining,      remaining <= size && (remaining || !rank)};
}

// The first thread of the stretch of identical pieces that this thread's is in. A stretch leaves
// out the first such piece, whose entry may still belong to what came before.
INLINE int stretch_head(const Piece& piece, int size) {
    __shared__ unsigned heads[THREADS / WARP];
    bool repeats = threadIdx.x && piece.rank >= 2 && piece.size == size;
    for (int i = size - 1; repeats && i >= -size; --i)
        repeats = piece.data[i] == piece.data[i - size];
    int warp = threadIdx.x / WARP;
    unsigned earlier = __ballot_sync(ALL_LANES, !repeats);
    if (!lane()) heads[warp] = earlier;
    __syncthreads();
    for (earlier &= (2u << lane()) - 1; !earlier;) earlier = heads[--warp];
    return warp * WARP + bit_length(earlier) - 1;
}

// A tile's word holds its entry and its exit. SETTLED says that the one leads to the other, and
// PROVEN that the entry is the true one.
constexpr uint64_t SETTLED = 1ull << 32, PROVEN = 1ull << 33;

// Whether the tiles just before this one are settled, each on the exit before it, back to a proven
// one. The first warp calls this, each lane with the word of one of them, the nearest first.
INLINE bool is_proven(uint64_t word, State entry) {
    const State next_entry = __shfl_up_sync(ALL_LANES, State(word >> 16), 1);
    const bool linked = word & SETTLED && State(word) == (lane() ? next_entry : entry);
    const unsigned proven = __ballot_sync(ALL_LANES, word & PROVEN ? 1 : 0);
    return !(__ballot_sync(ALL_LANES, !linked) & lanes_through_first(proven)) && proven;
}

struct Synchronised {
    State entry;
    int blocks;
};

// What `guess_entries` found for this thread's piece.
struct Guesses {
    Guess known[GUESSES];

    INLINE Guesses(const Guess* all, int period) {
#pragma unroll
        for (int i = 0; i < GUESSES; ++i)
            known[i] = all[(blockIdx.x * GUESSES + (i < period ? i : 0)) * THREADS + threadIdx.x];
    }

    // Sets `measure` if this entry was among them.
    INLINE bool recall(State entry, Measure& measure) const {
        bool found = false;
#pragma unroll
        for (const Guess& guess : known)
            if (guess.entry == entry) measure = {guess.exit, guess.blocks}, found = true;
        return found;
    }
};

INLINE Synchronised synchronise(const ScanCodes& codes, const Piece& piece, int size,
                                const Guess* all_guesses, SharedWord* words, int tile) {
    __shared__ State entries[THREADS], exits[THREADS];
    const int t = threadIdx.x, head = stretch_head(piece, size);
    const bool follows = piece.rank && piece.size;
    const Guesses guesses(all_guesses, codes.period);
    State entry = guesses.known[0].entry, tile_entry = entry, wanted;
    Measure measure = {};
    for (bool stale = true;;) {
        if (stale && piece.size && !guesses.recall(entry, measure))
            measure = measure_piece(codes, piece.data, piece.size, entry);
        do {
            entries[t] = entry, exits[t] = measure.exit;
            __syncthreads();
            const bool alike = head < t && entries[head] == exits[head];
            wanted = t ? exits[alike ? head : t - 1] : entry;
            stale = follows && wanted != entry && guesses.recall(wanted, measure);
            if (stale) entry = wanted;
        } while (__syncthreads_or(stale));

        const State exit = exits[THREADS - 1];
        bool proven = false;
        if (t < WARP) {
            const uint64_t word = tile > t ? words[tile - 1 - t] : SETTLED | PROVEN;
            if (!t && word) wanted = tile_entry = State(word);
            proven = is_proven(word, tile_entry);
        }
        stale = follows && wanted != entry;
        if (stale) entry = wanted;
        const bool settled = !__syncthreads_or(stale);
        if (!t)
            words[tile] = exit | uint64_t(tile_entry) << 16 | settled * (SETTLED | proven * PROVEN);
        if (!settled) continue;
        if (__syncthreads_or(proven)) return {entry, measure.blocks};
        __nanosleep(100);
    }
}

// The sum of x over the earlier pieces of this piece's segment.
INLINE uint64_t segment_prefix(uint64_t x, int rank, SharedWord* words, int tile) {
    __shared__ uint64_t prefixes[THREADS];
    __shared__ int last_start;
    const int start = int(threadIdx.x) - rank;
    uint64_t total;
    const uint64_t prefix = block_prefix<THREADS>(x, total);
    prefixes[threadIdx.x] = prefix;
    if (threadIdx.x == THREADS - 1) last_start = start;
    __syncthreads();
    const bool afresh = last_start >= 0;
    const uint64_t carry =
        sum_before(words, tile, total - (afresh ? prefixes[last_start] : 0), afresh);
    return start >= 0 ? prefix - prefixes[start] : prefix + carry;
}

// A warp zeroes its threads' blocks together, which also brings them into the cache.
INLINE void clear_runs(const BlockRun& run) {
    for (int owner = 0; owner < WARP; ++owner) {
        const uint64_t start = __shfl_sync(ALL_LANES, uint64_t(run.blocks), owner);
        const int rows = 8 * __shfl_sync(ALL_LANES, run.count, owner);
        for (int i = lane(); i < rows; i += WARP) reinterpret_cast<uint4*>(start)[i] = uint4{};
    }
    __syncwarp();
}

// A tile's job and tables in shared memory, and this thread's piece.
struct Tile {
    int index, number, size;  // its job's, its own in that job, and its pieces'
    Piece piece;

    // False if the scan is too damaged to start on.
    INLINE bool load(const ScanBatch& batch, int in_batch, ScanJob& job, ScanCodes& codes) {
        index = find_job(batch.jobs, batch.count, &ScanJob::first_tile, in_batch);
        load_shared<THREADS>(job, batch.jobs[index]);
        const bool valid =
            codes.build<THREADS>(job, batch.standard_tables, threadIdx.x, [] { __syncthreads(); });
        const uint32_t* const ends = batch.segment_ends + job.first_segment;
        if (__syncthreads_or(!valid) || !ends[job.segments - 1]) return false;
        number = in_batch - job.first_tile, size = piece_size(codes, batch.piece_bytes);
        piece = find_piece(batch.streams + job.stream, ends, job.segments, size,
                           number * THREADS + threadIdx.x);
        return true;
    }
};

KERNEL(THREADS, 4) guess_entries(const ScanBatch batch) {
    __shared__ ScanJob job;
    __shared__ ScanCodes codes;
    Tile tile;
    const int place = blockIdx.x % GUESSES;
    if (!tile.load(batch, blockIdx.x / GUESSES, job, codes) || place >= codes.period) return;
    const Piece& piece = tile.piece;
    const int lead_in = piece.size ? lesser(piece.rank * tile.size, LEAD_IN_BYTES) : 0;
    const State guess = start_of_block(piece.rank ? place : 0);
    const State entry = measure_piece(codes, piece.data - lead_in, lead_in, guess).exit;
    const Measure measure = measure_piece(codes, piece.data, piece.size, entry);
    batch.guesses[blockIdx.x * THREADS + threadIdx.x] = {entry, measure.exit, measure.blocks};
}

KERNEL(THREADS, 4) decode_scans(const ScanBatch batch) {
    __shared__ ScanJob job;
    __shared__ ScanCodes codes;
    Tile own;
    if (!own.load(batch, blockIdx.x, job, codes)) return void(batch.damaged[own.index] = true);
    const Piece& piece = own.piece;
    const int index = own.index, tile = own.number;
    SharedWord* const words = batch.words + batch.chunks + job.first_tile;
    const Synchronised start = synchronise(codes, piece, own.size, batch.guesses, words, tile);

    const ScanBlocks scan(job.frame, job.shape, job.restart_interval);
    const int64_t before = segment_prefix(start.blocks, piece.rank, words + batch.tiles, tile);
    const BlockRun run =
        run_of(batch.coefficients, scan, job.shape.mcu_blocks, piece.segment, before, start.blocks);
    clear_runs(run);
    const Written written = write_blocks<false>(codes, piece.data, lesser(piece.remaining, 1 << 20),
                                                start.entry, run, INT32_MAX);
    if (written.fault || (piece.last && before + start.blocks < scan.in_segment(piece.segment)))
        batch.damaged[index] = true;

    const DcSums dc{segment_prefix(written.dc.packed, piece.rank, words + 2 * batch.tiles, tile)};
    resolve_dc(job.shape, run, dc);
}
