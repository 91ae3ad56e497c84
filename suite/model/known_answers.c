/* Known answers from the specifications or, where they are silent, from docs/conformance.md. */
#include "model/model.h"
#include "support/support.h"

#define E4M3 "encode type=e4m3 "
#define E5M2 "encode type=e5m2 "
#define FP4 "quantize format=mxfp4 block=2 "
#define FP8 "quantize format=mxfp8-e4m3 block=1 "
#define NV "quantize format=nvfp4 block=2 "
#define NV_INVERSE "dequantize format=nvfp4 block=1 tensor-scale=inverse "
#define DOT "dot a=mxfp8-e5m2 block=2 acc=exact "

static const struct {
    const char *section, *inputs, *outputs;
} known_answers[] = {
    /* Encodings: OFP8 5.1 and MX 5.3, 5.4. */
    {"decode type=e4m3", "7e", "43e00000"},
    {"decode type=e4m3", "01", "3b000000"},
    {"decode type=e4m3", "80", "80000000"},
    {"decode type=e4m3", "ff", "7fc00000"},
    {"decode type=e5m2", "7b", "47600000"},
    {"decode type=e5m2", "fc", "ff800000"},
    {"decode type=e5m2 out=f16", "01", "0100"},
    {"decode type=e2m3", "1f", "40f00000"},
    {"decode type=e3m2", "1f", "41e00000"},
    {"decode type=e2m1", "01", "3f000000"},
    {"decode type=int8", "40", "3f800000"},
    {"decode type=int8", "80", "c0000000"},
    {"decode type=int8", "ff", "bc800000"},
    {"decode type=e8m0", "00", "00400000"},
    {"decode type=e8m0", "fe", "7f000000"},
    {"decode type=e8m0", "ff", "7fc00000"},
    {"decode type=e8m0 out=f16", "fe", "7c00"},
    {"decode type=ue4m3", "b8", "3f800000"},
    {"decode type=ue4m3", "01", "3b000000"},
    {"decode type=e4m3fnuz", "7f", "43700000"},
    {"decode type=e5m2fnuz", "80", "7fc00000"},

    /* Overflow: OFP8 Table 3 and Appendix A. */
    {E4M3 "overflow=ovf", "43e80000", "7e"},
    {E4M3 "overflow=ovf", "43e80001", "7f"},
    {E4M3 "overflow=sat", "43e80001", "7e"},
    {E4M3 "overflow=sat", "ff800000", "fe"},
    {E4M3 "overflow=ovf", "7f800000", "7f"},
    {E4M3 "overflow=sat", "7f800001", "7f"},
    {E4M3, "43800000", "78"},
    {E4M3, "44280000", "7e"},
    {E5M2 "overflow=ovf", "476fffff", "7b"},
    {E5M2 "overflow=ovf", "47700000", "7c"},
    {E5M2 "overflow=ovf", "47629000", "7b"},
    {E5M2 "overflow=sat", "ff800000", "fb"},
    {E5M2 "overflow=ovf", "ff800000", "fc"},
    {E5M2 "overflow=ovf round=rtz", "48000000", "7b"},
    {E5M2 "overflow=ovf round=rtz directed-overflow=ovf", "48000000", "7c"},
    {E5M2 "overflow=ovf round=rup", "c8000000", "fb"},
    {E5M2 "overflow=ovf round=rup directed-overflow=sat", "48000000", "7b"},
    {E5M2 "nan=signed-ones", "ffc00000", "ff"},
    {E4M3 "in=f64", "3ff1000000001000", "39"}, /* 1.0625 + 2^-40: one rounding only */
    {"encode type=e2m1", "3e800000", "00"},
    {"encode type=e2m1", "3e800001", "01"},
    {"encode type=e2m1", "40a00000", "06"},
    {"encode type=e2m1", "bdcccccd", "08"},
    {"encode type=e2m1 zero-sign=positive", "bdcccccd", "00"},
    {"encode type=e2m1 overflow=ovf", "ff800000", "0f"},
    {"encode type=e2m1 nan-to=flipped-zero", "7fc00000", "08"},
    {"encode type=e2m1 flush=out", "3f000000", "00"},
    {"encode type=int8", "c0000000", "81"},
    {"encode type=int8 int8-min=-128", "c0000000", "80"},
    {"encode type=int8", "80000000", "00"},
    {"encode type=e4m3fnuz", "80000001", "00"},
    {"encode type=e4m3fnuz overflow=ovf", "43800000", "80"},
    {"encode type=e8m0 round=rup", "3f900000", "80"},
    {"encode type=e8m0 round=rna", "40400000", "81"},
    {"encode type=e8m0 round=rne", "40400000", "80"},
    {"encode type=e8m0 round=rup", "00000001", "00"},
    {"encode type=e8m0 round=rup", "00500000", "01"},
    {"encode type=e8m0 round=rup", "7f400000", "fe"},
    {"encode type=e8m0 round=rup overflow=ovf", "7f400000", "ff"},
    {"encode type=e8m0", "c0000000", "80"},
    {"encode type=e8m0 unsigned-input=nan", "00000000", "ff"},

    /* Blocks: MX 6.3. */
    {FP4, "00000000 80000000", "00 00 08"},
    {FP4, "7fc00000 3f800000", "ff 00 00"},
    {FP4, "3f800000 ff800000", "ff 00 00"},
    {FP4, "00400000 00000000", "00 02 00"},
    {FP4, "00800000 00000000", "00 04 00"},
    {FP4, "40ffffff 3f400000", "7f 07 02"},
    {FP4, "40b00000 00000000", "7f 07 00"},
    {FP4, "7f7fffff 00000000", "fc 07 00"},
    {FP4 "scale=rceil", "7f7fffff 00000000", "fd 06 00"},
    {FP4 "flush=in", "00400000 00000000", "00 00 00"},
    {FP4 "in=f64", "7fe0000000000000 0", "fe 07 00"},
    {FP4 "in=f64 huge-scale=nan", "7fe0000000000000 0", "ff 00 00"},
    {FP4 "spec=1.0 nonfinite-scale=finite", "7f800000 3f800000", "7d 07 06"},
    {FP4 "scale=nearest", "40800000 00000000", "7e 07 00"}, /* 4 dequantizes to 3 */
    {FP4 "scale=nearest", "4087c3b7 00000000", "7f 06 00"},
    {FP4 "scale=search", "40f80000 3f800000", "80 06 01"},
    {FP4 "scale=search", "40f80000 3f000000", "80 06 00"},
    {FP4 "scale=search", "40c00000 3f000000", "7f 07 01"},
    {FP8 "scale=ceil", "3f800000", "77 78"},
    {FP8 "scale=ceil", "3f800001", "78 70"},
    {FP8 "scale=rceil", "3fe00000", "77 7e"},
    {FP8 "scale=rceil", "3fe00001", "78 76"},
    {FP8 "scale=adjusted", "3fe80000", "77 7e"},
    {FP8 "scale=adjusted", "3fe80001", "78 77"},
    {FP8 "scale=even", "3ff7ffff", "77 7e"},
    {FP8 "scale=even", "3ff80000", "78 78"},
    {FP8 "scale=threshold threshold=1.75", "3fdfffff", "77 7e"},
    {FP8 "scale=threshold threshold=1.75", "3fe00000", "78 76"},
    {FP8 "overflow=ovf", "3ff00000", "77 7f"},
    {"quantize format=mxint8 block=2", "bfffffff 3f800000", "7f 81 40"},
    {"quantize format=mxint8 block=1 scale=ceil", "7f400000", "fe 60"},
    {NV, "40c00000 3f400000", "38 07 02"},
    {NV, "40cc0000 00000000", "38 07 00"}, /* 6 x 1.0625 is a tie */
    {NV, "33000000 b3000000", "00 00 00"},
    {NV, "47000000 7f800000", "7f 00 00"},
    {NV, "47000000 00000000", "7e 07 00"},
    {NV "least-scale=08", "00000000 00000000", "08 00 00"},
    {NV "least-scale=08 zero-scale=00", "00000000 00000000", "08 00 00"},
    {NV "tensor-scale=yes", "40c00000 3f800000 3f000000", "40 07 02"},
    {NV "tensor-scale=inverse", "40c00000 3f800000 3f000000", "30 07 02"},
    {"quantize format=nvfp4 block=2", "3da80000 3cc3ffff", "07 07 03"},
    {"quantize format=nvfp4 block=2 order=torchao", "3da80000 3cc3ffff", "07 07 04"},
    /* Results of compressed-tensors 0.21.0 and MLX 0.32.5. In f32 the quotients round otherwise. */
    {NV "tensor-scale=inverse in=bf16 order=ct", "40e8 0000 40e0a000", "51 07 00"},
    {NV "tensor-scale=inverse in=f16 order=ct", "3e86 0000 41556800", "46 07 00"},
    {NV "tensor-scale=inverse in=bf16 order=ct", "40c0 3f40 42604000", "66 07 02"},
    {NV "tensor-scale=inverse in=bf16 order=mlx", "40e8 0000 40e0a000", "51 07 00"},
    {NV "tensor-scale=inverse in=bf16 order=mlx", "40c0 3f40 42604000", "66 07 01"},

    /* Values: MX 5.1. */
    {"dequantize format=mxfp8-e5m2 block=2", "00 01 7c", "00000040 7f800000"},
    {"dequantize format=mxfp4 block=2", "ff 00 02", "7fc00000 7fc00000"},
    {"dequantize format=mxfp4 block=2", "fe 07 08", "7f800000 80000000"},
    {"dequantize format=mxfp4 block=1 beyond-f32=sat", "fe 0f", "ff7fffff"},
    {"dequantize format=mxfp4 block=1 out=f64", "fe 07", "4808000000000000"},
    {"dequantize format=mxfp8-e4m3 block=1 out=bf16", "00 0c", "0002"}, /* 1.5 quanta */
    {"dequantize format=nvfp4 block=1 tensor-scale=yes", "c0 03 3f000000", "3fc00000"},
    {NV_INVERSE "beyond-f32=sat", "7e 0f 00800000", "ff7fffff"}, /* 448 x 2^126 overflows f32 */
    /* The libraries' formulas in NumPy's float32, for an amax of 3.3 and of 5.1. */
    {NV_INVERSE "order=te", "3d 07 444ba2e9", "3c441d42"},
    {NV_INVERSE "order=mlx", "3d 07 444ba2e9", "3c441d40"},
    {NV_INVERSE "order=te", "3d 07 4403c3c4", "3c978af8"},
    {NV_INVERSE "order=mlx-metal", "3d 07 4403c3c4", "3c978af9"},

    /* Dot products: MX 6.1 and 6.2. */
    {DOT, "7f 3c 40 80 3c 3c", "40c00000"},
    {DOT, "7f 7c 3c 7f 00 3c", "7fc00000"},
    {DOT, "7f 7c fc 7f 3c 3c", "7fc00000"},
    {DOT, "ff 00 00 7f 00 00", "7fc00000"},
    {DOT, "7f fc 3c 7f 3c 3c", "ff800000"},
    {DOT, "7f 3c bc 7f 3c 3c", "00000000"},
    {DOT, "7f 80 80 7f 3c 3c", "80000000"},
    {DOT "length=3", "fe 7b fb 7f 3c fe 7b 7b 7f 3c", "3f800000"},
    {DOT "addend=yes", "7f 3c 01 7f 3c 01 4b800000", "4b800001"}, /* a tie broken by 2^-32 */
    {DOT "down-scale=3", "7f 3c 00 7f 3c 00", "3e000000"},
    {"dot a=bf16 b=mxfp4 block=2 acc=exact", "3fc0 4000 80 03 0a", "3f000000"},
    {"dot a=e4m3 length=1 acc=exact out=fixed43.18 nan-flag=yes", "81 01", "7ffffffffff 0"},
    {"dot a=e4m3 length=1 acc=exact out=fixed43.18 nan-flag=yes", "7f 01", "0 1"},
    {"dot a=e4m3 length=1 acc=exact out=fixed8.0 addend=yes", "38 38 fd", "fe"},
};

START_TEST(test_model_gives_known_answer)
{
    struct fixture *actual = fixture_create(1, "%s", known_answers[_i].section);
    struct fixture *expected = fixture_create(1, "%s", known_answers[_i].section);
    set_fields(&actual->batch, 0, false, known_answers[_i].inputs);
    set_fields(&expected->batch, 0, true, known_answers[_i].outputs);
    mx_model_run(&actual->batch);
    ck_assert_msg(mx_has_same_outputs(&actual->batch, &expected->batch, 0, 1),
                  "%s: %s should give %s", known_answers[_i].section, known_answers[_i].inputs,
                  known_answers[_i].outputs);
    fixture_free(actual);
    fixture_free(expected);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, test_model_gives_known_answer, 0, MX_ARRAY_SIZE(known_answers));
}
