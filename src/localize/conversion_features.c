/* The features of decode, encode, quantize and dequantize: first of the case, then of the lane. */
#include <stdlib.h>

#include "emu/row.h"
#include "localize/features.h"
#include "localize/values.h"

constexpr int MAX_CODE_BITS = 8;

/* Counts and lanes of a block's inputs. A lane is MX_UNDEFINED if there is no such input. */
struct input_summary {
    int class_counts[MX_CLASS_COUNT];
    int first_special_lane, max_lane, max_count, negative_count;
    struct mx_float max; /* the finite input of the largest magnitude */
};

static struct input_summary summarize_block(const struct mx_batch *row)
{
    const struct mx_port *port = &row->section->ports[MX_X];
    struct input_summary block = {.first_special_lane = MX_UNDEFINED, .max_lane = MX_UNDEFINED};
    uint64_t max_magnitude = 0;
    for (size_t lane = 0; lane < port->lane_count; lane++) {
        const struct mx_float x = mx_emu_decode_field(row, MX_X, lane);
        const uint64_t magnitude = mx_get_magnitude(port->type, mx_get_field(row, MX_X, 0, lane));
        block.class_counts[mx_classify_value(x, port->type)]++;
        block.negative_count += x.is_negative;
        if (x.kind != MX_FLOAT_FINITE) {
            if (block.first_special_lane == MX_UNDEFINED)
                block.first_special_lane = (int)lane;
        } else if (magnitude > max_magnitude) {
            max_magnitude = magnitude;
            block.max = x;
            block.max_lane = (int)lane;
            block.max_count = 1;
        } else {
            block.max_count += magnitude == max_magnitude;
        }
    }
    return block;
}

static void add_block_features(struct mx_feature_table *table, const struct mx_section *section,
                               const struct input_summary *block, int penalty)
{
    const struct mx_port *port = &section->ports[MX_X];
    const int nan_count = block->class_counts[MX_CLASS_NAN],
              inf_count = block->class_counts[MX_CLASS_INF];
    MX_ADD_FEATURE(table, FLAG, penalty, nan_count > 0, "the block has {a|no} NaN");
    MX_ADD_FEATURE(table, FLAG, penalty, inf_count > 0, "the block has {an|no} Inf");
    MX_ADD_FEATURE(table, NUMBER, penalty, nan_count + inf_count,
                   "the number of Inf and NaN inputs");
    MX_ADD_FEATURE(table, ENUM, penalty + 1,
                   nan_count + inf_count ? (nan_count + inf_count) % 2 : MX_UNDEFINED,
                   "the block has Inf or NaN inputs, in an {even|odd} number");
    MX_ADD_FEATURE(table, INDEX, penalty + 1, block->first_special_lane,
                   "the lane of the first Inf or NaN");
    MX_ADD_FEATURE(table, NUMBER, penalty + 2, block->class_counts[MX_CLASS_ZERO],
                   "the number of zero inputs");
    MX_ADD_FEATURE(table, NUMBER, penalty + 2, block->negative_count,
                   "the number of negative inputs");
    if (section->operation != MX_QUANTIZE)
        return;
    mx_add_value_features(table, "the block's maximum", penalty, block->max, port->type);
    mx_add_lane_features(table, "the lane of the maximum", penalty, block->max_lane,
                         penalty ? 1 : port->lane_count);
    MX_ADD_FEATURE(table, NUMBER, penalty + 1,
                   block->max_lane == MX_UNDEFINED ? MX_UNDEFINED : block->max_count,
                   "the number of inputs with the maximum's magnitude");
}

