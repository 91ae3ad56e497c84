/* The features of a dot product. */
#include "emu/scalar.h"
#include "localize/dot_summary.h"
#include "localize/features.h"

static const char *const operand_names[MX_OPERAND_COUNT] = {"a", "b"};
static const char *const class_names[MX_CLASS_COUNT] = {"zero", "subnormal", "normal", "Inf",
                                                        "NaN"};

/* Each of many similar flags needs more evidence. */
constexpr int MEMBER_PENALTY = 6;
constexpr int MAX_LISTED_CODE_BITS = 6;
constexpr size_t MAX_LANE_GROUP_SIZE = 16;
constexpr size_t MAX_LISTED_BLOCK_SIGNS = 8;

static int get_spread(struct mx_extremes extremes)
{
    return mx_subtract_features(extremes.max, extremes.min);
}

static void add_class_features(struct mx_feature_table *table, const struct mx_dot_summary *summary)
{
    const bool (*has_pair)[MX_CLASS_COUNT] = summary->has_class_pair;
    for (int i = 0; i < MX_CLASS_COUNT; i++) {
        bool has_class[MX_OPERAND_COUNT] = {};
        for (int j = 0; j < MX_CLASS_COUNT; j++) {
            has_class[0] |= has_pair[i][j];
            has_class[1] |= has_pair[j][i];
            if (j <= i)
                MX_ADD_FEATURE(table, FLAG, 2, has_pair[i][j] || has_pair[j][i],
                               "{a|no} lane multiplies %s by %s", class_names[i], class_names[j]);
            if (j != i)
                MX_ADD_FEATURE(table, FLAG, 4, has_pair[i][j],
                               "{a|no} lane multiplies %s in a by %s in b", class_names[i],
                               class_names[j]);
        }
        MX_ADD_FEATURE(table, FLAG, 0, has_class[0] || has_class[1], "{an|no} element is %s",
                       class_names[i]);
        for (int operand = 0; operand < MX_OPERAND_COUNT; operand++)
            MX_ADD_FEATURE(table, FLAG, 1, has_class[operand], "{an|no} element of %s is %s",
                           operand_names[operand], class_names[i]);
    }
}

static void add_special_features(struct mx_feature_table *table, const struct mx_decoded_dot *terms,
                                 const struct mx_dot_summary *summary)
{
    const int *inf_counts = summary->inf_counts, lane = summary->special_lanes.min;
    const int block_size = (int)terms->block_size;
    MX_ADD_FEATURE(table, FLAG, 1, summary->nan_count > 0, "{a|no} product is NaN");
    MX_ADD_FEATURE(table, FLAG, 1, inf_counts[0] || inf_counts[1], "{a|no} product is Inf");
    MX_ADD_FEATURE(table, FLAG, 2, inf_counts[0] > 0, "{a|no} product is +Inf");
    MX_ADD_FEATURE(table, FLAG, 2, inf_counts[1] > 0, "{a|no} product is -Inf");
    MX_ADD_FEATURE(table, FLAG, 1, inf_counts[0] && inf_counts[1],
                   "the products {include|do not include} both +Inf and -Inf");
    MX_ADD_FEATURE(table, NUMBER, 1, summary->nan_count, "the number of NaN products");
    MX_ADD_FEATURE(table, NUMBER, 1, inf_counts[0] + inf_counts[1], "the number of Inf products");
    MX_ADD_FEATURE(table, INDEX, 1, lane == MX_UNDEFINED ? lane : lane % block_size,
                   "the lane of the first Inf or NaN product, in its block,");
    MX_ADD_FEATURE(table, INDEX, 1, lane == MX_UNDEFINED ? lane : lane / block_size,
                   "the block of the first Inf or NaN product");
}

