/* Runs a case through the stages, starting from the correct answer and recomputing changes. */
#include "fault/injector.h"

#include <stdio.h>
#include <stdlib.h>

#include "emu/emu.h"
#include "emu/nvfp4.h"
#include "emu/row.h"
#include "fault/stages.h"
#include "format/section.h"
#include "format/selection.h"

constexpr unsigned WIDENING_STAGE_MASK = MX_STAGE_BIT(ELEMENT) | MX_STAGE_BIT(FACTOR) |
                                         MX_STAGE_BIT(PRODUCT) | MX_STAGE_BIT(TERMS) |
                                         MX_STAGE_BIT(BLOCK_SUM) | MX_STAGE_BIT(VALUE);

struct mx_fault_set mx_fault_set_copy_without(const struct mx_fault_set *fault_set, size_t index)
{
    struct mx_fault_set remaining = {0};
    for (size_t i = 0; i < fault_set->count; i++)
        if (i != index)
            remaining.mutants[remaining.count++] = fault_set->mutants[i];
    return remaining;
}

struct mx_case_context mx_get_case_context(const struct mx_batch *model, size_t row)
{
    return (struct mx_case_context){.model = mx_batch_slice(model, row, 1),
                                    .previous = mx_batch_slice(model, row - (row > 0), row > 0)};
}

bool mx_injector_init(struct mx_fault_injector *injector, const struct mx_section *section,
                      struct mxref_error *error)
{
    *injector = (struct mx_fault_injector){
        .section = section, .faulty_section = *section, .has_valid_keys = true};
    struct mx_batch *const batches[] = {&injector->row, &injector->before_bit_faults,
                                        &injector->scratch};
    for (size_t i = 0; i < MX_ARRAY_SIZE(batches); i++) {
        *batches[i] = (struct mx_batch){.section = section, .row_count = 1};
        injector->memory[i] = mx_batch_allocate(batches[i], MX_ALL_PORTS, 1, error);
        if (!injector->memory[i])
            return false;
    }
    if (section->operation != MX_DOT)
        return true;
    injector->terms =
        mx_allocate(section->ports[MX_X].lane_count + mx_count_operand_blocks(section),
                    sizeof *injector->terms, error);
    return injector->terms != nullptr;
}

void mx_injector_free(struct mx_fault_injector *injector)
{
    free(injector->terms);
    for (size_t i = 0; i < MX_ARRAY_SIZE(injector->memory); i++)
        free(injector->memory[i]);
    *injector = (struct mx_fault_injector){0};
}

static bool apply_key_fault(struct mx_section *section, const struct mx_mutant *mutant)
{
    char text[96];
    struct mx_keys keys = {0};
    struct mx_section overridden;
    struct mxref_error ignored_error;
    snprintf(text, sizeof text, mutant->fault->parameter ? "%s=%d" : "%s", mutant->fault->keys,
             mutant->parameter);
    if (!mx_keys_parse(&keys, text, strlen(text), &ignored_error) ||
        !mx_section_override_keys(&overridden, section, &keys, &ignored_error) ||
        !mx_has_same_fields(&overridden, section))
        return false;
    *section = overridden;
    return true;
}

static bool update_faulty_section(struct mx_fault_injector *injector)
{
    const struct mx_fault_set *fault_set = &injector->fault_set;
    struct mx_fault_set *cached = &injector->key_faults;
    size_t count = 0;
    bool is_new = false;
    for (size_t i = 0; i < fault_set->count; i++) {
        const struct mx_mutant *mutant = &fault_set->mutants[i];
        if (!mutant->fault->keys)
            continue;
        is_new = is_new || count >= cached->count ||
                 !mx_mutant_is_same_variant(mutant, &cached->mutants[count]);
        cached->mutants[count++] = *mutant;
    }
    if (is_new || count != cached->count) {
        cached->count = count;
        injector->faulty_section = *injector->section;
        injector->has_valid_keys = true;
        for (size_t i = 0; i < count && injector->has_valid_keys; i++)
            injector->has_valid_keys =
                apply_key_fault(&injector->faulty_section, &cached->mutants[i]);
    }
    return injector->has_valid_keys;
}

bool mx_injector_set_faults(struct mx_fault_injector *injector,
                            const struct mx_fault_set *fault_set)
{
    injector->fault_set.count = fault_set->count;
    injector->stage_mask = injector->all_lane_stage_mask = 0;
    injector->lanes = (struct mx_lane_set){0};
    injector->needs_previous = false;
    for (size_t i = 0; i < fault_set->count; i++) {
        const struct mx_mutant *mutant = &fault_set->mutants[i];
        injector->fault_set.mutants[i] = *mutant;
        injector->stage_mask |= 1U << mutant->fault->stage;
        injector->all_lane_stage_mask |= (unsigned)!mutant->has_lanes << mutant->fault->stage;
        mx_lane_set_merge(&injector->lanes, &mutant->lanes);
        injector->needs_previous |= (mutant->fault->flags & MX_NEEDS_PREVIOUS) != 0;
    }
    return !(injector->stage_mask & MX_STAGE_BIT(KEYS)) || update_faulty_section(injector);
}

