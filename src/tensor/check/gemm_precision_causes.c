/* Candidate causes of a failed GEMM check that a key declares: stores, roundings and widths. */
#include "checker/dots.h"
#include "tensor/check/cause_search.h"

constexpr int MIN_ROUNDED_ONCE_PERCENT = 97;
constexpr int MIN_NOISY_OUTPUT_COUNT = 24;
/* A smaller width admits the loss of a whole term. */
constexpr int MIN_ADVISED_WIDTH = 12;

static const enum mx_type_id half_types[] = {MX_BF16, MX_F16};

static bool try_key(struct mx_tensor_cause_search *search, const struct mx_product_check *check,
                    const struct mx_key *key, int value, const char *statement)
{
    struct mx_product_check candidate = *check;
    mx_key_set(&candidate.product.keys, key, value);
    if (!mx_try_cause(search, &candidate, key->name, "%s; it passes with --%s %s", statement,
                      key->name, mx_format_key_value(key, value).text))
        return false;
    const int width = key == MX_GET_KEY(out) ? mx_types[value].fraction_bits + 1
                                             : mx_get_product_width(&candidate.product);
    mx_set_cause_ambiguous(search, width >= check->product.section.keys.width);
    return true;
}

static void try_narrow_partial_sums(struct mx_tensor_cause_search *search,
                                    const struct mx_product_check *check)
{
    const size_t k = check->product.k;
    const size_t steps[] = {16, 32, 64, 128, 256, 1, mx_ceil_divide(k, 2), mx_ceil_divide(k, 4)};
    for (size_t i = 0; i < MX_ARRAY_SIZE(steps); i++) {
        for (size_t j = 0; j < MX_ARRAY_SIZE(half_types) && steps[i] < k; j++) {
            const enum mx_type_id type = half_types[j];
            struct mx_product_check candidate = *check;
            struct mx_keys changes = {0};
            mx_key_set(&changes, MX_GET_KEY(acc), MX_ACC_CUSTOM);
            mx_key_set(&changes, MX_GET_KEY(step), (int)steps[i]);
            mx_key_set(&changes, MX_GET_KEY(sum_type), MX_SUM_F32);
            mx_key_set(&changes, MX_GET_KEY(keep), mx_types[type].fraction_bits);
            mx_keys_override(&candidate.product.keys, &changes);
            if (mx_try_cause(search, &candidate, "short-sums",
                             "partial sums with the precision of %s; it passes with %.120s",
                             mx_types[type].name, mx_format_keys(&changes, true).text))
                mx_set_cause_ambiguous(search, mx_types[type].fraction_bits >=
                                                   check->product.section.keys.width - 1);
        }
    }
}

/* Whether over half of the map's rows have failures, and over half of its columns. */
static bool is_widespread(const struct mx_failure_map *map)
{
    size_t row_count = 0;
    uint64_t column_mask = 0;
    static_assert(MX_FAILURE_MAP_SIZE <= 64);
    for (int i = 0; i < MX_FAILURE_MAP_SIZE; i++) {
        uint64_t mask = 0;
        for (int j = 0; j < MX_FAILURE_MAP_SIZE; j++)
            mask |= (uint64_t)(map->cells[i][j] > 0) << j;
        row_count += mask != 0;
        column_mask |= mask;
    }
    return 2 * row_count > mx_ceil_divide(map->row_count, map->rows_per_cell) &&
           2 * (size_t)__builtin_popcountll(column_mask) >
               mx_ceil_divide(map->column_count, map->columns_per_cell);
}

/* An accumulator's errors are finite, small, frequent, of both signs, and all over the result. */
static bool resembles_noise(const struct mx_tensor_statistics *statistics)
{
    return statistics->too_high_count > 0 &&
           statistics->too_high_count < statistics->counts.failed && statistics->nan_count == 0 &&
           2 * statistics->zero_count < statistics->counts.failed &&
           statistics->error_sum_of_squares <= statistics->expected_sum_of_squares / 16 &&
           statistics->counts.failed >= statistics->counts.checked / 100 &&
           mx_count_distinct_failures(statistics) >= MIN_NOISY_OUTPUT_COUNT &&
           is_widespread(&statistics->map);
}

/* Any output passes under a small enough width, so this is the last candidate. */
void mx_try_widths(struct mx_tensor_cause_search *search, const struct mx_product_check *check)
{
    if (search->result->has_unproven_fit || !resembles_noise(&search->result->statistics))
        return;
    search->must_explain_all = true;
    search->confirmation_count = 0;
    for (int width = check->product.section.keys.width - 1; width >= MIN_ADVISED_WIDTH; width--) {
        if (try_key(search, check, MX_GET_KEY(width), width,
                    "errors as small as those of a narrower accumulator"))
            return;
    }
}

void mx_try_stores(struct mx_tensor_cause_search *search, const struct mx_product_check *check)
{
    /* The nearest modes first: a wide interval can admit a directed one for their results too. */
    static const char *const statements[] = {[MX_RNE] = "the store rounds to nearest even",
                                             [MX_RNA] = "the store's ties go away from zero",
                                             [MX_RNZ] = "the store's ties go toward zero",
                                             [MX_RTZ] = "the store truncates",
                                             [MX_RUP] = "the store rounds up",
                                             [MX_RDN] = "the store rounds down",
                                             [MX_RTO] = "the store rounds to odd"};
    const struct mx_product *product = &check->product;
    if (!mx_has_store(mx_product_get_output_type(product), mx_get_product_width(product)))
        return;
    for (int mode = 0; mode < (int)MX_ARRAY_SIZE(statements); mode++) {
        if (mode == product->section.keys.store_round ||
            !try_key(search, check, MX_GET_KEY(store_round), mode, statements[mode]))
            continue;
        /* A biased accumulator can approximate a biased store, but not bit for bit. */
        const struct mx_tensor_counts *counts = &search->statistics.counts;
        mx_set_cause_ambiguous(search, !mx_has_cancellation(search) ||
                                           100 * counts->rounded_once <
                                               MIN_ROUNDED_ONCE_PERCENT * counts->checked);
    }
}

void mx_try_precisions(struct mx_tensor_cause_search *search, const struct mx_product_check *check)
{
    const struct mx_keys *keys = &check->product.section.keys;
    for (size_t i = 0; i < MX_ARRAY_SIZE(half_types); i++) {
        const enum mx_type_id type = half_types[i];
        struct mx_product_check candidate = *check;
        candidate.product.operand_rounding_type = type;
        mx_try_cause(search, &candidate, "round-operands",
                     "the operands were rounded first; it passes with --round-operands %s",
                     mx_types[type].name);
        if (keys->out == MX_F32 || keys->out == MX_F64)
            try_key(search, check, MX_GET_KEY(out), type, "the results were rounded to 16 bits");
    }
    if (keys->out == MX_F16 && mx_has_hardware_accumulator(keys))
        try_key(search, check, MX_GET_KEY(sum_type), MX_SUM_F32,
                "sums in f32 that were then rounded to f16");
    if (keys->out == MX_F64)
        try_key(search, check, MX_GET_KEY(out), MX_F32, "the results were rounded to f32");
    for (int acc = MX_PRESET_COUNT; acc-- > 0;)
        if (acc != keys->acc && acc != MX_ACC_CUSTOM)
            try_key(search, check, MX_GET_KEY(acc), acc, "another accumulator");
    try_narrow_partial_sums(search, check);
}