static void add_operand_scale_features(struct mx_feature_table *table, const struct mx_batch *row,
                                       int operand, bool has_class[MX_CLASS_COUNT])
{
    const enum mx_port_id port = mx_get_scale_port(operand);
    const struct mx_port *layout = &row->section->ports[port];
    const char *name = operand_names[operand];
    const bool is_single = layout->lane_count == 1;
    int min = MX_MAX_FEATURE_VALUE, max = MX_UNDEFINED, nan_block = MX_UNDEFINED;
    bool has_fraction = false;
    for (size_t block = layout->lane_count; block-- > 0;) {
        const struct mx_float scale = mx_emu_decode_field(row, port, block);
        const int code = (int)mx_get_field(row, port, 0, block);
        has_class[mx_classify_value(scale, layout->type)] = true;
        has_fraction |= mx_get_significand_feature(scale) > 0;
        nan_block = scale.kind == MX_FLOAT_NAN ? (int)block : nan_block;
        min = MX_MIN(min, code);
        max = MX_MAX(max, code);
    }
    MX_ADD_FEATURE(table, CODE, 2, max, "%s's %sscale", name, is_single ? "" : "largest ");
    MX_ADD_FEATURE(table, FLAG, 1, nan_block != MX_UNDEFINED, "{a|no} scale of %s is NaN", name);
    MX_ADD_FEATURE(table, FLAG, 1, has_fraction, "{a|no} scale of %s has fraction bits", name);
    if (is_single)
        return;
    MX_ADD_FEATURE(table, CODE, 2, min, "%s's smallest scale", name);
    MX_ADD_FEATURE(table, FLAG, 1, min != max, "%s's scales {differ|are equal} between blocks",
                   name);
    MX_ADD_FEATURE(table, INDEX, 2, nan_block, "the block of %s's first NaN scale", name);
}

static void add_scale_features(struct mx_feature_table *table, const struct mx_batch *row,
                               const struct mx_decoded_dot *terms,
                               const struct mx_dot_summary *summary)
{
    const bool is_single = terms->block_count == 1;
    const struct mx_extremes differences = summary->scale_differences;
    bool has_class[MX_CLASS_COUNT] = {}, has_code_zero = false;
    for (int operand = 0; operand < MX_OPERAND_COUNT; operand++) {
        const enum mx_port_id port = mx_get_scale_port(operand);
        if (row->section->ports[port].lane_count)
            add_operand_scale_features(table, row, operand, has_class);
        for (size_t block = 0; block < row->section->ports[port].lane_count; block++)
            has_code_zero |= mx_get_field(row, port, 0, block) == 0;
    }
    MX_ADD_FEATURE(table, FLAG, 0, has_class[MX_CLASS_NAN], "{a|no} scale is NaN");
    MX_ADD_FEATURE(table, FLAG, 0, has_class[MX_CLASS_SUBNORMAL], "{a|no} scale is subnormal");
    MX_ADD_FEATURE(table, FLAG, 0, has_code_zero, "{a|no} scale is 00");
    MX_ADD_FEATURE(table, BINADE, 0, summary->block_scales.max, "the %s two scales",
                   is_single ? "product of the" : "largest product of a block's");
    if (!is_single)
        MX_ADD_FEATURE(table, BINADE, 0, summary->block_scales.min,
                       "the smallest product of a block's two scales");
    MX_ADD_FEATURE(table, NUMBER, 1,
                   differences.max == MX_UNDEFINED ? MX_UNDEFINED
                                                   : MX_MAX(differences.max, -differences.min),
                   "the exponent distance between a's and b's scale");
}

static void add_product_features(struct mx_feature_table *table,
                                 const struct mx_dot_summary *summary)
{
    MX_ADD_FEATURE(table, NUMBER, 1, summary->regular_count, "the number of nonzero products");
    MX_ADD_FEATURE(table, FLAG, 0, summary->negative_count > 0, "{a|no} product is negative");
    MX_ADD_FEATURE(table, FLAG, 1,
                   summary->negative_count && summary->negative_count < summary->regular_count,
                   "the products {differ|agree} in sign");
    MX_ADD_FEATURE(table, FLAG, 1, summary->has_two_negative_factors,
                   "{a|no} product has two negative factors");
    MX_ADD_FEATURE(table, FLAG, 1, summary->has_significand_carry,
                   "{a|no} product of two significands is 2 or more");
    MX_ADD_FEATURE(table, NUMBER, 1, get_spread(summary->products),
                   "the exponent distance between the largest and the smallest product");
    MX_ADD_FEATURE(table, BINADE, 2, summary->products.max, "the largest scaled product");
    MX_ADD_FEATURE(table, BINADE, 2, summary->products.min, "the smallest scaled product");
    MX_ADD_FEATURE(table, BINADE, 1, summary->unscaled_products.max,
                   "the largest product of two elements");
    MX_ADD_FEATURE(table, BINADE, 1, summary->unscaled_products.min,
                   "the smallest product of two elements");
    MX_ADD_FEATURE(table, NUMBER, 2, summary->regular_lanes.max,
                   "the last lane with a nonzero product");
    MX_ADD_FEATURE(table, NUMBER, 2, summary->regular_lanes.min,
                   "the first lane with a nonzero product");
}

