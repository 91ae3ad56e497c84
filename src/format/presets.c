/* The table of named accumulators. */
#include "format/presets.h"

#include <stddef.h>

#define NVIDIA "sum-type=f32 sum-round=rtz sum-overflow=inf nan=ones zero-sign=positive "
#define NVIDIA_F16 "sum-type=out keep=all sum-round=rne "

/* clang-format off */
const struct mx_preset mx_presets[MX_PRESET_COUNT] = {
    [MX_ACC_ANY] = {"any", "", nullptr,
        "any order and precision, down to `width` bits", "definition"},
    [MX_ACC_EXACT] = {"exact", "", nullptr,
        "the exact sum, rounded once", "definition"},
    [MX_ACC_CUSTOM] = {"custom", "", nullptr,
        "exact, until the parameter keys say otherwise", "definition"},
    [MX_ACC_F32_CHAIN] = {"f32-chain", "step=1 sum-type=f32", nullptr,
        "f32 fused multiply-adds in index order", "definition"},
    [MX_ACC_F32_TREE] = {"f32-tree", "step=1 join=tree sum-type=f32", nullptr,
        "f32 additions of adjacent pairs, the addend last", "definition"},
    [MX_ACC_ADA] = {"ada",
        NVIDIA "step=16 window=13 window-floor=-132 keep=13",
        NVIDIA_F16 "window-floor=-20",
        "NVIDIA Ada and L40S: FP8 mma.sync", "silicon, simulator"},
    [MX_ACC_HOPPER] = {"hopper",
        NVIDIA "step=32 window=13 window-floor=-133 keep=13",
        NVIDIA_F16 "window-floor=-21",
        "NVIDIA H100 and H200: FP8 wgmma", "silicon (f32 result, no addend), simulator"},
    [MX_ACC_MMA_VIA_F16] = {"mma-via-f16",
        NVIDIA "step=16 steps=2 interleave=2 window=25 window-floor=-133 join=last widen=yes",
        NVIDIA_F16 "window-floor=-21",
        "NVIDIA H100, H200 and B200: FP8 mma.sync", "silicon"},
    [MX_ACC_BLACKWELL] = {"blackwell",
        NVIDIA "step=32 window=25 window-floor=-133",
        NVIDIA_F16 "window-floor=-21",
        "NVIDIA tcgen05 and sm_120 mma: f8f6f4, mxf8f6f4", "silicon (sm_120 mxf8f6f4), simulator"},
    [MX_ACC_BLACKWELL_FP4] = {"blackwell-fp4",
        NVIDIA "step=64 group=16 window=35 window-floor=-139", nullptr,
        "NVIDIA tcgen05 and sm_120 mma: mxf4, mxf4nvf4", "silicon (sm_120 mxf4nvf4), simulator"},
    [MX_ACC_CDNA3] = {"cdna3", "step=16 window=24 join=cdna3 sum-type=f32", nullptr,
        "AMD MI300: FNUZ FP8 MFMA", "simulator"},
};
/* clang-format on */
