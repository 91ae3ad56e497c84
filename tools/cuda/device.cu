/* The conversions on the GPU: an instruction where it has one, the toolkit's software elsewhere. */
#include "conversions.cuh"
#include "gpu.cuh"

static __global__ void convert_all(Conversion conversion, void *in, void *out, size_t count)
{
    size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (i < count)
        convert(conversion, in, out, i);
}

int answer_device(const mxref_batch *batch)
{
    const unsigned thread_count = 256;
    Conversion conversion{};
    if (!read_conversion(batch, &conversion))
        return MXREF_UNSUPPORTED;
    size_t in_bytes = batch->cases * (conversion.is_encode ? conversion.get_wide_size() : 1);
    size_t out_bytes = batch->cases * (conversion.is_encode ? 1 : conversion.get_wide_size());
    Gpu gpu;
    void *in = gpu.upload(batch->x, in_bytes), *out = gpu.upload(batch->result, out_bytes);
    gpu.launch(convert_all, batch->cases / thread_count + 1, thread_count, conversion, in, out,
               batch->cases);
    gpu.download(batch->result, out, out_bytes);
    return gpu.finish();
}