static void add_lane_mask_features(struct mx_feature_table *table,
                                   const struct mx_decoded_dot *terms, uint64_t mask)
{
    const size_t lane_count = MX_MIN(terms->block_size, MX_MAX_TRACKED_INDICES);
    const char *scope = terms->block_count > 1 ? " of some block" : "";
    for (size_t lane = 0; lane < lane_count; lane++)
        MX_ADD_FEATURE(table, FLAG, MEMBER_PENALTY, (int)(mask >> lane & 1),
                       "lane %zu%s has {a|no} nonzero product", lane, scope);
    for (size_t size = 2; size <= MAX_LANE_GROUP_SIZE && size < lane_count; size *= 2) {
        for (size_t first = 0; size > 2 && first < lane_count; first += size)
            MX_ADD_FEATURE(
                table, FLAG, MEMBER_PENALTY, (mask >> first & mx_make_low_mask((int)size)) != 0,
                "lanes %zu to %zu%s have {a|no} nonzero product", first, first + size - 1, scope);
        for (size_t residue = 0; size < MAX_LANE_GROUP_SIZE && residue < size; residue++)
            MX_ADD_FEATURE(table, FLAG, MEMBER_PENALTY,
                           (mask & UINT64_MAX / mx_make_low_mask((int)size) << residue) != 0,
                           "{a|no} lane that is %zu modulo %zu has a nonzero product", residue,
                           size);
    }
}

/* An error is likeliest to show in the largest product, so its features act as those of a lane. */
static void add_largest_product_features(struct mx_feature_table *table,
                                         const struct mx_decoded_dot *terms, int lane)
{
    const bool is_defined = lane != MX_UNDEFINED;
    mx_add_lane_features(table,
                         terms->block_count > 1 ? "the largest product's lane in its block"
                                                : "the largest product's lane",
                         2, is_defined ? lane % (int)terms->block_size : lane, terms->block_size);
    for (int operand = 0; operand < MX_OPERAND_COUNT; operand++)
        mx_add_value_features(
            table,
            operand ? "b's factor of the largest product" : "a's factor of the largest product", 4,
            mx_float_from_double(is_defined ? terms->elements[operand][lane] : 0),
            terms->section->ports[mx_get_element_port(operand)].type);
}

static double decode_magnitude(const struct mx_type *type, uint64_t magnitude)
{
    return mx_float_to_double(mx_float_decode_magnitude(type, magnitude));
}

/* The entries of a multiplier's look-up table: pairs of magnitudes, or else of fraction fields. */
static void add_pair_features(struct mx_feature_table *table, const struct mx_section *section,
                              const struct mx_dot_summary *summary)
{
    const struct mx_type *a = section->ports[MX_X].type, *b = section->ports[MX_Y].type;
    for (unsigned pair = 0; pair < MX_MAX_TRACKED_INDICES; pair++) {
        const unsigned i = pair >> MX_PAIR_FIELD_BITS, j = pair - (i << MX_PAIR_FIELD_BITS);
        if (MX_MAX(a->bit_width, b->bit_width) <= MX_PAIR_FIELD_BITS + 1 && i && j)
            MX_ADD_FEATURE(table, FLAG, MEMBER_PENALTY,
                           (int)(summary->magnitude_pair_mask >> pair & 1),
                           "{a|no} lane multiplies +-%g in a by +-%g in b", decode_magnitude(a, i),
                           decode_magnitude(b, j));
        if (MX_MAX(a->fraction_bits, b->fraction_bits) <= MX_PAIR_FIELD_BITS &&
            i >> a->fraction_bits == 0 && j >> b->fraction_bits == 0)
            MX_ADD_FEATURE(table, FLAG, MEMBER_PENALTY,
                           (int)(summary->fraction_pair_mask >> pair & 1),
                           "{a|no} product has the fraction fields %u in a and %u in b", i, j);
    }
}

