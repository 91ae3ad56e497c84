/* Recomputes decode, dequantize and dot from their factors, injecting faults at each step. */
#include "fault/widening.h"

#include <math.h>

#include "emu/nvfp4.h"
#include "fault/stages.h"
#include "numeric/sum.h"

/* One pass over a row's wide values. */
struct widening_pass {
    struct mx_fault_injector *injector;
    bool has_changed;
    double magnitude_sum; /* the sum of a dot's terms' magnitudes */
    int min_bit_exponent; /* the exponent of the lowest bit in any of them */
};

/* Decodes a field and injects its faults. Returns 1 if the section lacks `port`. */
static struct mx_float read_field(struct widening_pass *pass, enum mx_port_id port, size_t lane)
{
    const struct mx_batch *row = &pass->injector->row;
    const struct mx_type *type = row->section->ports[port].type;
    if (!type)
        return mx_float_make_power_of_two(0);
    bool may_flush = port == MX_X && row->section->operation != MX_DOT;
    struct mx_float x =
        may_flush ? mx_emu_read_input(row, lane) : mx_emu_decode_field(row, port, lane);
    bool is_operand_port = port == MX_X || port == MX_X_SCALE || port == MX_Y || port == MX_Y_SCALE;
    enum mx_fault_stage stage = type->is_unsigned ? MX_STAGE_FACTOR : MX_STAGE_ELEMENT;
    if (!is_operand_port || !mx_injector_can_affect_lane(pass->injector, 1U << stage, lane))
        return x;
    struct mx_fault_site site = mx_make_fault_site(pass->injector, port, lane);
    site.code = mx_get_field(row, port, 0, lane);
    site.x = x;
    pass->has_changed |= mx_inject_faults(pass->injector, stage, &site);
    return site.x;
}

static struct mx_float multiply_factors(struct widening_pass *pass, size_t lane, struct mx_float a,
                                        struct mx_float b)
{
    if (!mx_injector_can_affect_lane(pass->injector, MX_STAGE_BIT(PRODUCT), lane))
        return mx_float_multiply(a, b);
    struct mx_fault_site site = mx_make_fault_site(pass->injector, MX_RESULT, lane);
    site.factors[0] = a;
    site.factors[1] = b;
    site.x = mx_float_multiply(a, b);
    pass->has_changed |= mx_inject_faults(pass->injector, MX_STAGE_PRODUCT, &site);
    return site.x;
}

static void write_result(struct widening_pass *pass, size_t lane, struct mx_float x)
{
    struct mx_fault_site site = mx_make_fault_site(pass->injector, MX_RESULT, lane);
    site.x = x;
    if (mx_inject_faults(pass->injector, MX_STAGE_VALUE, &site) || pass->has_changed)
        mx_set_field(&pass->injector->row, MX_RESULT, 0, lane,
                     mx_emu_encode_ieee_value(site.x, site.type, &site.section->keys));
}

static void simulate_elements(struct mx_fault_injector *injector)
{
    const unsigned stage_mask = MX_STAGE_BIT(ELEMENT) | MX_STAGE_BIT(PRODUCT) | MX_STAGE_BIT(VALUE);
    const struct mx_section *section = injector->row.section;
    struct widening_pass block_pass = {.injector = injector};
    struct mx_float scale = read_field(&block_pass, MX_X_SCALE, 0);
    if (section->keys.tensor_scale)
        scale = mx_float_from_double(
            mx_emu_compute_block_factor(&section->keys, (float)mx_float_to_double(scale),
                                        mx_emu_get_tensor_scale(&injector->row, 0)));
    if (!block_pass.has_changed && !(injector->stage_mask & stage_mask) &&
        section->operation != MX_DECODE)
        return;
    for (size_t lane = 0; lane < section->ports[MX_X].lane_count; lane++) {
        struct widening_pass lane_pass = block_pass;
        if (lane_pass.has_changed ||
            mx_injector_can_affect_lane(injector, stage_mask | MX_STAGE_BIT(FACTOR), lane))
            write_result(
                &lane_pass, lane,
                multiply_factors(&lane_pass, lane, read_field(&lane_pass, MX_X, lane), scale));
    }
}

static struct mx_float compute_lane_product(struct widening_pass *pass, size_t lane)
{
    struct mx_float a = read_field(pass, MX_X, lane);
    return multiply_factors(pass, lane, a, read_field(pass, MX_Y, lane));
}