static void add_scale_features(struct mx_feature_table *table, const char *subject, int penalty,
                               const struct mx_batch *row, enum mx_port_id port)
{
    const struct mx_type *type = row->section->ports[port].type;
    const struct mx_float scale = mx_emu_decode_field(row, port, 0);
    const int code = (int)mx_get_field(row, port, 0, 0);
    MX_ADD_FEATURE(table, CODE, penalty, code, "%s", subject);
    MX_ADD_FEATURE(table, ENUM, penalty, mx_classify_value(scale, type), "%s is " MX_CLASS_NAMES,
                   subject);
    /* The penalty keeps a one-sided range of the code ahead of this two-sided one. */
    MX_ADD_FEATURE(table, NUMBER, penalty + 8,
                   mx_float_is_regular(scale) ? abs(mx_float_get_binade(scale)) : MX_UNDEFINED,
                   "the magnitude of the exponent of %s", subject);
    if (type->fraction_bits)
        MX_ADD_FEATURE(table, INDEX, penalty, code & (int)mx_make_low_mask(type->fraction_bits),
                       "the fraction field of %s", subject);
    for (int bit = 0; bit < MAX_CODE_BITS; bit++)
        MX_ADD_FEATURE(table, FLAG, penalty + 4, code >> bit & 1, "bit %d of %s is {1|0}", bit,
                       subject);
}

static void add_case_features(struct mx_feature_table *table,
                              const struct mx_marked_case *marked_case, enum mx_port_id port,
                              const struct input_summary *block)
{
    const struct mx_section *section = marked_case->expected.section;
    mx_add_context_features(table, marked_case);
    if (!mx_operations[section->operation].has_blocks)
        return;
    add_block_features(table, section, block, port == MX_RESULT ? 3 : 0);
    if (port == MX_RESULT_SCALE)
        add_scale_features(table, "the right scale", 1, &marked_case->expected, port);
    else
        add_scale_features(table, "the scale", 0, &marked_case->actual,
                           section->operation == MX_QUANTIZE ? MX_RESULT_SCALE : MX_X_SCALE);
}

static void add_code_features(struct mx_feature_table *table, const char *subject, int penalty,
                              const struct mx_type *type, uint64_t code)
{
    MX_ADD_FEATURE(table, CODE, penalty + 1, (int)code, "the code of %s", subject);
    MX_ADD_FEATURE(table, CODE, penalty + 1, (int)mx_get_magnitude(type, code),
                   "the code of the magnitude of %s", subject);
    MX_ADD_FEATURE(table, INDEX, penalty + 2, (int)(code & mx_make_low_mask(type->fraction_bits)),
                   "the fraction field of %s", subject);
    for (int bit = 0; bit + 1 < type->bit_width; bit++)
        MX_ADD_FEATURE(table, FLAG, penalty + 4, (int)(code >> bit & 1), "bit %d of %s is {1|0}",
                       bit, subject);
}

/* The value that the lane rounds to its result type, under the actual scale. */
static struct mx_float compute_unrounded_value(const struct mx_batch *row, size_t lane)
{
    const struct mx_float x = mx_emu_decode_field(row, MX_X, lane);
    if (row->section->operation == MX_DEQUANTIZE)
        return mx_float_from_double(mx_float_to_double(x) * mx_get_tensor_factor(row) *
                                    mx_float_to_double(mx_emu_decode_field(row, MX_X_SCALE, 0)));
    if (row->section->operation != MX_QUANTIZE)
        return x;
    const struct mx_float scale = mx_emu_decode_field(row, MX_RESULT_SCALE, 0);
    return mx_float_is_regular(scale) ? mx_compute_scaled_input(row, lane, scale)
                                      : mx_float_make_special(MX_FLOAT_NAN, false);
}

static void add_neighbour_features(struct mx_feature_table *table, const struct mx_batch *row,
                                   size_t lane)
{
    const struct mx_port *port = &row->section->ports[MX_X];
    const bool has_neighbour = (lane ^ 1) < port->lane_count;
    const struct mx_float x = mx_emu_decode_field(row, MX_X, has_neighbour ? lane ^ 1 : lane);
    MX_ADD_FEATURE(table, FLAG, 5, has_neighbour ? x.is_negative : MX_UNDEFINED,
                   "the other input of the lane's pair is {negative|positive}");
    MX_ADD_FEATURE(table, ENUM, 5,
                   has_neighbour ? (int)mx_classify_value(x, port->type) : MX_UNDEFINED,
                   "the other input of the lane's pair is " MX_CLASS_NAMES);
}

