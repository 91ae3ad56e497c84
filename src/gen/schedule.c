/* Maps a case index to a family and an index within it, and generates the case. */
#include <stdio.h>
#include <string.h>

#include "gen/dot_crosses.h"
#include "gen/gen.h"

const char *const mx_level_names[] = {"smoke", "full", "exhaustive", nullptr};

static const struct {
    const struct mx_family *lists[20];
    uint64_t bulk_value_count; /* input values in the bulk cases of the full level */
} operation_families[MX_OPERATION_COUNT] = {
    [MX_DECODE] = {{mx_decode_families}, 0},
    [MX_ENCODE] = {{mx_encode_families, mx_one_field_families}, 120000},
    [MX_QUANTIZE] = {{mx_quantize_packed_families, mx_quantize_scale_families,
                      mx_quantize_block_families, mx_quantize_all_lane_families,
                      mx_quantize_class_families, mx_quantize_maximum_families,
                      mx_quantize_nvfp4_families, mx_one_field_families},
                     640000},
    [MX_DEQUANTIZE] = {{mx_dequantize_families, mx_dequantize_range_families,
                        mx_one_field_families},
                       320000},
    [MX_DOT] = {{mx_dot_operand_families, mx_dot_special_families, mx_dot_random_code_families,
                 mx_dot_alignment_families, mx_dot_sum_range_families, mx_dot_random_term_families,
                 mx_dot_product_range_families, mx_dot_class_families, mx_dot_multiplier_families,
                 mx_dot_distance_families, mx_dot_zero_families, mx_dot_sum_families,
                 mx_dot_flag_families, mx_dot_addend_families, mx_dot_rounding_families,
                 mx_one_field_families},
                960000},
};

constexpr int IDENTIFY_BULK_CASE_COUNT = 8192;
constexpr uint64_t LONG_DOT_SAMPLE_SIZE = 4;

/* FNV-1a. It selects the PRNG streams, so any change to it changes the published vectors. */
static uint32_t hash_text(uint32_t state, const char *text)
{
    for (; *text; text++)
        state = (state ^ (uint8_t)*text) * 16777619U;
    return state;
}

uint64_t mx_find_coprime_stride(uint64_t count)
{
    uint64_t stride = count * 618 / 1000 + 1;
    while (mx_compute_gcd(stride, count) != 1)
        stride++;
    return stride;
}

/*
 * A cross, and any directed dot family, takes its cases with a stride, so that its first ones
 * sample all its axes. A long dot product has only those of an MX_DIRECTED family, unless a named
 * accumulator's keys need the rest.
 */
static void permute_family(struct mx_schedule_entry *entry, const struct mx_section *section)
{
    const enum mx_family_stage stage = entry->family->stage;
    if (entry->case_count == 0 ||
        (stage != MX_CROSS && (stage != MX_DIRECTED || section->operation != MX_DOT)))
        return;
    entry->family_size = entry->case_count;
    entry->stride = mx_find_coprime_stride(entry->family_size);
    if (stage == MX_DIRECTED && mx_get_dot_shape(section) == MX_SHAPE_LONG &&
        !mx_has_hardware_accumulator(&section->keys))
        entry->case_count = MX_MIN(entry->case_count, LONG_DOT_SAMPLE_SIZE);
}

/*
 * Appends the families of `stage`, and returns their case count. Each family has its own PRNG
 * stream, so a new family does not change the cases of the others. Only the shape keys select the
 * stream, so a run with another rounding mode or pin gets the same inputs.
 */
static uint64_t add_stage(struct mx_schedule *schedule, enum mx_family_stage stage)
{
    const struct mx_section *section = &schedule->family_section;
    const struct mx_keys shape = mx_get_shape_keys(section);
    uint32_t stream = hash_text(hash_text(2166136261U, mx_operations[section->operation].name),
                                mx_format_keys(&shape, false).text);
    uint64_t case_count = 0;
    for (size_t i = 0; i < MX_ARRAY_SIZE(operation_families->lists); i++) {
        for (const struct mx_family *family = operation_families[section->operation].lists[i];
             family && family->name; family++) {
            if (family->stage != stage)
                continue;
            struct mx_schedule_entry *entry = &schedule->entries[schedule->family_count++];
            *entry = (struct mx_schedule_entry){
                .family = family,
                .stream = hash_text(stream, family->name),
                .case_count = family->count_cases ? family->count_cases(section) : 0,
                .run_length = stage == MX_DIRECTED_RUNS ? MX_RUN_LENGTH : 1};
            permute_family(entry, section);
            snprintf(entry->name.text, sizeof entry->name.text, "%s", family->name);
            case_count += entry->case_count;
        }
    }
    return case_count;
}

static uint64_t count_runs(const struct mx_schedule_entry *entry)
{
    return entry->case_count / entry->run_length;
}

/* A phase ends with the last round of some directed family. */
static void add_phases(struct mx_schedule *schedule)
{
    const struct mx_schedule_entry *end = schedule->entries + schedule->directed_family_count;
    uint64_t round = 0, index = 0;
    for (struct mx_schedule_phase *phase = schedule->phases; index < schedule->directed_count;
         phase++) {
        uint64_t round_size = 0, end_round = UINT64_MAX;
        for (const struct mx_schedule_entry *entry = schedule->entries; entry < end; entry++) {
            if (count_runs(entry) > round) {
                round_size += entry->run_length;
                end_round = MX_MIN(end_round, count_runs(entry));
            }
        }
        index += (end_round - round) * round_size;
        *phase = (struct mx_schedule_phase){
            .end_index = index, .end_round = end_round, .round_size = round_size};
        round = end_round;
    }
}

