/* The long accumulator of mx_sum, and conversions to and from fixed point. */
#include "numeric/sum.h"

#include "format/batch.h"

/* Adds `addend` and `carry` to *word, and returns the carry out. */
static uint64_t add_word(uint64_t *word, uint64_t addend, uint64_t carry)
{
    struct mx_int128 total =
        mx_int128_add(mx_int128_add(mx_int128_from_word(*word), mx_int128_from_word(addend)),
                      mx_int128_from_word(carry));
    *word = total.low;
    return total.high;
}

static void add_to_words(uint64_t *words, struct mx_int128 value, int exponent)
{
    int first_word = (exponent - MX_SUM_MIN_EXPONENT) / 64,
        shift = (exponent - MX_SUM_MIN_EXPONENT) % 64;
    const uint64_t extension = -(uint64_t)mx_int128_is_negative(value);
    const struct mx_int128 low = mx_int128_shift_left(value, shift);
    const uint64_t parts[] = {
        low.low, low.high,
        mx_int128_shift_left((struct mx_int128){extension, value.high}, shift).high};
    uint64_t carry = 0;
    for (size_t i = 0; first_word + (int)i < MX_SUM_WORD_COUNT; i++) {
        if (i >= MX_ARRAY_SIZE(parts) && extension + carry == 0)
            break;
        carry = add_word(words + first_word + i, i < MX_ARRAY_SIZE(parts) ? parts[i] : extension,
                         carry);
    }
}

static uint64_t *ensure_words(struct mx_sum *sum)
{
    if (!sum->has_words)
        memset(sum->words, 0, sizeof sum->words);
    sum->has_words = true;
    return sum->words;
}

static void move_to_words(struct mx_sum *sum)
{
    add_to_words(ensure_words(sum), sum->partial, sum->exponent);
    sum->partial = mx_int128_from_word(0);
}

void mx_sum_add_int128(struct mx_sum *sum, struct mx_int128 value, int exponent)
{
    const int bit_length = mx_int128_get_bit_length(mx_int128_abs(value));
    if (!mx_int128_is_zero(sum->partial)) {
        int min_exponent = MX_MIN(exponent, sum->exponent);
        int end_exponent =
            MX_MAX(exponent + bit_length,
                   sum->exponent + mx_int128_get_bit_length(mx_int128_abs(sum->partial)));
        if (end_exponent - min_exponent <= MX_SUM_PARTIAL_BITS) {
            sum->partial =
                mx_int128_add(mx_int128_shift_left(sum->partial, sum->exponent - min_exponent),
                              mx_int128_shift_left(value, exponent - min_exponent));
            sum->exponent = min_exponent;
            return;
        }
    }
    if (!mx_int128_is_zero(sum->partial) || bit_length > MX_SUM_PARTIAL_BITS) {
        add_to_words(ensure_words(sum), value, exponent);
    } else {
        sum->partial = value;
        sum->exponent = exponent;
    }
}

static bool are_words_negative(const uint64_t *words)
{
    return words[MX_SUM_WORD_COUNT - 1] >> 63;
}

static int find_lowest_nonzero_word(const uint64_t *words)
{
    int index = 0;
    while (index < MX_SUM_WORD_COUNT && words[index] == 0)
        index++;
    return index;
}

struct mx_float mx_sum_get_words_value(struct mx_sum *sum)
{
    move_to_words(sum);
    const uint64_t *words = sum->words;
    bool is_negative = are_words_negative(words);
    int low_index = find_lowest_nonzero_word(words), high_index = MX_SUM_WORD_COUNT - 1;
    if (low_index == MX_SUM_WORD_COUNT)
        return mx_float_make_zero(false);
    const uint64_t sign_mask = -(uint64_t)is_negative;
    while (high_index > low_index && words[high_index] == sign_mask)
        high_index--;
    /* Negation inverts every word, and its carry stops at the lowest one that is not zero. */
    uint64_t high_word = (words[high_index] ^ sign_mask) + (is_negative && high_index == low_index);
    if (high_index == low_index)
        return mx_float_from_int128(mx_int128_from_word(high_word),
                                    MX_SUM_MIN_EXPONENT + 64 * high_index, is_negative);
    uint64_t low_word =
        (words[high_index - 1] ^ sign_mask) + (is_negative && high_index - 1 == low_index);
    return mx_float_from_int128(
        (struct mx_int128){high_word, low_word | (high_index - 1 > low_index)},
        MX_SUM_MIN_EXPONENT + 64 * (high_index - 1), is_negative);
}

void mx_sum_add_sum(struct mx_sum *sum, struct mx_sum *other)
{
    struct mx_float value = mx_sum_get_value(other);
    if (!mx_float_is_regular(value) || value.significand >> 63 == 0) {
        mx_sum_add(sum, value);
        return;
    }
    sum->term_flags |= value.is_negative ? MX_SUM_HAS_NEGATIVE : MX_SUM_HAS_POSITIVE;
    if (!other->has_words) {
        mx_sum_add_int128(sum, other->partial, other->exponent);
        return;
    }
    move_to_words(sum);
    uint64_t carry = 0;
    for (int i = 0; i < MX_SUM_WORD_COUNT; i++)
        carry = add_word(&sum->words[i], other->words[i], carry);
}

