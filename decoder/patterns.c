/* The patterns method, which codes whole pixels exactly [4]. */
#include "coder.h"

enum { MARGIN = 4, INPUTS = 13, SETS = 64, AGES = 6, PATTERNS = 9, FIRST_PAGE_PATTERNS = 7 };
enum { FORESEEN, RECALLED, SPELT }; /* A pixel's outcome. */

typedef struct {
    uint64_t check_and_run, latest, earlier;
} Slot;

typedef struct {
    Coder coder;
    int channels, depth, table_bits;

    /* Mixing. A counter is its chance above 8 bits of count. */
    int32_t *counters;
    int32_t weights[SETS][INPUTS][AGES];
    int16_t logits[65536];
    uint64_t contexts[INPUTS];
    int inputs;

    int32_t flat_misses[32], flat_counts[32];

    /* The patterns around the current pixel, and the slots as they were read. */
    Slot *table;
    int patterns;
    uint64_t hashes[PATTERNS];
    int runs[PATTERNS];
    uint64_t colours[2][PATTERNS];

    /* The current pixel, in this page and in the one before, which is NULL on the first. */
    uint64_t *here;
    const uint64_t *behind;
    uint8_t *outcome;
    ptrdiff_t stride, near[24];
} Memory;

static uint64_t hash(uint64_t seed, uint64_t value) {
    return (seed + (uint64_t)((int64_t)seed >> 29) + value + 1) * 0x2545F4914F6CDD1Dull;
}

static uint64_t hash2(uint64_t seed, int64_t first, int64_t second) {
    return hash(hash(seed, (uint64_t)first), (uint64_t)second);
}

/* ---- Mixing [4.1]. */

static int mixed(Memory *m, int set, int decision) {
    int32_t *counters[INPUTS], *weights[INPUTS], logits[INPUTS];
    int64_t total = 0;
    for (int i = 0; i < m->inputs; i++) {
        counters[i] = &m->counters[m->contexts[i] >> (62 - m->table_bits) ^ (unsigned)decision];
        logits[i] = m->logits[(*counters[i] >> 14) + 32768];
        weights[i] = &m->weights[set][i][bits(*counters[i] & 255)];
        total += *weights[i] * logits[i];
    }
    int32_t probability = sigmoid(&m->coder, total >> 16);
    int bit = read_bit(&m->coder, probability);
    int32_t error = 65536 * bit - probability, goal = bit ? (1 << 21) - 1 : -(1 << 21);
    for (int i = 0; i < m->inputs; i++) {
        *weights[i] =
            clamp32(*weights[i] + ((error * logits[i] + (1 << 13)) >> 14), -(1 << 20), 1 << 20);
        int32_t chance = *counters[i] >> 8, count = *counters[i] & 255;
        chance += (goal - chance) >> bits(count + 1);
        *counters[i] = 256 * chance + count + (count < 30);
    }
    return bit;
}

/* ---- Spelling [4.4]. */

static int64_t slog(int64_t v) { return v >= 0 ? log_scale(v) >> 1 : -(log_scale(-v) >> 1); }

static int64_t read_difference(Memory *m, int first_set) {
    if (!mixed(m, first_set, 0)) return 0;
    int sign = mixed(m, first_set + 1, 1), length = 1;
    while (length < m->depth &&
           mixed(m, first_set + 1 + (int)least(length, 6), 2 * (int)least(length, 15) + sign))
        length++;
    int64_t size = 1;
    for (int i = 0; i < length - 1; i++) {
        size =
            2 * size + (i < 2 ? mixed(m, first_set + 8 + i, 16 + 8 * length + 4 * sign + (int)size)
                              : read_raw(&m->coder, 1));
    }
    return sign ? -size : size;
}

static int64_t channel_of(const Memory *m, uint64_t colour, int channel) {
    return (int64_t)(colour >> channel * m->depth) & (power(m->depth) - 1);
}