static struct mx_float compute_scale_product(struct widening_pass *pass, size_t block)
{
    struct mx_float a = read_field(pass, MX_X_SCALE, block);
    return mx_float_multiply(a, read_field(pass, MX_Y_SCALE, block));
}

static struct mx_float compute_tensor_factor(struct widening_pass *pass)
{
    struct mx_float a = read_field(pass, MX_X_TENSOR, 0);
    a.exponent -= pass->injector->row.section->keys.down_scale;
    return mx_float_multiply(a, read_field(pass, MX_Y_TENSOR, 0));
}

static int get_field_alignment(const struct mx_batch *row, enum mx_port_id port, size_t lane)
{
    const struct mx_type *type = row->section->ports[port].type;
    return type ? mx_emu_get_alignment(mx_emu_decode_field(row, port, lane),
                                       mx_get_min_exponent(type))
                : 0;
}

static void compute_alignments(struct mx_dot_terms *terms, const struct mx_batch *row)
{
    int tensor_alignment =
        mx_float_is_regular(terms->tensor_factor) ? mx_float_get_binade(terms->tensor_factor) : 0;
    for (size_t lane = 0; lane < terms->lane_count; lane++)
        terms->products[lane].alignment =
            get_field_alignment(row, MX_X, lane) + get_field_alignment(row, MX_Y, lane);
    for (size_t block = 0; block < terms->block_count; block++)
        terms->scales[block].alignment = get_field_alignment(row, MX_X_SCALE, block) +
                                         get_field_alignment(row, MX_Y_SCALE, block) +
                                         tensor_alignment;
    terms->addend.alignment =
        mx_emu_get_alignment(terms->addend.value, mx_get_min_exponent(&mx_types[MX_F32]));
}

/* A fixed-point addend is not among the terms. */
static struct mx_dot_terms compute_terms(struct widening_pass *pass)
{
    struct mx_fault_injector *injector = pass->injector;
    const struct mx_section *section = injector->row.section;
    struct mx_dot_terms terms = {.products = injector->terms,
                                 .scales = injector->terms + section->ports[MX_X].lane_count,
                                 .tensor_factor = compute_tensor_factor(pass),
                                 .lane_count = section->ports[MX_X].lane_count,
                                 .block_count = mx_count_operand_blocks(section),
                                 .block_size = (size_t)section->keys.block};
    for (size_t lane = 0; lane < terms.lane_count; lane++)
        terms.products[lane].value = compute_lane_product(pass, lane);
    for (size_t block = 0; block < terms.block_count; block++)
        terms.scales[block].value = compute_scale_product(pass, block);
    if (section->keys.addend && section->ports[MX_RESULT].type)
        terms.addend.value = read_field(pass, MX_ADDEND, 0);
    if (injector->stage_mask & MX_STAGE_BIT(TERMS)) {
        struct mx_fault_site site = mx_make_fault_site(injector, MX_RESULT, 0);
        compute_alignments(&terms, &injector->row);
        site.terms = &terms;
        site.stage_input = &injector->row;
        pass->has_changed |= mx_inject_faults(injector, MX_STAGE_TERMS, &site);
    }
    return terms;
}

static void add_block(struct widening_pass *pass, const struct mx_dot_terms *terms, size_t block,
                      struct mx_sum *total)
{
    struct mx_fault_site site = mx_make_fault_site(pass->injector, MX_RESULT, block);
    site.x = mx_sum_block_products(terms, block);
    site.factors[0] = terms->scales[block].value;
    site.factors[1] = terms->tensor_factor;
    pass->has_changed |= mx_inject_faults(pass->injector, MX_STAGE_BLOCK_SUM, &site);
    mx_sum_add(total, mx_float_apply_factor(mx_float_apply_factor(site.x, site.factors[0]),
                                            site.factors[1]));
}