/* Types of 8 bits list only their extreme codes, and the fraction fields stand for the others. */
static void add_code_features(struct mx_feature_table *table, const struct mx_section *section,
                              const struct mx_dot_summary *summary)
{
    const struct mx_type *a = section->ports[MX_X].type, *b = section->ports[MX_Y].type;
    for (int operand = 0; operand < MX_OPERAND_COUNT; operand++) {
        const struct mx_type *type = operand ? b : a;
        const bool *has_code = summary->has_code[operand];
        if (type->bit_width > CHAR_BIT)
            continue;
        for (uint64_t code = type->bit_width <= MAX_LISTED_CODE_BITS ? 1 : type->max_code;
             code <= type->max_code + type->is_integer; code++)
            MX_ADD_FEATURE(table, FLAG, MEMBER_PENALTY,
                           has_code[code] || has_code[mx_apply_sign(type, true, code)],
                           "{a|no} nonzero product has a factor of magnitude %g in %s",
                           decode_magnitude(type, code), operand_names[operand]);
    }
}

static void add_block_features(struct mx_feature_table *table, const struct mx_decoded_dot *terms,
                               const struct mx_dot_summary *summary)
{
    const int last_lane = summary->regular_lanes.max;
    const int last_block =
        last_lane == MX_UNDEFINED ? last_lane : last_lane / (int)terms->block_size;
    MX_ADD_FEATURE(table, NUMBER, 0, get_spread(summary->block_scales),
                   "the distance between the scale exponents of two blocks");
    MX_ADD_FEATURE(table, NUMBER, 0, get_spread(summary->block_sums),
                   "the exponent distance between the sums of two blocks");
    MX_ADD_FEATURE(table, NUMBER, 1, summary->block_spreads.max,
                   "the exponent distance between two products of one block");
    MX_ADD_FEATURE(
        table, NUMBER, 0,
        mx_subtract_features(summary->zero_block_scales.max, summary->block_scales.min),
        "a block is all zeros, and the excess of its scale exponent over another block's");
    MX_ADD_FEATURE(table, FLAG, 1, summary->has_zero_block, "{a|no} block is all zeros");
    MX_ADD_FEATURE(table, FLAG, 1, summary->has_negative_block, "{a|no} block's sum is negative");
    MX_ADD_FEATURE(table, FLAG, 1, summary->has_cancelled_block, "{a|no} block cancels to zero");
    MX_ADD_FEATURE(table, INDEX, 2, summary->block_sums.max_index,
                   "the block with the largest sum");
    MX_ADD_FEATURE(table, NUMBER, 1, last_block, "the last block with a nonzero product");
    MX_ADD_FEATURE(table, FLAG, 0, last_block == (int)terms->block_count - 1,
                   "the %slast block has {a|no} nonzero product",
                   terms->length % terms->block_size ? "short " : "");
    for (size_t i = 0; i < MX_MIN(terms->block_count - 1, MX_MAX_TRACKED_INDICES); i++)
        MX_ADD_FEATURE(table, FLAG, MEMBER_PENALTY / 2, (int)(summary->block_mask >> i & 1),
                       "block %zu has {a|no} nonzero product", i);
    for (size_t i = 0; i < MX_MIN(terms->block_count, MAX_LISTED_BLOCK_SIGNS); i++)
        MX_ADD_FEATURE(table, FLAG, MEMBER_PENALTY / 2,
                       (int)(summary->negative_block_mask >> i & 1),
                       "the sum of block %zu is {|not }negative", i);
}

