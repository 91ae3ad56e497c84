/* Draws one row of A or B, as stimulus_gemm_plan.h describes. */
#include <math.h>

#include "base/random.h"
#include "tensor/check/stimulus_gemm_plan.h"

enum row_kind {
    ROW_DEFAULT,
    ROW_SPARSE,   /* its sparse lanes are zeros of either sign */
    ROW_ROUNDING, /* its last rounding_pair_count pairs add, so the store has results to round */
    ROW_UNPAIRED  /* no pair cancels, so an error that is equal in both lanes shows */
};

/* The sparse rows' period is odd, so that they fall on every row of a tile in turn. */
constexpr size_t SPARSE_ROW_PERIOD = 13;
constexpr size_t ROUNDING_ROW_PERIOD = 8;
constexpr size_t UNPAIRED_ROW_PERIOD = 10;

constexpr int MAX_BLOCK_DRAW_COUNT = 4;

struct operand_row {
    const struct mx_gemm_plan *plan;
    const struct mx_gemm_operand_plan *operand;
    struct mx_operand_row_buffers buffers;
    struct mx_random random;
    enum row_kind kind;
    bool is_b;
    bool is_bounded;      /* its unpaired lanes are small, so that `out` holds their sum */
    bool favours_maximum; /* except in its first block, whose multiplier is 1 */
    bool is_negative;     /* the sign of most of its values */
    int exponent;
};

static enum row_kind get_row_kind(const struct mx_gemm_plan *plan, size_t index)
{
    if (plan->has_unpaired_rows && index % UNPAIRED_ROW_PERIOD == 1)
        return ROW_UNPAIRED;
    if (plan->rounding_pair_count && index % ROUNDING_ROW_PERIOD == 2)
        return ROW_ROUNDING;
    return index % SPARSE_ROW_PERIOD == 3 ? ROW_SPARSE : ROW_DEFAULT;
}

static const struct mx_operand_block *get_block(const struct operand_row *row, size_t lane)
{
    return &row->buffers.blocks[(uint32_t)lane / (uint32_t)row->operand->block_size];
}

/* Returns the largest code whose value is at most `max_value`, or else the smallest code. */
static uint32_t get_bounded_max_code(const struct operand_row *row, size_t lane, uint32_t max_value)
{
    const struct mx_operand_block *block = get_block(row, lane);
    return MX_MIN(block->max_code,
                  mx_encode_quanta(row->operand, MX_MAX(max_value / block->multiplier, 1)));
}

static inline void set_element(const struct operand_row *row, size_t lane, uint32_t magnitude,
                               bool is_negative)
{
    const struct mx_gemm_operand_plan *operand = row->operand;
    const struct mx_type *type = operand->format.element;
    const int exponent = get_block(row, lane)->element_exponent;
    is_negative ^= row->plan->lanes[lane].is_negated;
    if (mx_is_wide_operand(operand))
        mx_store_field(row->buffers.elements, mx_get_type_size(type), lane,
                       mx_encode_element(type, is_negative, magnitude, exponent));
    else
        ((uint8_t *)row->buffers.elements)[lane] =
            operand->codes[is_negative][exponent - operand->quantum_exponent][magnitude];
}

static bool is_representable(const struct mx_gemm_operand_plan *operand, uint32_t magnitude)
{
    return magnitude >> __builtin_ctz(magnitude) >> operand->format.element->fraction_bits <= 1;
}

static bool is_zero_lane(const struct operand_row *row, size_t lane)
{
    return row->kind == ROW_SPARSE && row->plan->lanes[lane].is_sparse;
}

static uint32_t get_max_multiplier(const struct operand_row *row)
{
    return row->is_bounded ? row->operand->max_paired_multiplier : row->operand->max_multiplier;
}