void mx_sum_negate(struct mx_sum *sum)
{
    sum->term_flags =
        (sum->term_flags & MX_SUM_HAS_POSITIVE) << 1 | (sum->term_flags & MX_SUM_HAS_NEGATIVE) >> 1;
    sum->partial = mx_int128_negate_if(sum->partial, true);
    if (!sum->has_words)
        return;
    int low_index = find_lowest_nonzero_word(sum->words);
    for (int i = low_index; i < MX_SUM_WORD_COUNT; i++)
        sum->words[i] = ~sum->words[i] + (i == low_index);
}

/* The 64 bits whose lowest has the weight 2^exponent. */
static uint64_t extract_word(const uint64_t *words, int exponent)
{
    int index = (exponent - MX_SUM_MIN_EXPONENT) >> 6,
        shift = (exponent - MX_SUM_MIN_EXPONENT) & 63;
    const struct mx_int128 pair = {index >= -1 ? words[index + 1] : 0,
                                   index >= 0 ? words[index] : 0};
    return mx_int128_extract_word(pair, shift);
}

static void round_words_to_quantum(struct mx_sum *sum, int quantum_exponent, int mode,
                                   bool is_negative)
{
    move_to_words(sum);
    uint64_t *words = sum->words;
    int low_index = find_lowest_nonzero_word(words),
        quantum_word = (quantum_exponent - MX_SUM_MIN_EXPONENT) / 64;
    int lowest_bit = MX_SUM_MIN_EXPONENT + 64 * low_index + __builtin_ctzll(words[low_index]);
    if (lowest_bit >= quantum_exponent)
        return;
    if (is_negative)
        mx_sum_negate(sum);
    uint64_t fraction =
        extract_word(words, quantum_exponent - 64) | (lowest_bit < quantum_exponent - 64);
    bool is_rounded_up =
        mx_is_rounded_away(mode, fraction, extract_word(words, quantum_exponent) & 1, is_negative);
    memset(words, 0, (size_t)quantum_word * sizeof *words);
    words[quantum_word] &= ~mx_make_low_mask((quantum_exponent - MX_SUM_MIN_EXPONENT) % 64);
    add_to_words(words, mx_int128_from_word(is_rounded_up), quantum_exponent);
    if (is_negative)
        mx_sum_negate(sum);
}

void mx_sum_round_to_quantum(struct mx_sum *sum, int quantum_exponent, int mode)
{
    struct mx_float value = mx_sum_get_value(sum);
    if (!mx_float_is_regular(value) || (!sum->has_words && sum->exponent >= quantum_exponent))
        return;
    /* A value that is rounded to odd needs two bits below the quantum. */
    if (value.significand >> 63 == 0 || value.exponent <= quantum_exponent - 2) {
        value = mx_float_round_to_quantum(value, quantum_exponent, mode);
        mx_sum_set(sum, value, sum->cancels_to_negative_zero ? MX_RDN : MX_RNE);
    } else {
        round_words_to_quantum(sum, quantum_exponent, mode, value.is_negative);
    }
}

void mx_sum_add_fixed(struct mx_sum *sum, int out, const void *field, size_t field_size)
{
    int bit_width = MX_GET_FIXED_BITS(out);
    for (int bit_position = 0; bit_position < bit_width; bit_position += 64) {
        uint64_t word = mx_load_field(field, field_size, (size_t)bit_position / 64);
        int padding_bits = 64 - (bit_width - bit_position);
        bool is_negative = padding_bits >= 0 && word << padding_bits >> 63;
        const struct mx_int128 value = {
            -(uint64_t)is_negative,
            padding_bits < 0 ? word : (uint64_t)((int64_t)(word << padding_bits) >> padding_bits)};
        if (!mx_int128_is_zero(value))
            mx_sum_add_int128(sum, value, bit_position - MX_GET_FIXED_FRACTION(out));
    }
}

/* The sum is finite. It saturates, and otherwise rounds to nearest even. */
void mx_sum_to_fixed(struct mx_sum *sum, int out, void *field, size_t field_size)
{
    int bit_width = MX_GET_FIXED_BITS(out), quantum_exponent = -MX_GET_FIXED_FRACTION(out);
    mx_sum_round_to_quantum(sum, quantum_exponent, MX_RNE);
    struct mx_float value = mx_sum_get_value(sum);
    bool is_saturated =
        value.significand && mx_float_get_binade(value) >= bit_width - 1 + quantum_exponent;
    move_to_words(sum);
    for (int bit_position = 0; bit_position < bit_width; bit_position += 64) {
        uint64_t word = extract_word(sum->words, quantum_exponent + bit_position);
        if (is_saturated)
            word = value.is_negative ? ~mx_make_low_mask(bit_width - 1 - bit_position)
                                     : mx_make_low_mask(bit_width - 1 - bit_position);
        mx_store_field(field, field_size, (size_t)bit_position / 64,
                       word & mx_make_low_mask(bit_width - bit_position));
    }
}
