/* Prints a cause and its example case, in hex and decimal. */
#include <inttypes.h>

#include "base/text.h"
#include "cases/writer.h"
#include "checker/mismatch_text.h"
#include "emu/row.h"
#include "report/description.h"
#include "report/report.h"

constexpr size_t MAX_LISTED_PRODUCTS = 8;
constexpr size_t MAX_LISTED_LANES = 4;
constexpr size_t MAX_LISTED_FIELDS = 272;

static void print_field(FILE *out, const struct mx_batch *batch, enum mx_port_id port, size_t lane)
{
    fputs(mx_format_field_with_value(batch, port, lane).text, out);
}

/* Prints `prefix` and the field, or nothing if the section lacks the port. */
static void print_optional_field(FILE *out, const char *prefix, const struct mx_batch *batch,
                                 enum mx_port_id port, size_t lane)
{
    if (batch->section->ports[port].lane_count == 0)
        return;
    fputs(prefix, out);
    print_field(out, batch, port, lane);
}

static void print_scales(FILE *out, const struct mx_batch *batch, size_t block)
{
    print_optional_field(out, " x scale ", batch, MX_X_SCALE, block);
    print_optional_field(out, " x scale ", batch, MX_Y_SCALE, block);
    fputc('\n', out);
}

static bool has_unit_scale(const struct mx_batch *batch, enum mx_port_id port, size_t block)
{
    return batch->section->ports[port].lane_count == 0 ||
           mx_float_to_double(mx_emu_decode_field(batch, port, block)) == 1;
}

/* Prints the blocks of zero products that have a scale other than 1. Returns whether all fit. */
static bool print_zero_blocks(FILE *out, const struct mx_batch *batch)
{
    const size_t length = batch->section->ports[MX_X].lane_count,
                 block_size = (size_t)batch->section->keys.block;
    size_t count = 0;
    for (size_t block = 0; block * block_size < length; block++) {
        bool is_listed =
            !has_unit_scale(batch, MX_X_SCALE, block) || !has_unit_scale(batch, MX_Y_SCALE, block);
        for (size_t lane = block * block_size; lane < MX_MIN((block + 1) * block_size, length);
             lane++)
            is_listed = is_listed && mx_is_zero_lane(batch, lane);
        if (is_listed && count++ < MAX_LISTED_LANES) {
            fprintf(out, "    block %-3zu zero products", block);
            print_scales(out, batch, block);
        }
    }
    return count <= MAX_LISTED_LANES;
}

static bool has_zero_elements(const struct mx_batch *batch, size_t lane)
{
    return mx_emu_decode_field(batch, MX_X, lane).significand == 0 &&
           mx_emu_decode_field(batch, MX_Y, lane).significand == 0;
}

/* Returns whether the lanes that it omits have only zero elements. */
static bool print_products(FILE *out, const struct mx_batch *batch)
{
    const struct mx_section *section = batch->section;
    const size_t length = section->ports[MX_X].lane_count;
    size_t element_count = 0, product_count = 0;
    for (size_t lane = 0; lane < length; lane++)
        element_count += !has_zero_elements(batch, lane);
    const bool lists_all = element_count <= MAX_LISTED_PRODUCTS;
    for (size_t lane = 0; lane < length; lane++) {
        if ((lists_all ? has_zero_elements : mx_is_zero_lane)(batch, lane) ||
            product_count++ >= MAX_LISTED_PRODUCTS)
            continue;
        fprintf(out, "    lane %-4zu ", lane);
        print_field(out, batch, MX_X, lane);
        fputs(" x ", out);
        print_field(out, batch, MX_Y, lane);
        print_scales(out, batch, lane / (size_t)section->keys.block);
    }
    if (product_count > MAX_LISTED_PRODUCTS)
        fprintf(out, "              and %zu more\n", product_count - MAX_LISTED_PRODUCTS);
    return lists_all;
}

