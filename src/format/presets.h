/* Named accumulators: each is a row of keys. */
#ifndef MX_FORMAT_PRESETS_H
#define MX_FORMAT_PRESETS_H

enum mx_preset_id {
    MX_ACC_ANY,
    MX_ACC_EXACT,
    MX_ACC_CUSTOM, /* from here on the parameter keys apply */
    MX_ACC_F32_CHAIN,
    MX_ACC_F32_TREE,
    MX_ACC_ADA,
    MX_ACC_HOPPER,
    MX_ACC_MMA_VIA_F16,
    MX_ACC_BLACKWELL,
    MX_ACC_BLACKWELL_FP4,
    MX_ACC_CDNA3,
    MX_PRESET_COUNT
};

/* The presets from here on each set the parameter keys. */
constexpr int MX_FIRST_NAMED_PRESET = MX_ACC_CUSTOM + 1;

/* Whether the parameter keys apply under acc=`preset`. */
static inline bool mx_preset_has_parameters(int preset)
{
    return preset >= MX_ACC_CUSTOM;
}

struct mx_preset {
    const char *name;
    const char *keys;
    const char *f16_keys; /* what differs in the instruction with an f16 result, if there is one */
    const char *device;
    const char *validation;
};

extern const struct mx_preset mx_presets[MX_PRESET_COUNT];

#endif