static uint64_t spell(Memory *m) {
    uint64_t colour = 0;
    int64_t last = 0, before = 0, largest = power(m->depth) - 1;
    m->inputs = 8;
    for (int turn = 0; turn < m->channels; turn++) {
        int channel = m->channels >= 3 && turn < 2 ? 1 - turn : turn;
        bool is_relative = m->channels >= 3 && (channel == 0 || channel == 2);
        int64_t near[6], green = is_relative ? channel_of(m, colour, 1) : 0;
        for (int i = 0; i < 6; i++) {
            uint64_t other = m->here[m->near[i]];
            near[i] = channel_of(m, other, channel) - (is_relative ? channel_of(m, other, 1) : 0);
        }
        int64_t w = near[0], n = near[1], nw = near[2], ne = near[3], ww = near[4], nn = near[5];
        int64_t smooth = (10 * w + 8 * n - 4 * nw + 4 * ne - ww - nn + 8) >> 4;
        int64_t median = clamp(w + n - nw, least(w, n), most(w, n));
        int64_t guess = clamp(green + ((median + smooth + 1) >> 1), 0, largest), c = guess - green;
        int64_t busy = log_scale(magnitude(w - nw) + magnitude(n - nw) + magnitude(n - ne) +
                                 ((magnitude(w - ww) + magnitude(n - nn)) >> 1));
        int64_t behind = m->behind ? channel_of(m, *m->behind, channel) - guess : 0;
        int64_t views[8][2] = {
            {busy >> 1, log_scale(magnitude(last)) >> 2},
            {slog(w + n - nw - c), busy >> 3},
            {slog(w - c), slog(n - c)},
            {slog(last), slog(before + behind) >> 1},
            {slog(w + ne - n - c), slog(2 * n - nn - c) >> 1},
            {slog(2 * w - ww - c), slog(smooth - c)},
            {(int64_t)colour, guess},
            {(int64_t)hash((uint64_t)w, (uint64_t)n),
             (int64_t)hash((uint64_t)guess, (uint64_t)last)},
        };
        for (int i = 0; i < 8; i++) {
            m->contexts[i] =
                hash2(hash(100 + (uint64_t)i, (uint64_t)turn), views[i][0], views[i][1]);
        }
        before = last;
        last = read_difference(m, 24 + 10 * turn);
        colour |= (uint64_t)((guess + last) & largest) << channel * m->depth;
    }
    return colour;
}

/* ---- Candidates [4.3]. */

static Slot *slot_of(const Memory *m, int pattern) {
    return &m->table[m->hashes[pattern] >> (64 - m->table_bits)];
}

static void look_up(Memory *m) {
    static const int lengths[] = {24, 12, 6, 4, 2, 1};
    uint64_t running = 0;
    for (int pattern = 5, done = 0; pattern >= 0; pattern--) {
        while (done < lengths[pattern]) running = hash(running, m->here[m->near[done++]]);
        m->hashes[pattern] = running;
    }
    m->hashes[6] = hash(6, m->here[-m->stride]);
    const uint64_t *b = m->behind;
    if (b) {
        running = hash(hash(hash(hash(m->hashes[3], 7), b[0]), b[-1]), b[1]);
        m->hashes[7] = hash(hash(running, b[-m->stride]), b[m->stride]);
        m->hashes[8] = hash(hash(m->hashes[4], 8), b[0]);
    }
    for (int pattern = 0; pattern < m->patterns; pattern++) {
        const Slot *slot = slot_of(m, pattern);
        bool is_known = slot->check_and_run >> 4 == m->hashes[pattern] >> 4;
        m->runs[pattern] = is_known ? (int)(slot->check_and_run & 15) : 0;
        m->colours[0][pattern] = slot->latest;
        m->colours[1][pattern] = slot->earlier;
    }
}

static void remember(Memory *m, uint64_t colour) {
    for (int pattern = 0; pattern < m->patterns; pattern++) {
        int run = m->runs[pattern];
        bool is_repeat = run && m->colours[0][pattern] == colour;
        Slot *slot = slot_of(m, pattern);
        slot->earlier = run ? m->colours[is_repeat][pattern] : colour;
        slot->latest = colour;
        slot->check_and_run =
            m->hashes[pattern] >> 4 << 4 | (uint64_t)(is_repeat ? least(run + 1, 15) : 1);
    }
}