/* An E8M0 scale needs a multiplier that is a power of two. */
static uint32_t draw_multiplier(struct operand_row *row, uint32_t limit, bool is_first_block)
{
    const bool is_maximum = row->favours_maximum && mx_random_draw_bool(&row->random);
    if (row->favours_maximum && is_first_block)
        return 1;
    if (mx_has_float_scale(&row->operand->format))
        return is_maximum ? limit : 1 + mx_random_draw_below(&row->random, limit);
    const int max_exponent = mx_count_bits(limit) - 1;
    return 1U << (is_maximum ? max_exponent
                             : mx_random_draw_between(&row->random, 0, max_exponent));
}

static uint32_t get_max_magnitude(const struct mx_gemm_operand_plan *operand, uint32_t multiplier)
{
    return MX_MIN(operand->magnitude_limit, operand->max_value / multiplier);
}

/* Returns the largest multiple of 2^exponent that `type` holds, in those units, up to `limit`. */
static uint32_t clamp_to_type(uint32_t limit, const struct mx_type *type, int exponent)
{
    const struct mx_float max_value = mx_float_decode_magnitude(type, type->max_code);
    bool is_inexact;
    return mx_float_get_binade(max_value) - exponent >= mx_count_bits(limit)
               ? limit
               : MX_MIN(limit,
                        (uint32_t)mx_float_truncate_to_quanta(max_value, exponent, &is_inexact));
}

/* Divides `exponent`, that of the block's values, between its elements and its scale. */
static struct mx_operand_block draw_scaled_block(struct operand_row *row, size_t lane, int exponent)
{
    const struct mx_gemm_operand_plan *operand = row->operand;
    const struct mx_type *scale = operand->format.scale;
    const int min_exponent = operand->quantum_exponent;
    if (row->plan->lanes[lane].reaches_min_scale)
        return (struct mx_operand_block){.multiplier = 1, .element_exponent = 1};
    /* At the top of the range, odd rows have the largest scale. */
    const uint32_t limit = clamp_to_type(get_max_multiplier(row), scale, exponent - min_exponent);
    if (!row->favours_maximum &&
        exponent - min_exponent + MX_MULTIPLIER_BITS > mx_get_max_exponent(scale))
        return (struct mx_operand_block){.multiplier = limit, .element_exponent = min_exponent};
    const uint32_t multiplier = draw_multiplier(row, limit, lane == 0);
    const int max_exponent =
        MX_MIN(mx_get_max_element_exponent(operand, get_max_magnitude(operand, multiplier)),
               exponent - operand->min_scale_exponent);
    /* The ends are frequent: they give the subnormal and the largest elements. */
    const uint32_t choice = mx_random_draw_below(&row->random, 4);
    return (struct mx_operand_block){
        .multiplier = multiplier,
        .element_exponent = choice == 0 || max_exponent < min_exponent ? min_exponent
                            : choice == 1
                                ? max_exponent
                                : mx_random_draw_between(&row->random, min_exponent, max_exponent)};
}

/* Draws again, a few times, while the scale equals that of the previous block. */
static struct mx_operand_block fill_scale(struct operand_row *row, size_t index, int exponent)
{
    uint8_t *scale = &row->buffers.scales[index];
    for (int draw_count = 1;; draw_count++) {
        const struct mx_operand_block block =
            draw_scaled_block(row, index * row->operand->block_size, exponent);
        bool is_inexact;
        *scale = (uint8_t)mx_float_truncate_to_code(
            row->operand->format.scale,
            mx_float_make(block.multiplier, exponent - block.element_exponent), &is_inexact);
        if (index == 0 || *scale != scale[-1] || draw_count == MAX_BLOCK_DRAW_COUNT)
            return block;
    }
}

