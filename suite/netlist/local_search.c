#include "netlist/local_search.h"

#include "format/codes.h"
#include "netlist/fatal.h"

constexpr int MAX_EDIT_COUNT = 4;

bool is_answer_nan(const struct unit_section *section, size_t row)
{
    enum mx_port_id port = section->outputs.fields[0].port;
    return mx_is_nan(section->section.ports[port].type,
                     mx_get_field(&section->batch, port, row, 0));
}

static size_t draw_field(struct mx_random *random, const struct test_case *test_case)
{
    return mx_random_draw_below(random, test_case->section->inputs.field_count);
}

/* A non-zero field, if the case has any. */
static size_t draw_used_field(struct mx_random *random, const struct test_case *test_case)
{
    size_t index = draw_field(random, test_case), used_count = 0;
    uint32_t word = mx_random_draw_word(random);
    size_t used_indices[MAX_FIELDS];
    for (size_t i = 0; i < test_case->section->inputs.field_count; i++)
        if (test_case->fields[i])
            used_indices[used_count++] = i;
    return used_count ? used_indices[word % used_count] : index;
}

static void set_field(struct test_case *test_case, size_t index, uint32_t bits)
{
    test_case->fields[index] =
        bits & (uint32_t)mx_make_low_mask(test_case->section->inputs.fields[index].bit_width);
}

static uint32_t draw_bit(struct mx_random *random, const struct test_case *test_case, size_t index)
{
    int bit_width = test_case->section->inputs.fields[index].bit_width;
    return UINT32_C(1) << mx_random_draw_between(random, 0, bit_width - 1);
}

static bool is_in_lanes(const struct bus_field *field, size_t first_lane, size_t lane_count)
{
    return is_element(field) && field->lane - first_lane < lane_count;
}

/* Clears an aligned group of lanes in both operands, or all the lanes outside it. */
static void clear_lanes(struct mx_random *random, struct test_case *test_case)
{
    const struct bus_layout *layout = &test_case->section->inputs;
    size_t lane_count = (size_t)1 << mx_random_draw_below(random, 6);
    size_t first_lane = layout->fields[draw_used_field(random, test_case)].lane & -lane_count;
    bool clears_inside = mx_random_draw_bool(random);
    for (size_t i = 0; i < layout->field_count; i++)
        if (is_element(&layout->fields[i]) &&
            is_in_lanes(&layout->fields[i], first_lane, lane_count) == clears_inside)
            test_case->fields[i] = 0;
}

static void randomize_lane(struct mx_random *random, struct test_case *test_case)
{
    const struct bus_layout *layout = &test_case->section->inputs;
    size_t lane = layout->fields[draw_field(random, test_case)].lane;
    for (size_t i = 0; i < layout->field_count; i++)
        if (is_in_lanes(&layout->fields[i], lane, 1))
            set_field(test_case, i, mx_random_draw_word(random));
}

static void randomize_field(struct mx_random *random, struct test_case *test_case)
{
    size_t index = draw_used_field(random, test_case);
    set_field(test_case, index, mx_random_draw_word(random));
}

static void flip_bit(struct mx_random *random, struct test_case *test_case)
{
    size_t index = draw_used_field(random, test_case);
    test_case->fields[index] ^= draw_bit(random, test_case, index);
}

/* Moves an exponent or a significand by one step at a random bit. */
static void step_field(struct mx_random *random, struct test_case *test_case)
{
    size_t index = draw_used_field(random, test_case);
    uint32_t step = draw_bit(random, test_case, index);
    set_field(test_case, index,
              test_case->fields[index] + (mx_random_draw_bool(random) ? step : -step));
}

/* A shorter significand makes a sum exact. */
static void clear_low_bits(struct mx_random *random, struct test_case *test_case)
{
    size_t index = draw_used_field(random, test_case);
    test_case->fields[index] &= ~(2 * draw_bit(random, test_case, index) - 1);
}

static void (*const edits[])(struct mx_random *, struct test_case *) = {
    clear_lanes, clear_lanes, randomize_lane, randomize_field,
    flip_bit,    step_field,  step_field,     clear_low_bits};

/* Lower for a case in which the rules permit less. */
static size_t compute_cost(const struct test_case *test_case, size_t row,
                           const struct mx_check_result *result)
{
    const struct bus_layout *layout = &test_case->section->inputs;
    size_t element_count = 0;
    for (size_t i = 0; i < layout->field_count; i++)
        element_count += is_element(&layout->fields[i]) && test_case->fields[i];
    size_t choice_count = (size_t)__builtin_popcountg(result->choice_mask) +
                          (is_answer_nan(test_case->section, row) ? MX_CHOICE_COUNT : 0);
    return choice_count * MAX_FIELDS + element_count;
}

/* Row 0 is the case itself, and the other rows are edited copies. */
static void store_variants(struct mx_random *random, const struct test_case *test_case)
{
    for (size_t row = 0; row < AIG_PATTERN_COUNT; row++) {
        struct test_case variant = *test_case;
        for (int i = row ? mx_random_draw_between(random, 1, MAX_EDIT_COUNT) : 0; i > 0; i--)
            edits[mx_random_draw_below(random, MX_ARRAY_SIZE(edits))](random, &variant);
        store_case(&variant, row);
    }
    test_case->section->batch.row_count = AIG_PATTERN_COUNT;
}

bool search_near_case(struct unit *unit, const struct mutant_logic *logic, int round_count,
                      struct mx_random *random, struct test_case *test_case)
{
    struct unit_section *section = test_case->section;
    for (int round = 0; round < round_count; round++) {
        size_t rows[AIG_PATTERN_COUNT], min_cost = SIZE_MAX;
        store_variants(random, test_case);
        simulate_original(unit, section);
        size_t row_count = find_differing_rows(unit, section, logic, rows);
        if (row_count == 0 || rows[0] != 0)
            errx(EXIT_ERROR, "the simulation does not confirm a difference from the original");
        for (size_t i = 0; i < row_count; i++) {
            struct mx_check_result result;
            check_answer(unit, section, logic->outputs, rows[i], &result);
            const struct test_case variant = load_case(section, rows[i]);
            if (result.mismatch_count) {
                *test_case = variant;
                return true;
            }
            /* The last of equal variants wins, so that the search keeps moving. */
            size_t cost = compute_cost(&variant, rows[i], &result);
            if (cost <= min_cost) {
                min_cost = cost;
                *test_case = variant;
            }
        }
    }
    return false;
}