void mx_schedule_init(struct mx_schedule *schedule, const struct mx_section *section,
                      const struct mx_stimulus *stimulus)
{
    *schedule = (struct mx_schedule){
        .section = section, .family_section = *section, .seed = stimulus->seed};
    if (stimulus->uses_probes && section->operation == MX_DOT &&
        !MX_GET_FIXED_BITS(section->keys.out))
        schedule->family_section.keys.acc = MX_ACC_CUSTOM;
    schedule->directed_count = add_stage(schedule, MX_DIRECTED);
    if (!stimulus->uses_probes) {
        schedule->directed_count += add_stage(schedule, MX_CROSS);
        schedule->directed_count += add_stage(schedule, MX_DIRECTED_RUNS);
    }
    schedule->directed_family_count = schedule->family_count;
    add_phases(schedule);
    add_stage(schedule, MX_BULK);
    schedule->bulk_family_count = schedule->family_count - schedule->directed_family_count;
    if (stimulus->level != MX_SMOKE)
        schedule->bulk_count =
            mx_ceil_divide((size_t)operation_families[section->operation].bulk_value_count,
                           mx_get_lane_count(section));
    if (stimulus->uses_probes)
        schedule->bulk_count = IDENTIFY_BULK_CASE_COUNT;
    if (stimulus->level == MX_EXHAUSTIVE)
        schedule->sweep_count = add_stage(schedule, MX_SWEEP);
    if (stimulus->level == MX_EXHAUSTIVE && stimulus->sweeps_f32)
        schedule->sweep_count += add_stage(schedule, MX_F32_SWEEP);
    schedule->case_count = stimulus->case_count ? stimulus->case_count
                                                : schedule->directed_count + schedule->bulk_count +
                                                      schedule->sweep_count;
    if (!stimulus->has_index)
        schedule->omitted_directed_count =
            schedule->directed_count - MX_MIN(schedule->case_count, schedule->directed_count);
    struct mx_case_range range =
        mx_shard_get_range(stimulus->shard, stimulus->has_index ? 1 : schedule->case_count);
    schedule->first_index = (stimulus->has_index ? stimulus->index : 0) + range.first;
    schedule->case_count = range.count;
}

/* Each round has one run, usually of one case, of every directed family that is not exhausted. */
static const struct mx_schedule_entry *find_directed_entry(const struct mx_schedule *schedule,
                                                           uint64_t *index)
{
    const struct mx_schedule_phase *phase = schedule->phases;
    while (*index >= phase->end_index)
        phase++;
    const uint64_t later_case_count = phase->end_index - 1 - *index,
                   round = phase->end_round - 1 - later_case_count / phase->round_size;
    uint64_t remaining = phase->round_size - 1 - later_case_count % phase->round_size;
    for (const struct mx_schedule_entry *entry = schedule->entries;; entry++) {
        if (entry->case_count <= round * entry->run_length)
            continue;
        if (remaining < entry->run_length) {
            *index = round * entry->run_length + remaining;
            return entry;
        }
        remaining -= entry->run_length;
    }
}

/* Returns the entry of case `*index`, and replaces `*index` by the index within that family. */
static const struct mx_schedule_entry *find_entry(const struct mx_schedule *schedule,
                                                  uint64_t *index)
{
    if (*index < schedule->directed_count)
        return find_directed_entry(schedule, index);
    const struct mx_schedule_entry *entry = schedule->entries + schedule->directed_family_count;
    *index -= schedule->directed_count;
    if (*index >= schedule->bulk_count && *index - schedule->bulk_count < schedule->sweep_count) {
        *index -= schedule->bulk_count;
        for (entry += schedule->bulk_family_count; *index >= entry->case_count; entry++)
            *index -= entry->case_count;
        return entry;
    }
    if (*index >= schedule->bulk_count)
        *index -= schedule->sweep_count;
    entry += *index % schedule->bulk_family_count;
    *index /= schedule->bulk_family_count;
    return entry;
}

void mx_generate_cases(const struct mx_schedule *schedule, uint64_t first_index, size_t count,
                       struct mx_cases *cases)
{
    const struct mx_section *section = &schedule->family_section;
    cases->batch.row_count = count;
    for (int port = 0; port < MX_FIRST_OUTPUT; port++)
        if (section->ports[port].lane_count)
            memset(cases->batch.ports[port], 0, count * mx_get_row_size(&section->ports[port]));
    memset(cases->answer_statuses, MX_UNANSWERED, count);
    for (size_t row = 0; row < count; row++) {
        uint64_t index = first_index + row;
        cases->locations[row] = index;
        const struct mx_schedule_entry *entry = find_entry(schedule, &index);
        if (entry->stride)
            index = index * entry->stride % entry->family_size;
        struct mx_case_builder builder = {
            .section = section,
            .batch = &cases->batch,
            .row = row,
            .random = mx_random_create(schedule->seed, entry->stream, index / entry->run_length),
            .base_family = schedule->entries[schedule->directed_family_count].family};
        entry->family->build_case(&builder, index);
        cases->families[row] = entry->name;
    }
}