static void fill_blocks(struct operand_row *row)
{
    const struct mx_gemm_operand_plan *operand = row->operand;
    for (size_t lane = 0, i = 0; lane < row->plan->k; lane += operand->block_size, i++) {
        const int exponent =
            row->exponent + row->plan->lanes[lane].exponent_offset * (row->is_b ? -1 : 1);
        struct mx_operand_block *block = &row->buffers.blocks[i];
        *block = operand->format.scale
                     ? fill_scale(row, i, exponent)
                     : (struct mx_operand_block){.multiplier = 1, .element_exponent = exponent};
        block->max_magnitude = clamp_to_type(get_max_magnitude(operand, block->multiplier),
                                             operand->format.element, block->element_exponent);
        block->max_code = mx_encode_quanta(operand, block->max_magnitude);
    }
}

/*
 * Draws a code from 1 to `max_code` and a sign, from one random word. If the row favours the
 * maximum, half of the codes are `max_code`; otherwise one sign in eight differs from the row's.
 */
static uint32_t draw_code(struct operand_row *row, uint32_t max_code, bool *is_negative)
{
    const uint32_t word = mx_random_draw_word(&row->random);
    *is_negative = row->is_negative != (word % 8 == 0 && !row->favours_maximum);
    return row->favours_maximum && word % 2 ? max_code
                                            : 1 + (uint32_t)((uint64_t)word * max_code >> 32);
}

/* Draws a code for a lane of a rounding pair: the largest, three times in four. */
static uint32_t draw_rounding_code(struct operand_row *row, size_t lane)
{
    const uint32_t max_code = get_bounded_max_code(row, lane, row->plan->max_rounding_value);
    return mx_random_draw_below(&row->random, 4) ? max_code
                                                 : 1 + mx_random_draw_below(&row->random, max_code);
}

/*
 * Gives `lane` and `partner` the same absolute value, although their multipliers may differ. It
 * takes the first code for which that is possible, downward from `code` and then from `max_code`.
 * Only B negates the partner, so the two terms cancel.
 */
static void set_cancelling_pair(const struct operand_row *row, size_t lane, size_t partner,
                                uint32_t code, uint32_t max_code, bool is_negative)
{
    const struct mx_gemm_operand_plan *operand = row->operand;
    const struct mx_operand_block *partner_block = get_block(row, partner);
    const uint32_t multiplier = get_block(row, lane)->multiplier;
    for (;; code = code > 1 ? code - 1 : max_code) {
        const uint32_t magnitude = mx_decode_quanta(operand, code);
        const uint32_t partner_magnitude = magnitude * multiplier / partner_block->multiplier;
        if (partner_magnitude * partner_block->multiplier == magnitude * multiplier &&
            partner_magnitude <= partner_block->max_magnitude &&
            is_representable(operand, partner_magnitude)) {
            set_element(row, lane, magnitude, is_negative);
            set_element(row, partner, partner_magnitude, is_negative != row->is_b);
            return;
        }
    }
}

/*
 * A rounding row negates the partner in A instead of B. Against a default row of the other operand,
 * the two terms then have the same sign.
 */
static void fill_rounding_pair(struct operand_row *row, size_t lane, size_t partner)
{
    const uint32_t code = draw_rounding_code(row, lane);
    if (row->kind != ROW_ROUNDING) {
        set_cancelling_pair(row, lane, partner, code,
                            get_bounded_max_code(row, lane, row->plan->max_rounding_value),
                            row->is_negative);
        return;
    }
    set_element(row, lane, mx_decode_quanta(row->operand, code), row->is_negative);
    set_element(row, partner, mx_decode_quanta(row->operand, draw_rounding_code(row, partner)),
                row->is_negative == row->is_b);
}