static void print_lane(FILE *out, const struct mx_batch *batch, size_t lane)
{
    fprintf(out, "lane %zu = ", lane);
    print_field(out, batch, MX_X, lane);
    print_optional_field(out, " with random ", batch, MX_RANDOM, lane);
}

/* Prints a block's inputs. Returns false if there are too many non-zero lanes to print them all. */
static bool print_block(FILE *out, const struct mx_failure *failure)
{
    const struct mx_batch *batch = &failure->actual;
    size_t lane_count = batch->section->ports[MX_X].lane_count,
           nonzero_count = mx_count_nonzero_lanes(batch);
    bool is_element_mismatch = failure->mismatch.port == MX_RESULT;
    if (nonzero_count > MAX_LISTED_LANES) {
        if (is_element_mismatch)
            print_lane(out, batch, failure->mismatch.lane);
        if (mx_operations[batch->section->operation].is_narrowing) {
            fputs(is_element_mismatch ? ", maximum in " : "maximum in ", out);
            print_lane(out, batch, mx_find_amax_lane(batch));
        }
        return false;
    }
    for (size_t lane = 0, printed_count = 0; lane < lane_count; lane++) {
        if (!mx_is_zero_lane(batch, lane)) {
            fputs(printed_count++ ? ", " : "", out);
            print_lane(out, batch, lane);
        }
    }
    fputs(nonzero_count == 0           ? "every lane 0"
          : nonzero_count < lane_count ? ", the rest 0"
                                       : "",
          out);
    return true;
}

static void print_all_inputs(FILE *out, const struct mx_batch *batch)
{
    [[gnu::cleanup(mx_buffer_free)]] struct mx_buffer line = {};
    struct mxref_error ignored_error;
    if (mx_count_fields(batch->section, false) <= MAX_LISTED_FIELDS &&
        mx_write_rows(&line, batch, MX_INPUTS, &ignored_error)) {
        mx_print_label(out, "inputs");
        fwrite(line.bytes, 1, line.length, out);
    }
}

static void print_inputs(FILE *out, const struct mx_failure *failure, bool is_verbose)
{
    const struct mx_batch *batch = &failure->actual;
    const struct mx_operation_info *operation = &mx_operations[batch->section->operation];
    bool has_printed_all = !operation->is_reduction;
    if (operation->is_reduction) {
        size_t product_count = mx_count_nonzero_lanes(batch);
        fprintf(out, "%zu product%s not zero", product_count, product_count == 1 ? " is" : "s are");
    } else if (operation->has_blocks) {
        has_printed_all = print_block(out, failure);
        print_optional_field(out, "; scale ", batch, MX_X_SCALE, 0);
    } else {
        print_field(out, batch, MX_X, 0);
        print_optional_field(out, " with random ", batch, MX_RANDOM, 0);
    }
    print_optional_field(out, "; tensor scale ", batch, MX_X_TENSOR, 0);
    print_optional_field(out, " and ", batch, MX_Y_TENSOR, 0);
    print_optional_field(out, "; addend ", batch, MX_ADDEND, 0);
    fputc('\n', out);
    if (operation->is_reduction)
        has_printed_all =
            print_products(out, batch) && print_zero_blocks(out, batch) && !is_verbose;
    if (!has_printed_all)
        print_all_inputs(out, batch);
}

static void print_outputs(FILE *out, const struct mx_failure *failure)
{
    const struct mx_mismatch_view mismatch = {.section = failure->actual.section,
                                              .rule = failure->rule,
                                              .field = failure->mismatch,
                                              .interval = failure->interval,
                                              .expected = &failure->expected,
                                              .actual = &failure->actual};
    const bool is_result = mismatch.field.port == MX_RESULT;
    mx_print_label(out, "got");
    fputs(mx_format_mismatch_values(&mismatch).text, out);
    if (!is_result || mismatch.section->ports[MX_RESULT].lane_count > 1)
        fprintf(out, ", %s %s", is_result ? "in" : "as",
                mx_format_mismatch_location(&mismatch).text);
    if (is_result && failure->rule != MX_RULE_KNOWN_BITS)
        print_optional_field(out, " under scale ", &failure->actual, MX_RESULT_SCALE, 0);
}

