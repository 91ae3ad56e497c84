/* The features that several operations share. */
#include "localize/features.h"

#include <math.h>

#include "emu/row.h"
#include "localize/values.h"

constexpr size_t MAX_LANE_MODULUS = 64;

void mx_add_value_features(struct mx_feature_table *table, const char *subject, int penalty,
                           struct mx_float x, const struct mx_type *type)
{
    MX_ADD_FEATURE(table, FLAG, penalty, x.kind == MX_FLOAT_NAN ? MX_UNDEFINED : x.is_negative,
                   "%s is {negative|positive}", subject);
    MX_ADD_FEATURE(table, FLAG, penalty + 1, x.kind == MX_FLOAT_FINITE && !x.significand,
                   "%s is {|not }zero", subject);
    MX_ADD_FEATURE(table, FLAG, penalty, mx_float_is_regular(x),
                   "%s is {finite and nonzero|zero, Inf or NaN}", subject);
    MX_ADD_FEATURE(table, ENUM, penalty, mx_classify_value(x, type), "%s is " MX_CLASS_NAMES,
                   subject);
    MX_ADD_FEATURE(table, BINADE, penalty + 1, mx_get_binade_feature(x), "the magnitude of %s",
                   subject);
    MX_ADD_FEATURE(table, SIGNIFICAND, penalty + 2, mx_get_significand_feature(x),
                   "the significand of %s", subject);
    MX_ADD_FEATURE(table, NUMBER, penalty + 3, mx_count_significant_bits(x),
                   "the number of significant bits of %s", subject);
}

void mx_add_rounding_features(struct mx_feature_table *table, const char *subject,
                              struct mx_float x, const struct mx_type *type)
{
    const uint64_t half = UINT64_C(1) << 63;
    const bool is_regular = mx_float_is_regular(x);
    const struct mx_float_parts parts = is_regular
                                            ? mx_float_split(x, mx_get_quantum_exponent(x, type))
                                            : (struct mx_float_parts){};
    const bool is_beyond =
        is_regular &&
        fabs(mx_approximate_value(x)) > mx_float_to_double(mx_float_decode(type, type->max_code));
    const bool is_inexact = parts.fraction && !is_beyond;
    const uint64_t sticky_bits = parts.fraction & (half - 1);
    MX_ADD_FEATURE(table, FLAG, 1, is_regular ? is_beyond : MX_UNDEFINED,
                   "%s is {beyond|nonzero and within} the range of %s", subject, type->name);
    MX_ADD_FEATURE(table, FLAG, 1, is_regular && !is_beyond ? is_inexact : MX_UNDEFINED,
                   "%s {needs|needs no} rounding", subject);
    MX_ADD_FEATURE(table, ENUM, 0,
                   is_inexact ? (parts.fraction >= half) + (parts.fraction > half) : MX_UNDEFINED,
                   "%s is {below|exactly on|above} a tie", subject);
    MX_ADD_FEATURE(table, FLAG, 1, is_inexact ? (int)(parts.integer & 1) : MX_UNDEFINED,
                   "the last kept bit of %s is {1|0}", subject);
    MX_ADD_FEATURE(table, FLAG, 1,
                   is_inexact && parts.fraction >= half &&
                       parts.integer == mx_make_low_mask(type->fraction_bits + 1),
                   "rounding %s to nearest {carries|does not carry} into the next binade", subject);
    MX_ADD_FEATURE(table, FLAG, 1,
                   is_inexact && parts.fraction >= half &&
                       parts.integer == mx_make_low_mask(type->fraction_bits),
                   "%s {rounds|does not round} up from a subnormal to a normal", subject);
    MX_ADD_FEATURE(
        table, NUMBER, 1,
        is_inexact && parts.fraction > half ? __builtin_clzll(sticky_bits) : MX_UNDEFINED,
        "%s is above a tie, and the distance from its round bit to the next set bit", subject);
    MX_ADD_FEATURE(table, NUMBER, 2,
                   is_inexact && parts.fraction < half ? __builtin_clzll(half - sticky_bits)
                                                       : MX_UNDEFINED,
                   "%s is below a tie, by about 2^-n of a step, where n", subject);
}

void mx_add_lane_features(struct mx_feature_table *table, const char *subject, int penalty,
                          int lane, size_t lane_count)
{
    const bool is_defined = lane != MX_UNDEFINED;
    MX_ADD_FEATURE(table, INDEX, penalty, lane, "%s", subject);
    for (int bit = 1; 1U << bit < lane_count && 1U << bit <= MAX_LANE_MODULUS; bit++) {
        MX_ADD_FEATURE(table, INDEX, penalty + 2, is_defined ? lane % (1 << bit) : MX_UNDEFINED,
                       "%s modulo %d", subject, 1 << bit);
        MX_ADD_FEATURE(table, FLAG, penalty + 4, is_defined ? lane >> bit & 1 : MX_UNDEFINED,
                       "bit %d of %s is {1|0}", bit, subject);
    }
}

void mx_add_context_features(struct mx_feature_table *table,
                             const struct mx_marked_case *marked_case)
{
    const struct mx_batch *row = &marked_case->expected, *previous = &marked_case->previous;
    const struct mx_section *section = row->section;
    for (int port = 0; port < MX_FIRST_OUTPUT; port++) {
        const struct mx_port *layout = &section->ports[port];
        if (layout->lane_count == 0)
            continue;
        const char *name = mx_get_input_name(section, port);
        MX_ADD_FEATURE(table, FLAG, 2,
                       previous->row_count ? memcmp(row->ports[port], previous->ports[port],
                                                    mx_get_row_size(layout)) == 0
                                           : MX_UNDEFINED,
                       "%s {did not change|changed} from the previous case", name);
        if (port == MX_X_TENSOR || port == MX_Y_TENSOR)
            mx_add_value_features(table, name, 1, mx_read_field_value(row, port, 0), layout->type);
    }
    const enum mx_port_id port = section->ports[MX_RESULT_SCALE].lane_count ? MX_RESULT_SCALE
                                 : section->ports[MX_RESULT].lane_count > 1 ? MX_X_SCALE
                                                                            : MX_RESULT;
    MX_ADD_FEATURE(
        table, ENUM, 3,
        previous->row_count ? (int)mx_classify_value(mx_read_field_value(previous, port, 0),
                                                     section->ports[port].type)
                            : MX_UNDEFINED,
        "the previous case's %s is " MX_CLASS_NAMES, port == MX_RESULT ? "right answer" : "scale");
}