/* Most faults do not change most cases, and this test is faster than the sum. */
static bool can_change_any_term(struct widening_pass *pass)
{
    const unsigned stage_mask =
        MX_STAGE_BIT(ELEMENT) | MX_STAGE_BIT(PRODUCT) | MX_STAGE_BIT(FACTOR);
    const struct mx_fault_injector *injector = pass->injector;
    const struct mx_section *section = injector->row.section;
    bool has_lane_faults = injector->stage_mask & (MX_STAGE_BIT(ELEMENT) | MX_STAGE_BIT(PRODUCT)) ||
                           section->ports[MX_X].type->is_unsigned ||
                           section->ports[MX_Y].type->is_unsigned;
    if (injector->stage_mask & (MX_STAGE_BIT(TERMS) | MX_STAGE_BIT(BLOCK_SUM)))
        return true;
    for (size_t block = 0; block < mx_count_operand_blocks(section) && !pass->has_changed; block++)
        compute_scale_product(pass, block);
    for (size_t lane = 0;
         has_lane_faults && lane < section->ports[MX_X].lane_count && !pass->has_changed; lane++)
        if (mx_injector_can_affect_lane(injector, stage_mask, lane))
            compute_lane_product(pass, lane);
    return pass->has_changed;
}

static void write_fixed_result(const struct mx_batch *row, struct mx_sum *total)
{
    const struct mx_keys *keys = &row->section->keys;
    size_t size = row->section->ports[MX_RESULT].field_size;
    if (keys->addend)
        mx_sum_add_fixed(total, keys->out, row->ports[MX_ADDEND], size);
    bool is_finite = mx_sum_get_value(total).kind == MX_FLOAT_FINITE;
    if (!is_finite)
        mx_sum_init(total, MX_RNE);
    mx_sum_to_fixed(total, keys->out, row->ports[MX_RESULT], size);
    if (keys->nan_flag)
        mx_set_field(row, MX_RESULT_FLAG, 0, 0, !is_finite);
}

static void record_term(struct widening_pass *pass, struct mx_float term)
{
    if (!mx_float_is_regular(term))
        return;
    pass->magnitude_sum += ldexp((double)term.significand, term.exponent);
    pass->min_bit_exponent =
        MX_MIN(pass->min_bit_exponent, term.exponent + __builtin_ctzll(term.significand));
}

/*
 * For a named accumulator this is min(window, keep), one bit below mx_get_accumulator_width, and
 * ignores `group` and `join`. The mutants that a case kills depend on this value.
 */
static int get_error_bound_width(const struct mx_section *section)
{
    const struct mx_keys *keys = &section->keys;
    if (!mx_has_hardware_accumulator(keys))
        return keys->width;
    int kept_bits = section->accumulator.kept_bits;
    kept_bits = kept_bits == MX_KEEP_EXACT ? section->accumulator.type->fraction_bits : kept_bits;
    return keys->window == MX_WINDOW_EXACT ? kept_bits : MX_MIN(kept_bits, keys->window);
}

static double compute_error_bound(struct mx_fault_injector *injector, bool includes_store)
{
    const struct mx_section *section = injector->row.section;
    const struct mx_type *out = section->ports[MX_RESULT].type;
    if (!out || section->keys.acc == MX_ACC_EXACT)
        return 0;
    struct widening_pass pass = {.injector = injector, .min_bit_exponent = INT_MAX};
    size_t block_size = (size_t)section->keys.block, lane_count = section->ports[MX_X].lane_count;
    for (size_t first_lane = 0; first_lane < lane_count; first_lane += block_size) {
        struct mx_float factor = mx_float_apply_factor(
            compute_scale_product(&pass, first_lane / block_size), compute_tensor_factor(&pass));
        for (size_t lane = first_lane; lane < MX_MIN(first_lane + block_size, lane_count); lane++)
            record_term(&pass, mx_float_apply_factor(compute_lane_product(&pass, lane), factor));
    }
    if (section->keys.addend)
        record_term(&pass, read_field(&pass, MX_ADDEND, 0));
    if (pass.magnitude_sum == 0)
        return 0;
    int top_exponent = ilogb(pass.magnitude_sum) + 1, width = get_error_bound_width(section);
    int grid_exponent = MX_MAX(top_exponent - width, mx_get_min_exponent(&mx_types[MX_F32]));
    if (top_exponent > mx_get_max_exponent(&mx_types[MX_F32]))
        return INFINITY;
    double sum_error =
        pass.min_bit_exponent >= grid_exponent ? 0 : ldexp((double)lane_count + 1, grid_exponent);
    bool is_result_inexact =
        includes_store &&
        pass.min_bit_exponent <
            MX_MAX(top_exponent - 1, mx_get_min_exponent(out)) - out->fraction_bits;
    return sum_error +
           (is_result_inexact
                ? ldexp(1, MX_MAX(top_exponent, mx_get_min_exponent(out)) - out->fraction_bits)
                : 0);
}

