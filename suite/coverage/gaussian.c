/* Prints as many cases as the default smoke level has, made from standard normal values. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "cases/writer.h"
#include "emu/scalar.h"
#include "engine/engine.h"
#include "gen/gen.h"

static const struct mx_engine engine = {MX_ENGINE_EMU, 1};
static struct mxref_error error;

static void exit_on_failure(bool ok)
{
    if (ok)
        return;
    fprintf(stderr, "gaussian: %s\n", error.message);
    exit(EXIT_FAILURE);
}

static void draw_values(struct mx_random *random, const struct mx_batch *batch)
{
    const struct mx_port *port = &batch->section->ports[MX_X];
    for (size_t i = 0; i < batch->row_count * port->lane_count; i++) {
        double radius = sqrt(-2 * log((mx_random_draw_word(random) + 1.0) * 0x1p-32));
        double value = radius * cos(M_PI * mx_random_draw_word(random) * 0x1p-31);
        mx_store_field(batch->ports[MX_X], port->field_size, i,
                       mx_emu_encode_ieee_value(mx_float_from_double(value), port->type,
                                                &batch->section->keys));
    }
}

/* Writes the codes, and any scales, of quantized normal values. */
static void draw_codes(struct mx_random *random, const struct mx_batch *batch, enum mx_port_id port,
                       enum mx_port_id scale_port)
{
    const struct mx_keys *keys = &batch->section->keys;
    const struct mx_port *ports = batch->section->ports;
    struct mx_keys given_keys = {0};
    struct mx_section section;
    if (ports[scale_port].lane_count)
        mx_key_set(&given_keys, MX_GET_KEY(format),
                   port == MX_Y             ? keys->b
                   : ports[MX_Y].lane_count ? keys->a
                                            : keys->format);
    else
        mx_key_set(&given_keys, MX_GET_KEY(type), keys->type);
    exit_on_failure(mx_section_init(
        &section, ports[scale_port].lane_count ? MX_QUANTIZE : MX_ENCODE, &given_keys, &error));
    struct mx_batch values = {.section = &section,
                              .row_count =
                                  batch->row_count * MX_MAX(ports[scale_port].lane_count, 1)};
    void *memory = mx_batch_allocate(&values, MX_INPUTS, values.row_count, &error);
    exit_on_failure(memory);
    const size_t row_size = mx_get_row_size(&ports[port]),
                 padded_row_size = mx_get_row_size(&section.ports[MX_RESULT]) *
                                   MX_MAX(ports[scale_port].lane_count, 1);
    char *codes = mx_allocate(batch->row_count, padded_row_size, &error);
    exit_on_failure(codes);
    values.ports[MX_RESULT] = codes;
    values.ports[MX_RESULT_SCALE] = batch->ports[scale_port];
    draw_values(random, &values);
    mx_engine_run(engine, &values);
    /* A short last block takes the first codes of a whole one. */
    for (size_t row = 0; row < batch->row_count; row++)
        memcpy((char *)batch->ports[port] + row * row_size, codes + row * padded_row_size,
               row_size);
    free(codes);
    free(memory);
}

int main(void)
{
    struct mx_plan plan;
    struct mx_buffer text = {0};
    exit_on_failure(mx_plan_init(&plan, &(struct mx_selection){0}, MX_PLAN_EXTENDED, &error));
    for (size_t i = 0; i < plan.section_count; i++) {
        const struct mx_section *section = &plan.sections[i];
        struct mx_random random = mx_random_create(MX_DEFAULT_SEED, 0, i);
        struct mx_schedule schedule;
        mx_schedule_init(&schedule, section, &(struct mx_stimulus){0});
        struct mx_batch batch = {.section = section, .row_count = (size_t)schedule.case_count};
        void *memory = mx_batch_allocate(&batch, MX_INPUTS, batch.row_count, &error);
        exit_on_failure(memory);
        if (mx_operations[section->operation].is_narrowing)
            draw_values(&random, &batch);
        else
            draw_codes(&random, &batch, MX_X, MX_X_SCALE);
        if (section->operation == MX_DOT)
            draw_codes(&random, &batch, MX_Y, MX_Y_SCALE);
        exit_on_failure(mx_write_section_header(&text, section, batch.row_count, &error) &&
                        mx_write_rows(&text, &batch, MX_INPUTS, &error));
        free(memory);
    }
    bool is_written = fwrite(text.bytes, 1, text.length, stdout) == text.length;
    mx_buffer_free(&text);
    mx_plan_free(&plan);
    return !is_written;
}