/*
 * Injects into port `id`, reading `source` and writing `destination`. Returns whether it changed.
 */
static bool inject_into_port(struct mx_fault_injector *injector, enum mx_fault_stage stage,
                             enum mx_port_id id, const struct mx_batch *source,
                             const struct mx_batch *destination)
{
    const struct mx_port port = injector->row.section->ports[id];
    bool has_changed = false;
    struct mx_fault_site site = mx_make_fault_site(injector, id, 0);
    site.stage_input = source;
    for (; site.lane < port.lane_count; site.lane++) {
        if (!mx_injector_can_affect_lane(injector, 1U << stage, site.lane))
            continue;
        site.code = mx_load_field(source->ports[id], port.field_size, site.lane);
        site.x.is_negative = port.type && mx_is_negative(port.type, site.code);
        if (mx_inject_faults(injector, stage, &site)) {
            mx_store_field(destination->ports[id], port.field_size, site.lane,
                           site.code & mx_make_low_mask(port.bit_width));
            has_changed = true;
        }
    }
    return has_changed;
}

static bool inject_into_row(struct mx_fault_injector *injector, enum mx_fault_stage stage,
                            enum mx_port_id port, enum mx_port_id other_port)
{
    if (!(injector->stage_mask >> stage & 1))
        return false;
    const struct mx_batch *source = &injector->row;
    if (stage == MX_STAGE_ROUTING || stage == MX_STAGE_INPUT_SCALE || stage == MX_STAGE_TENSOR) {
        source = &injector->scratch;
        mx_batch_copy(source, 0, &injector->row,
                      mx_is_port_in_set(port, MX_INPUTS) ? MX_INPUTS : MX_OUTPUTS);
    }
    bool has_changed = inject_into_port(injector, stage, port, source, &injector->row);
    return (other_port != port &&
            inject_into_port(injector, stage, other_port, source, &injector->row)) ||
           has_changed;
}

static void run_engine(const struct mx_batch *row)
{
    mx_emu_run(MX_PATH_COUNT - 1, row);
}

/* Writes the reported scale, and returns the scale by which the elements are divided. */
static uint64_t choose_scale(struct mx_fault_injector *injector)
{
    const struct mx_batch *amax_row = &injector->row;
    if (injector->stage_mask & MX_STAGE_BIT(MAXIMUM)) {
        mx_batch_copy(&injector->scratch, 0, amax_row, MX_INPUTS);
        if (inject_into_port(injector, MX_STAGE_MAXIMUM, MX_X, amax_row, &injector->scratch))
            run_engine(amax_row = &injector->scratch);
    }
    struct mx_fault_site site = mx_make_fault_site(injector, MX_RESULT_SCALE, 0);
    site.code = mx_get_field(amax_row, MX_RESULT_SCALE, 0, 0);
    if (injector->stage_mask & MX_STAGE_BIT(SCALE)) {
        site.x = mx_emu_read_input(amax_row, mx_find_amax_lane(amax_row));
        site.x.is_negative = false;
        if (site.type->fraction_bits && mx_float_is_regular(site.x) &&
            mx_is_finite(site.type, site.code))
            site.x = mx_emu_compute_scale_quotient(amax_row->section, site.x,
                                                   mx_emu_get_tensor_scale(amax_row, 0));
        mx_inject_faults(injector, MX_STAGE_SCALE, &site);
    }
    uint64_t used_scale = site.code;
    mx_inject_faults(injector, MX_STAGE_SCALE_OUT, &site);
    mx_set_field(&injector->row, MX_RESULT_SCALE, 0, 0, site.code);
    return used_scale;
}

static void simulate_narrowing(struct mx_fault_injector *injector, uint64_t scale_code,
                               bool recomputes_all_lanes)
{
    const unsigned stage_mask = MX_STAGE_BIT(QUOTIENT) | MX_STAGE_BIT(CODE);
    const struct mx_batch *row = &injector->row;
    const struct mx_section *section = row->section;
    const struct mx_type *scale_type = section->ports[MX_RESULT_SCALE].type;
    struct mx_float scale =
        scale_type ? mx_float_decode(scale_type, scale_code) : mx_float_make_power_of_two(0);
    if (!mx_float_is_regular(scale) || !(recomputes_all_lanes || injector->stage_mask & stage_mask))
        return;
    uint8_t *codes = row->ports[MX_RESULT];
    struct mx_fault_site site = mx_make_fault_site(injector, MX_RESULT, 0);
    site.scale = scale_code;
    site.stage_input = row;
    for (; site.lane < section->ports[MX_X].lane_count; site.lane++) {
        if (!recomputes_all_lanes && !mx_injector_can_affect_lane(injector, stage_mask, site.lane))
            continue;
        site.x = mx_compute_scaled_input(row, site.lane, scale);
        site.code = codes[site.lane];
        if (mx_inject_faults(injector, MX_STAGE_QUOTIENT, &site) || recomputes_all_lanes)
            site.code = mx_emu_encode_value(site.x, site.type, &section->keys,
                                            mx_emu_read_random_word(row, site.lane));
        mx_inject_faults(injector, MX_STAGE_CODE, &site);
        codes[site.lane] = (uint8_t)site.code;
    }
}