/* A named accumulator takes only codes, so the exact sum replaces it unless this holds. */
static bool is_within_error_bound(struct mx_fault_injector *injector, struct mx_float sum)
{
    struct mx_float accumulated = mx_emu_decode_field(&injector->row, MX_RESULT, 0);
    sum = mx_float_round_through(sum, MX_F64);
    return mx_has_hardware_accumulator(&injector->row.section->keys) && !sum.kind &&
           !accumulated.kind &&
           fabs(mx_float_to_double(sum) - mx_float_to_double(accumulated)) <=
               compute_error_bound(injector, true);
}

/* Sets `total` to the sum of the terms, which exclude a fixed-point addend. */
static void sum_terms(struct widening_pass *pass, struct mx_sum *total)
{
    const struct mx_section *section = pass->injector->row.section;
    const struct mx_dot_terms terms = compute_terms(pass);
    mx_sum_init(total, MX_RNE);
    for (size_t block = 0; block < terms.block_count; block++)
        add_block(pass, &terms, block, total);
    if (section->keys.addend && section->ports[MX_RESULT].type)
        mx_sum_add(total, terms.addend.value);
}

static void simulate_dot(struct mx_fault_injector *injector)
{
    const struct mx_section *section = injector->row.section;
    struct widening_pass pass = {.injector = injector};
    struct mx_sum total;
    if (!(injector->stage_mask & MX_STAGE_BIT(VALUE)) && !can_change_any_term(&pass))
        return;
    sum_terms(&pass, &total);
    if (!section->ports[MX_RESULT].type) {
        if (pass.has_changed)
            write_fixed_result(&injector->row, &total);
        return;
    }
    struct mx_float sum = mx_sum_get_value(&total);
    pass.has_changed = pass.has_changed && !is_within_error_bound(injector, sum);
    injector->uses_exact_sum = pass.has_changed;
    write_result(&pass, 0,
                 pass.has_changed || !mx_has_hardware_accumulator(&section->keys)
                     ? sum
                     : mx_emu_decode_field(&injector->row, MX_RESULT, 0));
}

void mx_simulate_widening(struct mx_fault_injector *injector)
{
    (mx_operations[injector->section->operation].is_reduction ? simulate_dot
                                                              : simulate_elements)(injector);
}

double mx_injector_get_sum_error_bound(struct mx_fault_injector *injector)
{
    return compute_error_bound(injector, false);
}

/* The result that the faulty store gives for `sum` + `offset`. */
static double store_offset_sum(struct mx_fault_injector *injector, struct mx_sum sum, double offset)
{
    struct mx_fault_site site = mx_make_fault_site(injector, MX_RESULT, 0);
    mx_sum_add(&sum, mx_float_from_double(offset));
    site.x = mx_sum_get_value(&sum);
    mx_inject_faults(injector, MX_STAGE_VALUE, &site);
    return mx_float_to_double(mx_float_decode(
        site.type, mx_emu_encode_ieee_value(site.x, site.type, &site.section->keys)));
}

bool mx_injector_can_give_result(struct mx_fault_injector *injector, double result,
                                 double simulated)
{
    const struct mx_type *out = injector->row.section->ports[MX_RESULT].type;
    const double distance = fabs(result - simulated);
    if (!(distance <= compute_error_bound(injector, true)))
        return false;
    const double bound = mx_injector_get_sum_error_bound(injector);
    if (!(injector->stage_mask & MX_STAGE_BIT(VALUE))) {
        const double magnitude = fmax(fabs(result), ldexp(1, mx_get_min_exponent(out)));
        return distance <= bound + ldexp(fmax(magnitude, fabs(simulated)), -out->fraction_bits);
    }
    /* An allowance of one ulp would hide a fault of the store, so the bounds are stored too. */
    struct mx_sum sum;
    sum_terms(&(struct widening_pass){.injector = injector}, &sum);
    const double low = store_offset_sum(injector, sum, -bound),
                 high = store_offset_sum(injector, sum, bound);
    return result >= fmin(low, high) && result <= fmax(low, high);
}