/* Is the pixel this colour, given that it is none of the `rank` that were refused? */
static bool ask(Memory *m, int rank, uint64_t colour) {
    int64_t votes = 0, runs = 0, longest = PATTERNS, alike = 0;
    for (int pattern = m->patterns - 1; pattern >= 0; pattern--) {
        int vote = !m->runs[pattern]                  ? 0
                   : m->colours[0][pattern] == colour ? 1
                   : m->colours[1][pattern] == colour ? 2
                                                      : 3;
        votes = 4 * votes + vote;
        if (vote == 1) {
            runs = 16 * (runs & 15) + m->runs[pattern];
            longest = pattern;
        }
        m->contexts[4 + pattern] = hash(hash(m->hashes[pattern], colour), rank > 0);
    }
    ptrdiff_t around[] = {0, 1, m->stride, -1, -m->stride};
    for (int i = 0; i < 6; i++) alike = 2 * alike + (m->here[m->near[i]] == colour);
    for (int i = 0; m->behind && i < 5; i++) alike = 2 * alike + (m->behind[around[i]] == colour);
    int lately = 9 * m->outcome[-1] + 3 * m->outcome[0] + m->outcome[1],
        early = (int)least(rank, 2);
    m->contexts[0] = hash2(20 + (uint64_t)rank, votes, 0);
    m->contexts[1] = hash2(30 + (uint64_t)early, longest, runs);
    m->contexts[2] = hash2(40 + (uint64_t)early, alike, longest);
    m->contexts[3] = hash2(50 + (uint64_t)rank, lately, votes & 63);
    m->inputs = 4 + m->patterns;
    return mixed(m, 8 * early + (int)least(longest, 7), 0);
}

static void read_pixel(Memory *m, bool is_left_refused) {
    uint64_t refused[8] = {m->here[-1]}, colour = 0;
    int rank = is_left_refused, outcome = SPELT;
    bool is_photo = m->outcome[-1] == SPELT && m->outcome[0] == SPELT && m->outcome[1] == SPELT;
    look_up(m);
    for (int turn = 0; turn < 2 * m->patterns && rank < (is_photo ? 2 : 8) && outcome == SPELT;
         turn++) {
        int age = turn >= m->patterns, pattern = turn - age * m->patterns + FIRST_PAGE_PATTERNS;
        pattern -= pattern >= m->patterns ? m->patterns : 0;
        colour = m->colours[age][pattern];
        bool is_new = m->runs[pattern];
        for (int i = 0; i < rank; i++) is_new &= refused[i] != colour;
        if (!is_new) continue;
        if (ask(m, rank, colour)) outcome = rank ? RECALLED : FORESEEN;
        else refused[rank++] = colour;
    }
    *m->here = outcome == SPELT ? spell(m) : colour;
    *m->outcome = (uint8_t)outcome;
    remember(m, *m->here);
}

/* ---- Flat ground [4.2], pages and tiles. */

static bool differs_from_left(Memory *m, int context) {
    int bit = read_bit(&m->coder, clamp32(m->flat_misses[context] >> 12, 1, 65535));
    m->flat_counts[context] += m->flat_counts[context] < 4096; /* More would change nothing. */
    m->flat_misses[context] +=
        ((bit << 28) - m->flat_misses[context]) >> least(bits(m->flat_counts[context]) + 1, 12);
    return bit;
}

static void read_row(Memory *m, uint64_t *row, const uint64_t *behind, uint8_t *outcomes,
                     int width) {
    const uint64_t *ahead = row + 3;
    ptrdiff_t stride = m->stride;
    for (int x = 0, calm = 0; x < width; x++) {
        uint64_t left = row[x - 1];
        bool is_calm = left == row[x - 2] && left == ahead[x - stride] &&
                       left == ahead[x - 2 * stride] && left == ahead[x - 3 * stride];
        calm = is_calm ? calm + 1 : 0;
        if (calm >= 10 &&
            !differs_from_left(
                m, (int)least(bits(calm), 9) + (behind && behind[x] != behind[x - 1] ? 16 : 0))) {
            row[x] = left;
            outcomes[x] = FORESEEN;
            continue;
        }
        m->here = row + x;
        m->behind = behind ? behind + x : NULL;
        m->outcome = outcomes + x;
        read_pixel(m, calm >= 10);
    }
}