static void simulate_quantize(struct mx_fault_injector *injector, const struct mx_batch *actual)
{
    uint64_t engine_scale = mx_get_field(&injector->row, MX_RESULT_SCALE, 0, 0);
    uint64_t used_scale = choose_scale(injector);
    if (actual && mx_get_field(actual, MX_RESULT_SCALE, 0, 0) !=
                      mx_get_field(&injector->row, MX_RESULT_SCALE, 0, 0))
        used_scale = mx_get_field(actual, MX_RESULT_SCALE, 0, 0);
    mx_set_field(&injector->before_bit_faults, MX_RESULT_SCALE, 0, 0, used_scale);
    simulate_narrowing(injector, used_scale, used_scale != engine_scale);
}

static void mask_fields(const struct mx_batch *row, const struct mx_section *section,
                        enum mx_port_set side)
{
    for (int id = 0; id < MX_PORT_COUNT; id++) {
        const struct mx_port *port = &section->ports[id];
        for (size_t lane = 0;
             mx_is_port_in_set(id, side) && port->field_size == 1 && lane < port->lane_count;
             lane++)
            ((uint8_t *)row->ports[id])[lane] &= (uint8_t)mx_make_low_mask(port->bit_width);
    }
}

/* Gives the row the stale keys of the previous section. Returns whether it did. */
static bool apply_stale_keys(struct mx_fault_injector *injector)
{
    struct mx_section *stale = &injector->stale_section;
    if (!(injector->stage_mask & MX_STAGE_BIT(STALE_KEYS)) || !injector->context->previous_section)
        return false;
    *stale = *injector->row.section;
    for (size_t i = 0; i < injector->fault_set.count; i++) {
        const struct mx_fault *fault = injector->fault_set.mutants[i].fault;
        if (fault->stage == MX_STAGE_STALE_KEYS)
            mx_copy_stale_keys(stale, injector->context->previous_section, fault->fixed_parameter);
    }
    mx_section_init_ports(stale);
    if (!mx_has_same_fields(stale, injector->section))
        return false;
    injector->row.section = injector->scratch.section = stale;
    mask_fields(&injector->row, stale, MX_INPUTS);
    return true;
}

static void simulate_stages(struct mx_fault_injector *injector, const struct mx_batch *actual)
{
    enum mx_operation operation = injector->section->operation;
    bool has_stale_keys = apply_stale_keys(injector);
    bool has_changed =
        operation == MX_DOT && inject_into_row(injector, MX_STAGE_ROUTING, MX_X, MX_Y);
    has_changed |= inject_into_row(injector, MX_STAGE_INPUT, MX_X, MX_Y);
    has_changed |= inject_into_row(injector, MX_STAGE_INPUT_SCALE, MX_X_SCALE, MX_Y_SCALE);
    has_changed |= inject_into_row(injector, MX_STAGE_ADDEND, MX_ADDEND, MX_ADDEND);
    has_changed |= inject_into_row(injector, MX_STAGE_TENSOR, MX_X_TENSOR, MX_Y_TENSOR);
    if (has_changed || has_stale_keys || injector->stage_mask & MX_STAGE_BIT(KEYS))
        run_engine(&injector->row);

    if (operation == MX_QUANTIZE)
        simulate_quantize(injector, actual);
    else if (operation == MX_ENCODE)
        simulate_narrowing(injector, 0, false);
    else if (injector->stage_mask & WIDENING_STAGE_MASK)
        mx_simulate_widening(injector);
    if (operation != MX_DOT)
        inject_into_row(injector, MX_STAGE_ROUTING, MX_RESULT, MX_RESULT);
    if (has_stale_keys)
        mask_fields(&injector->row, injector->section, MX_OUTPUTS);
}

void mx_injector_simulate(struct mx_fault_injector *injector, const struct mx_case_context *context,
                          const struct mx_batch *actual)
{
    bool is_late = injector->stage_mask & MX_STAGE_BIT(ANSWER) && context->previous.row_count;
    injector->context = context;
    injector->changed_lanes = (struct mx_lane_set){0};
    injector->uses_exact_sum = false;
    injector->active_flags = 0;
    injector->needs_unknown_previous = injector->needs_previous && !context->previous.row_count;
    injector->row.section = injector->scratch.section =
        injector->stage_mask & MX_STAGE_BIT(KEYS) ? &injector->faulty_section : injector->section;
    mx_batch_copy(&injector->row, 0, is_late ? &context->previous : &context->model, MX_ALL_PORTS);
    mx_batch_copy(&injector->before_bit_faults, 0, &injector->row, MX_OUTPUTS);
    if (!(is_late && context->previous_section))
        simulate_stages(injector, actual);
    memcpy(injector->before_bit_faults.ports[MX_RESULT], injector->row.ports[MX_RESULT],
           mx_get_row_size(&injector->section->ports[MX_RESULT]));
    inject_into_row(injector, MX_STAGE_RESULT, MX_RESULT, MX_RESULT);
}
