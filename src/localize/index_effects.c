/*
 * Effects of a wrong index. A conversion's lanes are independent, so each yields the indices that
 * explain it, and a map is fitted to those. A dot product has one answer, which tests whole maps.
 */
#include <math.h>

#include "localize/dot_terms.h"
#include "localize/effect.h"
#include "localize/index_map.h"

constexpr size_t MAX_INDEX_COUNT = 256;
constexpr size_t MAX_DOT_LENGTH = 4096;
constexpr size_t MAX_MISWIRED_INDEX_COUNT = 64;
constexpr size_t MAX_TWO_STEP_INDEX_COUNT = 8;
constexpr size_t FAILED_LANE_SAMPLE_COUNT = 256;
constexpr size_t FAILED_PROBE_COUNT = 40;
constexpr size_t PASSED_PROBE_COUNT = 16;
constexpr size_t MAX_EXCESS_MISSES = 3;

static struct mx_index_space make_index_space(const char *name, size_t size)
{
    return (struct mx_index_space){.axes = {{.name = name, .size = (int64_t)size, .stride = 1}},
                                   .axis_count = 1,
                                   .index_count = (int64_t)size};
}

static int64_t map_index(const struct mx_index_map *map, const struct mx_index_space *space,
                         size_t index)
{
    return mx_index_map_apply(map, space, &(struct mx_index_sample){{(int64_t)index}});
}

struct lane_samples {
    const struct mx_case_sample *sample;
    size_t count;
    struct mx_failed_field fields[2 * FAILED_LANE_SAMPLE_COUNT];
    struct mx_index_sample items[2 * FAILED_LANE_SAMPLE_COUNT];
};

static bool has_answer_of_lane(const struct mx_case_sample *sample, struct mx_failed_field field,
                               int64_t lane)
{
    const struct mx_marked_case source = mx_case_sample_get(sample, field.case_index);
    if (lane == field.lane)
        return source.marks[MX_RESULT][lane] == MX_MARK_PASSED;
    return lane >= 0 && (size_t)lane < sample->section->ports[MX_RESULT].lane_count &&
           mx_get_field(&source.actual, MX_RESULT, 0, field.lane) ==
               mx_get_field(&source.expected, MX_RESULT, 0, (size_t)lane);
}

static bool is_candidate_lane(const void *context, size_t index, int64_t lane)
{
    const struct lane_samples *samples = context;
    return has_answer_of_lane(samples->sample, samples->fields[index], lane);
}

static void add_lane_sample(struct lane_samples *samples, struct mx_failed_field field)
{
    samples->items[samples->count] = (struct mx_index_sample){{field.lane}};
    samples->fields[samples->count++] = field;
}

/* Pairs each sampled failure with another lane of its case, which may refute a map. */
static void propose_conversion_map(struct mx_effect_search *search)
{
    const size_t lane_count = search->sample->section->ports[MX_RESULT].lane_count;
    const struct mx_index_space space = make_index_space("lane", lane_count);
    struct lane_samples samples = {.sample = search->sample};
    const size_t count = MX_MIN(search->field_count, FAILED_LANE_SAMPLE_COUNT);
    for (size_t i = 0; i < count; i++)
        add_lane_sample(&samples, search->fields[i * search->field_count / count]);
    for (size_t i = 0; i < count; i++) {
        const struct mx_failed_field other = {samples.fields[i].case_index,
                                              (uint32_t)(i % lane_count)};
        if (has_answer_of_lane(search->sample, other, other.lane))
            add_lane_sample(&samples, other);
    }
    struct mx_index_samples index_samples = {samples.items, samples.count, is_candidate_lane,
                                             &samples};
    struct mx_index_fit fit;
    if (!mx_fit_index_map(&space, &index_samples, &fit)) {
        /* The fault may be confined to some lanes, which its condition then states. */
        index_samples.count = count;
        if (!mx_fit_index_map(&space, &index_samples, &fit))
            return;
    }
    size_t match_count = 0;
    for (size_t i = 0; i < search->field_count; i++)
        match_count += has_answer_of_lane(search->sample, search->fields[i],
                                          map_index(&fit.map, &space, search->fields[i].lane));
    if (!mx_propose_effect(search, match_count, "is that of another lane: it uses "))
        return;
    mx_index_map_format(&fit.map, &space, search->text, sizeof search->text);
    search->uses_other_input = true;
}

/* What a map applies to: scales, by block, or elements, by their lane in each block. */
static const struct mapped_port {
    bool is_scale;
    bool has_operand[MX_OPERAND_COUNT];
    const char *name;
} mapped_ports[] = {{true, {true, false}, "a's scales"},
                    {true, {false, true}, "b's scales"},
                    {true, {true, true}, "both operands' scales"},
                    {false, {true, false}, "a's elements"},
                    {false, {false, true}, "b's elements"},
                    {false, {true, true}, "both operands' elements"}};

