/* The features and the effects of a dot product's partial sums: of adjacent lanes, and of blocks.
 */
#include <math.h>

#include "localize/dot_terms.h"
#include "localize/effect.h"
#include "localize/features.h"

constexpr size_t PROBE_COUNT = 16;
constexpr size_t MIN_FIELD_COUNT = 4;
constexpr int LIMIT_COUNT =
    3; /* the binades tried, down from the least that every failure reaches */

/* An unsigned-by-signed multiplier adds an offset to one operand, and corrects the sum later. */
constexpr int NO_OFFSET = -1;

static const struct lane_group {
    size_t size;
    int offset_operand;
    const char *text;
} lane_groups[] = {{2, NO_OFFSET, "2 adjacent products"},
                   {4, NO_OFFSET, "4 adjacent products"},
                   {8, NO_OFFSET, "8 adjacent products"},
                   {2, 0, "2 adjacent products, with a offset to unsigned,"},
                   {2, 1, "2 adjacent products, with b offset to unsigned,"}};

static const struct mx_type *get_element_type(const struct mx_decoded_dot *terms, int operand)
{
    return terms->section->ports[mx_get_element_port(operand)].type;
}

static bool has_lane_group(const struct mx_decoded_dot *terms, const struct lane_group *group)
{
    return terms->block_size % group->size == 0 &&
           (group->offset_operand == NO_OFFSET ||
            get_element_type(terms, group->offset_operand)->is_integer);
}

/* Before scaling. */
static double sum_group(const struct mx_decoded_dot *terms, const struct lane_group *group,
                        size_t first_lane)
{
    double offsets[MX_OPERAND_COUNT] = {}, sum = 0;
    if (group->offset_operand != NO_OFFSET)
        offsets[group->offset_operand] =
            ldexp(2, mx_get_max_exponent(get_element_type(terms, group->offset_operand)));
    for (size_t lane = first_lane; lane < MX_MIN(first_lane + group->size, terms->length); lane++)
        sum += (terms->elements[0][lane] + offsets[0]) * (terms->elements[1][lane] + offsets[1]);
    return sum;
}

static int find_max_group_binade(const struct mx_decoded_dot *terms, const struct lane_group *group)
{
    double max = 0;
    for (size_t lane = 0; lane < terms->length; lane += group->size)
        max = fmax(max, fabs(sum_group(terms, group, lane)));
    return mx_get_double_binade(max);
}

static double get_block_scale(const struct mx_decoded_dot *terms, size_t block)
{
    return terms->scales[0][block] * terms->scales[1][block] * terms->tensor_factor;
}

static void add_running_sum_features(struct mx_feature_table *table,
                                     const struct mx_decoded_dot *terms)
{
    static const char *const sign_names[] = {"positive", "negative"};
    int max_rises[] = {MX_UNDEFINED, MX_UNDEFINED}; /* by the sign of the running sum */
    int max_scale_binade = MX_UNDEFINED, max_sum_binade = MX_UNDEFINED;
    double sum = 0;
    for (size_t block = 0, lane = 0; block < terms->block_count; block++) {
        const int binade = mx_get_double_binade(get_block_scale(terms, block));
        if (isnormal(sum))
            max_rises[sum < 0] =
                MX_MAX(max_rises[sum < 0], mx_subtract_features(binade, max_scale_binade));
        max_sum_binade = MX_MAX(max_sum_binade, mx_get_double_binade(sum));
        max_scale_binade = MX_MAX(max_scale_binade, binade);
        for (size_t end = MX_MIN(lane + terms->block_size, terms->length); lane < end; lane++)
            sum += terms->products[lane];
    }
    for (size_t sign = 0; sign < MX_ARRAY_SIZE(sign_names); sign++) {
        MX_ADD_FEATURE(table, FLAG, 2, max_rises[sign] != MX_UNDEFINED,
                       "the running sum is %s before {a|no} block", sign_names[sign]);
        MX_ADD_FEATURE(table, NUMBER, 2, max_rises[sign],
                       "the running sum is %s before a block, and the excess of that block's scale "
                       "exponent over the earlier ones",
                       sign_names[sign]);
    }
    MX_ADD_FEATURE(table, BINADE, 3, max_sum_binade, "the largest running sum before a block");
}

