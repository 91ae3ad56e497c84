/* The generator as a source of cases. */
#include <stdlib.h>

#include "base/memory.h"
#include "gen/gen.h"

struct generator_source {
    struct mx_source source;
    const struct mx_plan *plan;
    struct mx_stimulus stimulus;
    size_t next_section_index;
    struct mx_schedule schedule;
    uint64_t generated_count;
};

static enum mx_read_status read_next_section(struct mx_source *source, struct mxref_error *error)
{
    struct generator_source *generator = (struct generator_source *)source;
    const struct mx_schedule *schedule = &generator->schedule;
    if (generator->next_section_index == generator->plan->section_count)
        return MX_READ_END;
    source->section = generator->plan->sections[generator->next_section_index++];
    mx_schedule_init(&generator->schedule, &source->section, &generator->stimulus);
    source->case_count = schedule->case_count;
    source->omitted_directed_count = schedule->omitted_directed_count;
    generator->generated_count = 0;
    return mx_cases_reset(&source->cases, &source->section, error) ? MX_READ_OK : MX_READ_FAILED;
}

static enum mx_read_status read_next_cases(struct mx_source *source, struct mxref_error *error)
{
    (void)error;
    struct generator_source *generator = (struct generator_source *)source;
    size_t count =
        (size_t)MX_MIN(source->case_count - generator->generated_count, source->cases.capacity);
    mx_generate_cases(&generator->schedule,
                      generator->schedule.first_index + generator->generated_count, count,
                      &source->cases);
    generator->generated_count += count;
    return count > 0 ? MX_READ_OK : MX_READ_END;
}

static struct mx_source *clone_generator(const struct mx_source *source, struct mxref_error *error)
{
    const struct generator_source *generator = (const struct generator_source *)source;
    return mx_open_generator_source(generator->plan, &generator->stimulus, error);
}

static void close_generator(struct mx_source *source)
{
    mx_cases_free(&source->cases);
    free(source);
}

struct mx_source *mx_open_generator_source(const struct mx_plan *plan,
                                           const struct mx_stimulus *stimulus,
                                           struct mxref_error *error)
{
    struct generator_source *generator = mx_allocate(1, sizeof *generator, error);
    if (!generator)
        return nullptr;
    generator->source = (struct mx_source){.next_section = read_next_section,
                                           .next_cases = read_next_cases,
                                           .clone = clone_generator,
                                           .close = close_generator,
                                           .is_selected = true};
    generator->plan = plan;
    generator->stimulus = *stimulus;
    return &generator->source;
}
