/* Arrays of MPFR values, and MPFR's global state. */
#include "model/number.h"

struct mx_value_array mx_value_array_create(const struct mx_type *type, size_t length,
                                            mpfr_prec_t precision)
{
    struct mx_value_array array = {.type = type, .length = length};
    if (length == 0)
        return array;
    void *(*allocate)(size_t);
    mp_get_memory_functions(&allocate, nullptr, nullptr);
    array.values = allocate(length * sizeof(mpfr_t));
    for (size_t i = 0; i < length; i++)
        mpfr_init2(array.values[i], precision);
    return array;
}

void mx_value_array_free(struct mx_value_array *array)
{
    if (array->length == 0)
        return;
    for (size_t i = 0; i < array->length; i++)
        mpfr_clear(array->values[i]);
    void (*deallocate)(void *, size_t);
    mp_get_memory_functions(nullptr, nullptr, &deallocate);
    deallocate(array->values, array->length * sizeof(mpfr_t));
}

struct mx_mpfr_state mx_mpfr_reset_state(void)
{
    const struct mx_mpfr_state previous = {.min_exponent = mpfr_get_emin(),
                                           .max_exponent = mpfr_get_emax(),
                                           .flags = mpfr_flags_save()};
    mpfr_set_emin(MPFR_EMIN_DEFAULT);
    mpfr_set_emax(MPFR_EMAX_DEFAULT);
    return previous;
}

void mx_mpfr_restore_state(const struct mx_mpfr_state *state)
{
    mpfr_set_emin(state->min_exponent);
    mpfr_set_emax(state->max_exponent);
    mpfr_flags_restore(state->flags, MPFR_FLAGS_ALL);
}