static void add_addend_features(struct mx_feature_table *table, const struct mx_batch *row,
                                const struct mx_dot_summary *summary)
{
    const struct mx_type *type = row->section->ports[MX_ADDEND].type;
    const struct mx_float addend = mx_read_field_value(row, MX_ADDEND, 0),
                          sum = summary->product_sum;
    const int binade = mx_get_binade_feature(addend);
    const int excess = mx_subtract_features(binade, mx_get_binade_feature(sum));
    mx_add_value_features(table, "the addend", 0, addend, type);
    mx_add_value_features(table, "the sum of the products", 2, sum, type);
    MX_ADD_FEATURE(table, FLAG, 0,
                   addend.significand && sum.significand ? addend.is_negative != sum.is_negative
                                                         : MX_UNDEFINED,
                   "the addend and the sum of the products {differ|agree} in sign");
    MX_ADD_FEATURE(table, NUMBER, 0, excess >= 0 ? excess : MX_UNDEFINED,
                   "the exponent distance from the addend down to the sum of the products");
    MX_ADD_FEATURE(table, NUMBER, 0, excess <= 0 ? -excess : MX_UNDEFINED,
                   "the exponent distance from the sum of the products down to the addend");
    MX_ADD_FEATURE(table, NUMBER, 1, abs(excess),
                   "the exponent distance between the addend and the sum of the products");
    MX_ADD_FEATURE(table, NUMBER, 2, mx_subtract_features(binade, summary->block_scales.max),
                   "the addend's exponent minus that of the scales");
}

static void add_sum_features(struct mx_feature_table *table, const struct mx_decoded_dot *terms,
                             const struct mx_dot_summary *summary)
{
    const struct mx_type *type = terms->section->ports[MX_RESULT].type;
    const int max_binade = MX_MAX(summary->products.max, mx_get_double_binade(terms->addend));
    mx_add_value_features(table, "the exact sum", 0, summary->sum, type);
    if (type)
        mx_add_rounding_features(table, "the exact sum", summary->sum, type);
    MX_ADD_FEATURE(table, NUMBER, 1,
                   mx_subtract_features(max_binade, mx_get_binade_feature(summary->sum)),
                   "the number of leading bits that cancel");
    MX_ADD_FEATURE(table, FLAG, 0, max_binade != MX_UNDEFINED && summary->sum.significand == 0,
                   "the terms {cancel|do not cancel} to zero");
    MX_ADD_FEATURE(table, BINADE, 0, summary->unscaled_block_sums.max,
                   "the magnitude of a block's sum before scaling");
    MX_ADD_FEATURE(table, NUMBER, 1, mx_subtract_features(summary->zero_products.max, max_binade),
                   "a product is zero, and the excess of its exponent over the largest term's");
}

void mx_add_dot_row(struct mx_feature_table *table, const struct mx_marked_case *marked_case,
                    enum mx_port_id port, struct mx_decoded_dot *terms)
{
    const struct mx_batch *row = &marked_case->expected;
    if (*marked_case->marks[port] == MX_MARK_EXCLUDED)
        return;
    struct mx_dot_summary summary;
    mx_load_dot_terms(terms, row);
    mx_summarize_dot(&summary, terms, row);
    add_class_features(table, &summary);
    add_special_features(table, terms, &summary);
    add_scale_features(table, row, terms, &summary);
    mx_add_block_property_features(table, row, terms);
    mx_add_partial_sum_features(table, terms);
    add_product_features(table, &summary);
    add_lane_mask_features(table, terms, summary.lane_mask);
    add_largest_product_features(table, terms, summary.products.max_index);
    add_pair_features(table, row->section, &summary);
    add_code_features(table, row->section, &summary);
    if (terms->block_count > 1)
        add_block_features(table, terms, &summary);
    if (row->section->ports[MX_ADDEND].lane_count)
        add_addend_features(table, row, &summary);
    add_sum_features(table, terms, &summary);
    mx_add_context_features(table, marked_case);
    mx_feature_table_end_row(table, mx_is_failure_mark(*marked_case->marks[port]));
}
