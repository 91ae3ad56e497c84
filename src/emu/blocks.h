/* The scalar path's quantize and dequantize, for any keys. */
#ifndef MX_EMU_BLOCKS_H
#define MX_EMU_BLOCKS_H

#include "format/batch.h"

void mx_emu_quantize(const struct mx_batch *batch);
void mx_emu_dequantize(const struct mx_batch *batch);

/* The last step of dequantize: a scaled value's code in `out`. */
uint64_t mx_emu_encode_scaled_value(const struct mx_section *section, double value,
                                    bool nan_is_negative, bool has_finite_factors);

#endif