static void start_tile(Decoder *d, Memory *m, Bytes stream, ptrdiff_t stride) {
    static const int8_t near[24][2] = {{0, -1},  {-1, 0}, {-1, -1}, {-1, 1}, {0, -2},  {-2, 0},
                                       {-1, -2}, {-1, 2}, {-2, -1}, {-2, 1}, {-2, -2}, {-2, 2},
                                       {0, -3},  {-3, 0}, {-1, -3}, {-1, 3}, {-3, -1}, {-3, 1},
                                       {-2, -3}, {-2, 3}, {-3, -2}, {-3, 2}, {0, -4},  {-4, 0}};
    m->coder = new_coder(d, stream);
    m->stride = stride;
    for (int i = 0; i < 24; i++) m->near[i] = near[i][0] * stride + near[i][1];
    for (int i = 0; i < SETS * INPUTS * AGES; i++) ((int32_t *)m->weights)[i] = 14000;
    for (int i = 0; i < 32; i++) {
        m->flat_misses[i] = 1 << 22;
        m->flat_counts[i] = 0;
    }
    m->table = pca_allocate(d, power(m->table_bits), sizeof *m->table);
    m->counters = pca_allocate(d, power(m->table_bits + 2), sizeof *m->counters);
}

static void decode_tile(Decoder *d, Memory *m, Bytes stream, Box tile, const Request *request) {
    Box wanted = pca_overlap(tile, request->region);
    int width = width_of(tile), pages = request->channels / m->channels;
    /* A later row never changes an earlier one, unless a later page looks back at it. */
    int height = (pages == 1 ? wanted.bottom : tile.bottom) - tile.top;
    ptrdiff_t stride = width + 2 * MARGIN, page_size = stride * (height + 2 * MARGIN);
    start_tile(d, m, stream, stride);
    uint64_t *pixels = pca_allocate(d, least(pages, 2) * page_size, sizeof *pixels);
    uint8_t *outcomes = pca_allocate(d, stride, 1);
    int32_t *levels = pca_allocate(d, request->channels * area_of(wanted), sizeof *levels),
            *out = levels;
    if (failed(d)) return;
    for (int page = 0; page < pages; page++) {
        uint64_t *own = pixels + page % 2 * page_size + MARGIN * stride + MARGIN;
        const uint64_t *before = page ? own + (page % 2 ? -page_size : page_size) : NULL;
        m->patterns = page ? PATTERNS : FIRST_PAGE_PATTERNS;
        memset(outcomes, 0, (size_t)stride);
        for (int y = 0; y < height; y++) {
            read_row(m, own + y * stride, before ? before + y * stride : NULL, outcomes + MARGIN,
                     width);
        }
        for (int c = 0; c < m->channels; c++) {
            for (int y = wanted.top; y < wanted.bottom; y++) {
                const uint64_t *row = own + (y - tile.top) * stride + (wanted.left - tile.left);
                for (int x = 0; x < width_of(wanted); x++)
                    *out++ = (int32_t)channel_of(m, row[x], c);
            }
        }
    }
    request->deliver(d, request, (Piece){levels, wanted, wanted});
    void *used[] = {levels, outcomes, pixels, m->counters, m->table};
    for (int i = 0; i < 5; i++) pca_release(d, used[i]);
}

void pca_patterns(Decoder *d, Bytes section, const Request *request) {
    Memory *m = pca_allocate(d, 1, sizeof *m);
    if (!m) return;
    Reader r = pca_reader(d, section);
    Tiling tiling = {d->info.height, d->info.width, 1, 1};
    tiling.tile_height = (int)pca_number(&r, "a tile's side", 1, 2048);
    tiling.tile_width = (int)pca_number(&r, "a tile's side", 1, 2048);
    m->channels = (int)pca_number(&r, "a page's channels", 1, 4);
    m->depth = (int)pca_number(&r, "a channel's bits", 1, 25);
    m->table_bits = (int)pca_number(&r, "the table's bits", 10, 20);
    if (request->channels % m->channels || m->channels * m->depth > 64) {
        pca_fail(d, PCA_DAMAGED, "the pages do not fit the image");
    }
    Bytes *streams = pca_stream_table(&r, tile_count(tiling));
    for (int chance = 0, index = 0; chance < 65536; chance++) {
        while (index < 2 * SIGMOID_REACH && d->sigmoid[index] < chance) index++;
        m->logits[chance] = (int16_t)(index - SIGMOID_REACH);
    }
    Box tiles = pca_tiles_touching(tiling, request->region);
    for (int row = tiles.top; row < tiles.bottom; row++) {
        for (int column = tiles.left; column < tiles.right && !failed(d); column++) {
            Bytes stream = streams[(int64_t)row * tiles_across(tiling) + column];
            decode_tile(d, m, stream, pca_tile_box(tiling, row, column), request);
        }
    }
    pca_release(d, m);
}
