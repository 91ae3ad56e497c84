/* The generator. A case depends only on the seed, its section and its index. */
#ifndef MX_GEN_GEN_H
#define MX_GEN_GEN_H

#include "cases/shard.h"
#include "gen/plan.h"

enum mx_level {
    MX_SMOKE,
    MX_FULL,
    MX_EXHAUSTIVE
};

extern const char *const mx_level_names[];

constexpr int MX_DEFAULT_SEED = 1;
constexpr int MX_MAX_FAMILIES = 96;

struct mx_stimulus {
    enum mx_level level;
    uint64_t seed;
    uint64_t case_count; /* per section; 0 for the level's default */
    bool sweeps_f32;
    bool uses_probes; /* for `identify`: the families that distinguish accumulators, then bulk */
    bool has_index;   /* generate only the case at `index` */
    uint64_t index;
    struct mx_shard shard;
};

struct mx_family;

/*
 * The order of a section's cases: the directed families round-robin, a case or a run at a time, so
 * that any prefix samples them all; then bulk; then the sweeps of the exhaustive level; then
 * unbounded bulk.
 */
struct mx_schedule {
    const struct mx_section *section;
    struct mx_section family_section; /* the section that is passed to the families */
    uint64_t seed;
    uint64_t first_index, case_count; /* the requested range of indices */
    uint64_t directed_count, bulk_count, sweep_count;
    uint64_t omitted_directed_count; /* cut off by a low case count, over all shards */
    struct mx_schedule_entry {
        const struct mx_family *family;
        struct mx_family_name name;
        uint32_t stream;
        uint64_t case_count, run_length;
        uint64_t family_size, stride; /* case i is the family's case i * stride % family_size */
    } entries[MX_MAX_FAMILIES];       /* sorted by stage */
    struct mx_schedule_phase {
        uint64_t end_index, end_round, round_size;
    } phases[MX_MAX_FAMILIES]; /* each a range of rounds that have the same directed families */
    size_t directed_family_count, bulk_family_count, family_count;
};

void mx_schedule_init(struct mx_schedule *schedule, const struct mx_section *section,
                      const struct mx_stimulus *stimulus);

/* Writes the inputs of `count` cases, starting at `first_index`. `cases` must have the capacity. */
void mx_generate_cases(const struct mx_schedule *schedule, uint64_t first_index, size_t count,
                       struct mx_cases *cases);

/* `plan` must outlive the source. Returns nullptr on failure. */
[[nodiscard]] struct mx_source *mx_open_generator_source(const struct mx_plan *plan,
                                                         const struct mx_stimulus *stimulus,
                                                         struct mxref_error *error);

#endif
