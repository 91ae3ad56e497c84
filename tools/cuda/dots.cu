/* Dot products on the tensor cores: a chain of instructions, each adding to the last one's sum. */
#include <cstdlib>
#include <vector>

#include "gpu.cuh"
#include "instructions.cuh"

/* A block of threads for each case. */
static __global__ void compute_dots(Product product, size_t step_count, Fragment *fragments,
                                    void *addends, void *results, bool *lacks_instruction)
{
    size_t case_index = blockIdx.x;
    uint32_t c = !addends         ? 0
                 : product.is_f16 ? static_cast<uint16_t *>(addends)[case_index] * 0x10001u
                                  : static_cast<uint32_t *>(addends)[case_index];
    float f = __uint_as_float(c);
    Accumulators accumulators = {{f, f, f, f}, {c, c}};
    for (size_t step = case_index * step_count; step < (case_index + 1) * step_count; step++) {
        const Fragment &a = fragments[2 * step], &b = fragments[2 * step + 1];
        if (!(product.instruction == MMA     ? accumulators.mma(product, a, b)
              : product.instruction == WGMMA ? accumulators.wgmma(product, a, b)
                                             : accumulators.scaled_mma(product, a, b)))
            *lacks_instruction = true;
    }
    if (threadIdx.x == 0 && product.is_f16)
        static_cast<uint16_t *>(results)[case_index] = static_cast<uint16_t>(accumulators.h[0]);
    else if (threadIdx.x == 0)
        static_cast<float *>(results)[case_index] = accumulators.f[0];
}

struct Shape {
    size_t length, block;
    size_t k; /* elements in an instruction */
};

/* One instruction's operand, from element `first`. Past the end are zeros, scaled by 1. */
static Fragment pack_fragment(Instruction instruction, int type, Shape shape, const void *elements,
                              const uint8_t *scales, size_t case_index, size_t first)
{
    Fragment fragment = {};
    size_t element_bits = 256 / shape.k;
    size_t block_count = (shape.length + shape.block - 1) / shape.block;
    /* An unpacked FP4 code is in bits 5 to 2 of its byte. */
    size_t padding = instruction == MXF8F6F4 && type == E2M1 ? 2 : 0;
    for (size_t i = 0; i < shape.k && first + i < shape.length; i++) {
        uint32_t code =
            static_cast<const uint8_t *>(elements)[case_index * shape.length + first + i];
        fragment.elements[i * element_bits / 32] |= code << (i * element_bits % 32 + padding);
    }
    for (size_t i = 0; scales && i < shape.k / shape.block; i++) {
        size_t block = first / shape.block + i;
        uint32_t unit_scale = instruction == NVF4 ? 0x38 : 0x7f;
        fragment.scales |=
            (block < block_count ? scales[case_index * block_count + block] : unit_scale) << 8 * i;
    }
    return fragment;
}

static int answer_dot(const mxref_batch *batch, Instruction instruction, int a, int b)
{
    bool is_scaled = instruction >= MXF8F6F4;
    Product product = {instruction, a, b, has_key_value(batch, "out", "f16")};
    Shape shape = {strtoul(mxref_key_value(batch, "length"), nullptr, 10),
                   strtoul(mxref_key_value(batch, "block"), nullptr, 10),
                   instruction >= MXF4 ? 64u : 32u};
    if (a == NOT_FOUND || b == NOT_FOUND ||
        !(product.is_f16 ? !is_scaled : has_key_value(batch, "out", "f32")) ||
        (is_scaled && shape.block != (instruction == NVF4 ? 16 : 32)) || batch->x_tensor ||
        !has_key_value(batch, "down-scale", ""))
        return MXREF_UNSUPPORTED;

    std::vector<Fragment> fragments;
    for (size_t case_index = 0; case_index < batch->cases; case_index++) {
        for (size_t first = 0; first < shape.length; first += shape.k) {
            fragments.push_back(
                pack_fragment(instruction, a, shape, batch->x, batch->x_scales, case_index, first));
            fragments.push_back(
                pack_fragment(instruction, b, shape, batch->y, batch->y_scales, case_index, first));
        }
    }
    Gpu gpu;
    bool lacks_instruction = false;
    size_t byte_count = batch->cases * (product.is_f16 ? 2 : 4);
    Fragment *operands = gpu.upload(fragments.data(), fragments.size() * sizeof(Fragment));
    void *addends = gpu.upload(batch->addend, byte_count);
    void *results = gpu.upload(batch->result, byte_count);
    bool *device_lacks_instruction = gpu.upload(&lacks_instruction, sizeof(bool));
    gpu.launch(compute_dots, batch->cases, instruction == WGMMA ? 128 : 32, product,
               (shape.length + shape.k - 1) / shape.k, operands, addends, results,
               device_lacks_instruction);
    gpu.download(batch->result, results, byte_count);
    gpu.download(&lacks_instruction, device_lacks_instruction, sizeof(bool));
    return lacks_instruction ? MXREF_UNSUPPORTED : gpu.finish();
}

static int find_fp8_type(const mxref_batch *batch, const char *operand)
{
    return find_key_value(batch, operand, {"e4m3", "e5m2"});
}

static int find_mx_format(const mxref_batch *batch, const char *operand)
{
    return find_key_value(batch, operand,
                          {"mxfp8-e4m3", "mxfp8-e5m2", "mxfp6-e2m3", "mxfp6-e3m2", "mxfp4"});
}

int answer_mma(const mxref_batch *batch)
{
    if (batch->x_scales)
        return answer_dot(batch, MXF8F6F4, find_mx_format(batch, "a"), find_mx_format(batch, "b"));
    return answer_dot(batch, MMA, find_fp8_type(batch, "a"), find_fp8_type(batch, "b"));
}

int answer_wgmma(const mxref_batch *batch)
{
    return answer_dot(batch, WGMMA, find_fp8_type(batch, "a"), find_fp8_type(batch, "b"));
}

int answer_mxf4(const mxref_batch *batch)
{
    if (has_key_value(batch, "a", "mxfp4") && has_key_value(batch, "b", "mxfp4"))
        return answer_dot(batch, MXF4, E2M1, E2M1);
    if (has_key_value(batch, "a", "nvfp4") && has_key_value(batch, "b", "nvfp4"))
        return answer_dot(batch, NVF4, E2M1, E2M1);
    return MXREF_UNSUPPORTED;
}