struct dot_map {
    size_t indices[MAX_INDEX_COUNT];
    struct mx_index_map map; /* with no steps if only `miswired_index` moves */
    size_t miswired_index;
};

struct dot_probe {
    struct mx_decoded_dot *terms;
    struct mx_sum_pair pair;
};

struct dot_map_search {
    const struct mapped_port *port;
    struct mx_index_space space;
    size_t failed_probe_count, probe_count;
    struct dot_probe probes[FAILED_PROBE_COUNT + PASSED_PROBE_COUNT];
    struct dot_map best;
    size_t best_miss_count;
};

static void free_probes(struct dot_map_search *search)
{
    for (size_t i = 0; i < search->probe_count; i++)
        free(search->probes[i].terms);
}

static bool add_probe(struct dot_map_search *search, const struct mx_marked_case source,
                      struct mxref_error *error)
{
    struct mx_decoded_dot *terms = mx_allocate_dot_terms(source.expected.section, error);
    if (!terms)
        return false;
    mx_load_dot_terms(terms, &source.expected);
    search->probes[search->probe_count++] = (struct dot_probe){terms, mx_get_sum_pair(&source, 0)};
    return true;
}

static bool matches_map(const struct mapped_port *port, const size_t *indices,
                        const struct mx_decoded_dot *terms, struct mx_sum_pair pair)
{
    double sum = terms->addend, magnitude = fabs(sum);
    for (size_t block = 0, first = 0; block < terms->block_count;
         block++, first += terms->block_size) {
        const size_t count = MX_MIN(terms->block_size, terms->length - first);
        double scale = terms->tensor_factor;
        for (int operand = 0; operand < MX_OPERAND_COUNT; operand++)
            scale *=
                terms->scales[operand][port->is_scale && port->has_operand[operand] ? indices[block]
                                                                                    : block];
        for (size_t i = 0; i < count; i++) {
            double term = scale;
            for (int operand = 0; operand < MX_OPERAND_COUNT; operand++) {
                const size_t lane = !port->is_scale && port->has_operand[operand] ? indices[i] : i;
                term *= lane < count ? terms->elements[operand][first + lane] : 0;
            }
            sum += term;
            magnitude += fabs(term);
        }
    }
    return mx_is_matching_sum(pair, sum, magnitude);
}

static void rank_dot_map(struct dot_map_search *search, const struct dot_map *map)
{
    size_t miss_count = 0;
    for (size_t i = 0; i < search->probe_count; i++) {
        struct mx_sum_pair pair = search->probes[i].pair;
        if (i >= search->failed_probe_count)
            pair.expected = NAN; /* a passing answer has no error to be explained */
        miss_count += !matches_map(search->port, map->indices, search->probes[i].terms, pair);
        if (miss_count >= search->best_miss_count || 2 * miss_count > i + MAX_EXCESS_MISSES)
            return;
    }
    search->best = *map;
    search->best_miss_count = miss_count;
}

static void rank_index_map(struct dot_map_search *search, struct mx_index_map index_map)
{
    struct dot_map map = {.map = index_map};
    for (size_t i = 0; i < (size_t)search->space.index_count; i++) {
        const int64_t index = map_index(&index_map, &search->space, i);
        if (index < 0 || index >= search->space.index_count)
            return;
        map.indices[i] = (size_t)index;
    }
    rank_dot_map(search, &map);
}

/* Ranks `map` with each further step, and those maps with `remaining_depth` - 1 more. */
static void rank_extensions(struct dot_map_search *search, struct mx_index_map map,
                            int remaining_depth)
{
    const int64_t size = search->space.index_count,
                  bit_count = mx_get_bit_length((uint64_t)size - 1);
    const struct {
        enum mx_index_operation operation;
        int64_t min, end, second_end;
    } ranges[] = {{MX_INDEX_CONSTANT, 0, size, 1},
                  {MX_INDEX_STALE, 1 - size, size, 1},
                  {MX_INDEX_ROTATE, (1 - size) / 2, size / 2 + 1, 1},
                  {MX_INDEX_REVERSE, 0, 1, 1},
                  {MX_INDEX_MODULO, 2, size, 1},
                  {MX_INDEX_ROUND_DOWN, 2, size, 1},
                  {MX_INDEX_DIVIDE, 2, size, 1},
                  {MX_INDEX_CLAMP, 1, size, 1},
                  {MX_INDEX_XOR, 1, size, 1},
                  {MX_INDEX_CLEAR_BIT, 0, bit_count, 1},
                  {MX_INDEX_SET_BIT, 0, bit_count, 1},
                  {MX_INDEX_SWAP_BITS, 0, bit_count, bit_count},
                  {MX_INDEX_ROTATE_BITS, bit_count, bit_count + 1, bit_count}};
    struct mx_index_step *step = &map.steps[map.step_count++];
    for (size_t i = 0; i < MX_ARRAY_SIZE(ranges); i++) {
        for (int64_t p = ranges[i].min; p < ranges[i].end; p++) {
            for (int64_t q = 0; q < ranges[i].second_end; q++) {
                *step = (struct mx_index_step){ranges[i].operation, 0, {p, q}};
                if (remaining_depth > 1)
                    rank_extensions(search, map, remaining_depth - 1);
                else
                    rank_index_map(search, map);
            }
        }
    }
}

