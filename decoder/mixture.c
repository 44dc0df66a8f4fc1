/* A sample's distribution around its guess: three logistics, shaped by a small network [6.3]. */
#include "prediction.h"

enum { SHARE, WIDTH, OFFSET, FEATURES = INPUTS + LANES };
#define FLOOR 1e-4
static const double limits[] = {6, 5, 64};

static double growth(double size) {
    double eighth = size * 0.125, v = 1 + eighth * (1 + 0.5 * eighth);
    v *= v;
    v *= v;
    return v * v;
}

static double rough_exp(double v) { return v < 0 ? 1 / growth(-v) : growth(v); }

static double rough_sigmoid(double v) {
    double tail = 1 / (1 + growth(fabs(v)));
    return v < 0 ? tail : 1 - tail;
}

void pca_start_mixture(Mixture *m, int32_t span) {
    *m = (Mixture){.span = span};
    for (int64_t n = 0; n < INPUTS * LANES; n++) {
        m->first_layer[n / LANES][n % LANES] = (float)((n * n * 40503 >> 7 & 255) - 128) / 1024;
    }
}

static void foresee(Mixture *m) {
    static const double first_sharpness[] = {0.8, 0.0, 1.6};
    float even[LANES] = {0}, odd[LANES] = {0};
    double shares = 0;
    for (int j = 0; j < LANES; j++) {
        for (int i = 0; i < INPUTS; i += 2) {
            even[j] += m->first_layer[i][j] * m->features[i];
            odd[j] += m->first_layer[i + 1][j] * m->features[i + 1];
        }
    }
    for (int j = 0; j < LANES; j++) {
        float sum = even[j] + odd[j];
        m->features[INPUTS + j] = sum > 0 ? sum : 0;
    }
    for (int output = 0; output < OUTPUTS; output++) {
        float sums[LANES] = {0};
        for (int j = 0; j < LANES; j++) {
            for (int i = j; i < FEATURES + j; i += LANES) {
                sums[j] += m->last_layer[output][i] * m->features[i];
            }
        }
        m->outputs[output] = held(total(sums), -limits[output % 3], limits[output % 3]);
    }
    for (int part = 0; part < PARTS; part++) {
        const double *own = m->outputs + 3 * part;
        shares += m->shares[part] = rough_exp(own[SHARE]);
        m->sharpness[part] = rough_exp(first_sharpness[part] - own[WIDTH]) / m->base;
        m->means[part] = m->guess + m->base * own[OFFSET];
    }
    for (int part = 0; part < PARTS; part++) m->shares[part] /= shares;
}

/* Of a level's lower edge, on a part's own scale. */
static double place(const Mixture *m, int part, int64_t level) {
    return ((double)level - 0.5 - m->means[part]) * m->sharpness[part];
}

static int32_t search(const Mixture *m, Coder *coder) {
    int64_t low = 0, high = m->span;
    int64_t split = (int64_t)(m->guess + 0.5), stride = 1 + (int64_t)(m->base * 0.5);
    double below = 0, above = 1, each = FLOOR / (m->span + 1);
    while (low < high) {
        double mass = 0;
        split = clamp(split, low + 1, high);
        for (int p = 0; p < PARTS; p++) mass += m->shares[p] * rough_sigmoid(place(m, p, split));
        double upper = held(above - mass, 0, 1) + each * (double)(high - split + 1);
        double lower = held(mass - below, 0, 1) + each * (double)(split - low);
        if (read_bit(coder, clamp32((int32_t)(65536 * upper / (upper + lower)), 1, 65535))) {
            low = split;
            below = mass;
            split += stride;
        } else {
            high = split - 1;
            above = mass;
            split -= stride;
        }
        if (low > 0 && high < m->span) split = (low + high + 1) >> 1;
        else stride *= 2;
    }
    return (int32_t)low;
}

static void learn(Mixture *restrict m, int32_t level) {
    double slopes[OUTPUTS], likelihood = FLOOR / (m->span + 1);
    for (int part = 0; part < PARTS; part++) {
        double start = place(m, part, level), end = place(m, part, level + 1);
        double below = level > 0 ? rough_sigmoid(start) : 0;
        double above = level < m->span ? rough_sigmoid(end) : 1;
        double first = below * (1 - below), last = above * (1 - above), share = m->shares[part];
        likelihood += slopes[3 * part + SHARE] = share * (above - below);
        slopes[3 * part + WIDTH] = share * (start * first - end * last);
        slopes[3 * part + OFFSET] = share * (first - last) * m->sharpness[part] * m->base;
    }
    float squares[LANES] = {0}, blame[LANES] = {0};
    for (int j = 0; j < LANES; j++) {
        for (int i = j; i < FEATURES + j; i += LANES) squares[j] += m->features[i] * m->features[i];
    }
    double rate = (0.002 + 40.0 / (8000 + m->seen++)) * (64 / held(total(squares), 64, 1e30));
    for (int output = 0; output < OUTPUTS; output++) {
        double slope = slopes[output] / likelihood;
        if (output % 3 == SHARE) slope -= m->shares[output / 3];
        double step = held(slope, -8, 8) * rate, value = m->outputs[output];
        if (fabs(slope) < 1e-9 || (fabs(value) == limits[output % 3] && value * slope > 0))
            step = 0;
        float *row = m->last_layer[output], direct = (float)(step * 0.2);
        add_scaled(blame, row + INPUTS, (float)(step * 4));
        for (int i = 0; i < INPUTS; i++) row[i] += m->features[i] * direct;
        add_scaled(row + INPUTS, m->features + INPUTS, (float)step);
    }
    for (int j = 0; j < LANES; j++) blame[j] = m->features[INPUTS + j] > 0 ? blame[j] : 0;
    for (int i = 0; i < INPUTS; i++) add_scaled(m->first_layer[i], blame, m->features[i]);
}

int32_t pca_read_level(Mixture *m, Coder *coder) {
    foresee(m);
    int32_t level = search(m, coder);
    learn(m, level);
    return level;
}
