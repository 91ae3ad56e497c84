/* The conversions on the CPU. This needs no GPU and no driver. */
#include "conversions.cuh"

int answer_host(const mxref_batch *batch)
{
    Conversion conversion{};
    if (!read_conversion(batch, &conversion))
        return MXREF_UNSUPPORTED;
    for (size_t i = 0; i < batch->cases; i++)
        convert(conversion, batch->x, batch->result, i);
    return MXREF_ANSWERED;
}