static void add_element_features(struct mx_feature_table *table,
                                 const struct mx_marked_case *marked_case, size_t lane,
                                 const struct input_summary *block)
{
    const struct mx_batch *row = &marked_case->actual;
    const struct mx_section *section = row->section;
    const struct mx_operation_info *operation = &mx_operations[section->operation];
    const struct mx_type *in = section->ports[MX_X].type, *out = section->ports[MX_RESULT].type;
    const struct mx_float x = mx_emu_decode_field(row, MX_X, lane),
                          unrounded = compute_unrounded_value(row, lane);
    const char *subject = operation->has_blocks ? "the scaled value" : "the input";
    mx_add_value_features(table, "the input", 0, x, in);
    MX_ADD_FEATURE(table, NUMBER, 1,
                   x.kind == MX_FLOAT_NAN && in->fraction_bits
                       ? mx_get_bit_length(mx_get_field(row, MX_X, 0, lane) &
                                           mx_make_low_mask(in->fraction_bits)) -
                             1
                       : MX_UNDEFINED,
                   "the input is NaN, and the highest set bit of its payload");
    if (section->ports[MX_X_TENSOR].lane_count && section->operation == MX_DEQUANTIZE)
        MX_ADD_FEATURE(table, NUMBER, 1,
                       mx_count_significant_bits(mx_float_from_double(
                           mx_get_tensor_factor(row) *
                           mx_float_to_double(mx_emu_decode_field(row, MX_X_SCALE, 0)))),
                       "the number of significant bits of the scale times the tensor scale");
    if (in->bit_width <= MAX_CODE_BITS)
        add_code_features(table, "the input", 0, in, mx_get_field(row, MX_X, 0, lane));
    if (operation->has_blocks) {
        mx_add_lane_features(table, "the lane", 0, (int)lane, section->ports[MX_X].lane_count);
        add_neighbour_features(table, row, lane);
        MX_ADD_FEATURE(table, BINADE, 1, mx_get_binade_feature(unrounded), "the magnitude of %s",
                       subject);
    }
    if (section->operation == MX_QUANTIZE)
        MX_ADD_FEATURE(
            table, NUMBER, 1,
            mx_subtract_features(mx_get_binade_feature(block->max), mx_get_binade_feature(x)),
            "the exponent distance from the block's maximum down to the input");
    if (!out)
        return;
    MX_ADD_FEATURE(table, ENUM, 1, mx_classify_value(unrounded, out),
                   "%s is " MX_CLASS_NAMES " for %s", subject, out->name);
    MX_ADD_FEATURE(
        table, ENUM, 1,
        mx_classify_value(mx_emu_decode_field(&marked_case->expected, MX_RESULT, lane), out),
        "the right answer is " MX_CLASS_NAMES);
    mx_add_rounding_features(table, subject, unrounded, out);
    if (operation->is_narrowing)
        add_code_features(table, "the right answer", 1, out,
                          mx_get_field(&marked_case->expected, MX_RESULT, 0, lane));
}

void mx_add_conversion_rows(struct mx_feature_table *table,
                            const struct mx_marked_case *marked_case, enum mx_port_id port)
{
    const struct input_summary block = summarize_block(&marked_case->expected);
    size_t case_feature_count = 0;
    for (size_t lane = 0; lane < marked_case->expected.section->ports[port].lane_count; lane++) {
        if (marked_case->marks[port][lane] == MX_MARK_EXCLUDED)
            continue;
        if (case_feature_count)
            mx_feature_table_repeat(table, case_feature_count);
        else
            add_case_features(table, marked_case, port, &block);
        case_feature_count = table->next_feature;
        if (port == MX_RESULT)
            add_element_features(table, marked_case, lane, &block);
        mx_feature_table_end_row(table, mx_is_failure_mark(marked_case->marks[port][lane]));
    }
}