static void fill_paired_lanes(struct operand_row *row, size_t pair_count)
{
    const struct mx_gemm_plan *plan = row->plan;
    for (size_t i = 0, partner_index = 0; i < pair_count; i++) {
        partner_index += plan->pair_stride;
        partner_index -= partner_index >= pair_count ? pair_count : 0;
        const size_t lane = plan->first_paired_lane + i,
                     partner = plan->first_paired_lane + pair_count + partner_index;
        if (is_zero_lane(row, lane)) {
            set_element(row, lane, 0, false);
            set_element(row, partner, 0, false);
        } else if (i >= pair_count - plan->rounding_pair_count) {
            fill_rounding_pair(row, lane, partner);
        } else {
            bool is_negative;
            const uint32_t max_code = get_block(row, lane)->max_code;
            const uint32_t code = draw_code(row, max_code, &is_negative);
            set_cancelling_pair(row, lane, partner, code, max_code, is_negative);
        }
    }
}

/* If the result must stay small, the signs are uniformly random. */
static void fill_unpaired_lanes(struct operand_row *row, size_t first_lane, size_t end_lane)
{
    for (size_t lane = first_lane; lane < end_lane; lane++) {
        const uint32_t max_code =
            row->is_bounded ? get_bounded_max_code(row, lane, row->plan->max_unpaired_value)
                            : get_block(row, lane)->max_code;
        bool is_negative;
        const uint32_t code = draw_code(row, max_code, &is_negative);
        if (row->is_bounded || row->kind == ROW_UNPAIRED)
            is_negative = mx_random_draw_bool(&row->random);
        set_element(row, lane, is_zero_lane(row, lane) ? 0 : mx_decode_quanta(row->operand, code),
                    is_negative);
    }
}

/* `owner` is the operand that holds x and x - 1 in this pair. */
static void fill_precise_pair(struct operand_row *row, size_t lane,
                              const struct mx_gemm_operand_plan *owner)
{
    const bool is_owner = owner == row->operand, is_negative = mx_random_draw_bool(&row->random);
    const uint32_t max_x = (uint32_t)mx_make_low_mask(owner->precise_bit_count);
    const uint32_t max_code = get_bounded_max_code(row, lane, row->plan->max_unpaired_value);
    const uint32_t magnitude =
        is_owner ? max_x - mx_random_draw_below(&row->random, max_x / 2)
                 : mx_decode_quanta(row->operand, 1 + mx_random_draw_below(&row->random, max_code));
    set_element(row, lane, magnitude, is_negative);
    set_element(row, lane + 1, magnitude - is_owner, is_negative == is_owner);
}

static void fill_precise_pairs(struct operand_row *row)
{
    size_t lane = MX_FIRST_PRECISE_LANE;
    for (size_t i = 0; i < MX_ARRAY_SIZE(row->plan->operands); i++) {
        if (row->plan->operands[i].precise_bit_count) {
            fill_precise_pair(row, lane, &row->plan->operands[i]);
            lane += 2;
        }
    }
}

void mx_draw_operand_row(const struct mx_gemm_plan *plan, enum mx_role role, size_t index,
                         struct mx_operand_row_buffers buffers)
{
    const struct mx_gemm_operand_plan *operand = &plan->operands[role];
    const enum row_kind kind = get_row_kind(plan, index);
    struct operand_row row = {
        .plan = plan,
        .operand = operand,
        .buffers = buffers,
        .random = mx_random_create(plan->config->seed, role, index),
        .kind = kind,
        .is_b = role == MX_ROLE_B,
        .is_bounded = kind != ROW_UNPAIRED && (plan->pair_count || plan->out->bit_width == 16),
        .favours_maximum = index % 2 == 0,
        .exponent = mx_get_row_exponent(plan, role, index / operand->row_count,
                                        index % operand->row_count)};
    const size_t pair_count = kind == ROW_UNPAIRED ? 0 : plan->pair_count;
    row.is_negative = mx_random_draw_bool(&row.random);
    fill_blocks(&row);
    fill_unpaired_lanes(&row, 0, MX_MIN(MX_FIRST_PRECISE_LANE, plan->k));
    fill_precise_pairs(&row);
    fill_paired_lanes(&row, pair_count);
    fill_unpaired_lanes(&row, plan->first_paired_lane + 2 * pair_count, plan->k);
}