void mx_add_partial_sum_features(struct mx_feature_table *table, const struct mx_decoded_dot *terms)
{
    for (size_t i = 0; i < MX_ARRAY_SIZE(lane_groups); i++)
        if (has_lane_group(terms, &lane_groups[i]))
            MX_ADD_FEATURE(table, BINADE, 3, find_max_group_binade(terms, &lane_groups[i]),
                           "the largest sum of %s before scaling", lane_groups[i].text);
    if (terms->block_count > 1)
        add_running_sum_features(table, terms);
}

struct overflow {
    const struct lane_group *group;
    int limit_exponent;
    bool is_wrapped;
};

/* The error that `overflow` adds to the dot product. */
static double compute_overflow_error(const struct mx_decoded_dot *terms, struct overflow overflow)
{
    const double limit = ldexp(1, overflow.limit_exponent);
    double quantum = 1, error = 0;
    for (int operand = 0; operand < MX_OPERAND_COUNT; operand++)
        quantum *= mx_float_to_double(mx_float_decode(get_element_type(terms, operand), 1));
    for (size_t lane = 0; lane < terms->length; lane += overflow.group->size) {
        const double sum = sum_group(terms, overflow.group, lane);
        const double kept = overflow.is_wrapped ? sum - 2 * limit * floor((sum / limit + 1) / 2)
                                                : fmax(-limit, fmin(sum, limit - quantum));
        error += (kept - sum) * get_block_scale(terms, lane / terms->block_size);
    }
    return error;
}

static size_t count_matches(const struct mx_effect_search *search, struct mx_decoded_dot *terms,
                            struct overflow overflow, size_t stride)
{
    size_t count = 0;
    for (size_t i = 0; i < search->field_count; i += stride) {
        const struct mx_sum_pair pair = mx_load_failed_dot(search, i, terms);
        const double error = compute_overflow_error(terms, overflow);
        count += isnormal(error) &&
                 mx_is_matching_sum(pair, pair.expected + error, mx_sum_term_magnitudes(terms));
    }
    return count;
}

static void search_lane_group(struct mx_effect_search *search, struct mx_decoded_dot *terms,
                              const struct lane_group *group)
{
    const size_t stride = mx_ceil_divide(search->field_count, PROBE_COUNT);
    int min_binade = MX_MAX_FEATURE_VALUE;
    for (size_t i = 0; i < search->field_count; i += stride) {
        mx_load_failed_dot(search, i, terms);
        const int binade = find_max_group_binade(terms, group);
        min_binade = binade == MX_UNDEFINED ? min_binade : MX_MIN(min_binade, binade);
    }
    for (int i = 0; i < 2 * LIMIT_COUNT; i++) {
        const struct overflow overflow = {group, min_binade - i / 2, i % 2};
        if (2 * stride * count_matches(search, terms, overflow, stride) >= search->field_count)
            mx_propose_effect(search, count_matches(search, terms, overflow, 1),
                              "is right for each sum of %s %s at +-2^%d", group->text,
                              overflow.is_wrapped ? "wrapped" : "saturated",
                              overflow.limit_exponent);
    }
}

bool mx_search_overflow_effects(struct mx_effect_search *search, struct mxref_error *error)
{
    if (search->field_count < MIN_FIELD_COUNT)
        return true;
    [[gnu::cleanup(mx_free_pointer)]] struct mx_decoded_dot *terms =
        mx_allocate_dot_terms(search->sample->section, error);
    for (size_t i = 0; terms && i < MX_ARRAY_SIZE(lane_groups); i++)
        if (has_lane_group(terms, &lane_groups[i]))
            search_lane_group(search, terms, &lane_groups[i]);
    return terms;
}