static void rank_miswirings(struct dot_map_search *search)
{
    const size_t size = (size_t)search->space.index_count;
    struct dot_map map = {};
    for (size_t i = 0; i < size; i++)
        map.indices[i] = i;
    for (size_t i = 0; i < size; i++) {
        map.miswired_index = i;
        for (map.indices[i] = 0; map.indices[i] < size; map.indices[i]++)
            rank_dot_map(search, &map);
        map.indices[i] = i;
    }
}

static void propose_dot_map(struct mx_effect_search *search, struct dot_map_search *map_search,
                            struct mx_decoded_dot *terms)
{
    const struct mapped_port *port = map_search->port;
    const struct dot_map *best = &map_search->best;
    const char *axis = port->is_scale ? "block" : "lane";
    const size_t size = port->is_scale ? terms->block_count : terms->block_size;
    if (size < 2 || size > MAX_INDEX_COUNT)
        return;
    map_search->space = make_index_space(axis, size);
    map_search->best_miss_count = SIZE_MAX;
    rank_extensions(map_search, (struct mx_index_map){}, 1);
    if (size <= MAX_MISWIRED_INDEX_COUNT)
        rank_miswirings(map_search);
    if (size <= MAX_TWO_STEP_INDEX_COUNT && map_search->best_miss_count)
        rank_extensions(map_search, (struct mx_index_map){}, 2);
    size_t match_count = 0;
    for (size_t i = 0; map_search->best_miss_count != SIZE_MAX && i < search->field_count; i++) {
        const struct mx_marked_case failure =
            mx_case_sample_get(search->sample, search->fields[i].case_index);
        mx_load_dot_terms(terms, &failure.expected);
        match_count += matches_map(port, best->indices, terms, mx_get_sum_pair(&failure, 0));
    }
    if (!mx_propose_effect(search, match_count, "comes from indexing %s with ", port->name))
        return;
    if (best->map.step_count)
        mx_index_map_format(&best->map, &map_search->space, search->text, sizeof search->text);
    else
        MX_APPEND_TEXT(search->text, "%s %zu for %s %zu", axis, best->indices[best->miswired_index],
                       axis, best->miswired_index);
    search->uses_other_input = true;
}

static bool search_dot_maps(struct mx_effect_search *search, struct mxref_error *error)
{
    const struct mx_case_sample *sample = search->sample;
    [[gnu::cleanup(free_probes)]] struct dot_map_search map_search = {
        .failed_probe_count = MX_MIN(search->field_count, FAILED_PROBE_COUNT)};
    [[gnu::cleanup(mx_free_pointer)]] struct mx_decoded_dot *terms =
        mx_allocate_dot_terms(sample->section, error);
    bool ok = terms != nullptr;
    /* A prime stride spreads the probes, so that a few similar cases cannot end a map's test. */
    constexpr size_t stride = 7919;
    for (size_t i = 0; ok && i < map_search.failed_probe_count; i++)
        ok = add_probe(
            &map_search,
            mx_case_sample_get(sample, search->fields[i * stride % search->field_count].case_index),
            error);
    const size_t first_passed = mx_case_sample_count_failures(sample),
                 passed_count = mx_case_sample_count_cases(sample) - first_passed;
    for (size_t i = 0; ok && i < MX_MIN(passed_count, PASSED_PROBE_COUNT); i++)
        ok = add_probe(&map_search,
                       mx_case_sample_get(sample, first_passed + i * stride % passed_count), error);
    for (size_t i = 0; ok && i < MX_ARRAY_SIZE(mapped_ports); i++) {
        map_search.port = &mapped_ports[i];
        propose_dot_map(search, &map_search, terms);
    }
    return ok;
}

bool mx_search_index_effects(struct mx_effect_search *search, struct mxref_error *error)
{
    const struct mx_section *section = search->sample->section;
    if (section->ports[search->port].lane_count > 1)
        propose_conversion_map(search);
    return section->operation != MX_DOT || section->ports[MX_X].lane_count > MAX_DOT_LENGTH ||
           search_dot_maps(search, error);
}