/* A cause whose errors have one size takes no line for it. */
static void print_error_sizes(FILE *out, const struct mx_cause *cause)
{
    int max_size = mx_cause_get_max_error_size(cause);
    if (max_size < 0)
        return;
    if (cause->error_size_counts[max_size] == cause->case_count) {
        fprintf(out, "; %s%s", cause->case_count > 1 ? "all " : "",
                mx_error_sizes[max_size].description);
        return;
    }
    fputc('\n', out);
    mx_print_label(out, "errors");
    for (int size = max_size; size >= 0; size--)
        if (cause->error_size_counts[size])
            fprintf(out, "%s%" PRIu64 " %s", size < max_size ? ", " : "",
                    cause->error_size_counts[size], mx_error_sizes[size].description);
}

void mx_print_failure(FILE *out, const struct mx_cause *cause, bool is_from_file, bool is_verbose)
{
    const struct mx_failure *failure = &cause->failure;

    if (*cause->equivalent_faults) {
        mx_print_label(out, "or else");
        mx_print_sanitized(out, cause->equivalent_faults);
        fputc('\n', out);
    }
    mx_print_label(out, "breaks");
    fprintf(out, "%s\n", mx_format_violation(failure->rule, failure->actual.section).text);
    mx_print_label(out, is_from_file ? "line" : "case");
    fprintf(out, "%" PRIu64, failure->origin.location);
    if (*failure->origin.family.text) {
        fputs(" (", out);
        mx_print_sanitized(out, failure->origin.family.text);
        fputc(')', out);
    }
    fputs(failure->is_shrunk ? ", shrunk: " : ": ", out);
    print_inputs(out, failure, is_verbose);
    print_outputs(out, failure);
    print_error_sizes(out, cause);
    fputc('\n', out);
    if (!*cause->repro_command)
        return;
    mx_print_label(out, "repeat");
    mx_print_sanitized(out, cause->repro_command);
    fputc('\n', out);
}

/* A percentage from 1 to 100, which is 100 only if count >= total. */
static uint64_t compute_percentage(uint64_t count, uint64_t total)
{
    uint64_t rounded = (uint64_t)(100 * (double)count / (double)MX_MAX(total, 1) + 0.5);
    return count >= total ? 100 : MX_MIN(MX_MAX(rounded, 1), 99);
}

static void print_rules(FILE *out, uint64_t mask)
{
    fputs("break rule", out);
    for (const char *separator = " "; mask; mask &= mask - 1, separator = " or ")
        fprintf(out, "%s%s", separator, mx_rules[__builtin_ctzll(mask)].name);
}

void mx_print_cause(FILE *out, const struct mx_section_result *section,
                    const struct mx_cause *cause)
{
    fprintf(out, "%" PRIu64 " (%" PRIu64 "%%) ", cause->case_count,
            compute_percentage(cause->case_count, section->diagnosed_failure_count));
    if (mx_cause_is_near_match(cause))
        fputs("nearest known fault ", out);
    if (*cause->fault)
        mx_print_sanitized(out, cause->fault);
    else
        print_rules(out, mx_cause_get_rule_mask(cause));
    fputs(*cause->fault || section->passing_keys.given ? "" : ", cause unknown", out);
    fputs(!*cause->statement ? "" : *cause->fault ? ": " : "; ", out);
    mx_print_sanitized(out, cause->statement);
    if (cause->contradiction_count)
        fprintf(out, "; contradicted by %" PRIu64 " answer%s", cause->contradiction_count,
                mx_get_plural_suffix(cause->contradiction_count));
    if (cause->misprediction_count)
        fprintf(out, "; predicts another error in %" PRIu64 " answer%s", cause->misprediction_count,
                mx_get_plural_suffix(cause->misprediction_count));
}
