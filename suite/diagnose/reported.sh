# shellcheck shell=sh source=support/shell.sh
# Faults that shipped in public MX code: the reported input gets the expected answer, the reported
# answer fails, and the smoke cases of that section kill every mutant of the fault.
. "$SOURCE/suite/support/shell.sh"

# Columns: the fault | section | inputs | the reported answer | the expected answer
while IFS='|' read -r fault section inputs reported expected; do
    case $fault in '#'*) continue ;; esac
    printf '@ %s\n%s\n' "$section" "$inputs" >case
    for engine in model emu; do
        assert_status 0 mxref eval case --engine $engine
        [ "$(cat output)" = "$expected" ] || fail "$fault: the answer to $inputs is not $expected"
    done
    echo "$reported" >answer
    assert_status 1 mxref verify case answer
    echo "fault $fault : as reported" >waivers
    printf '@ decode type=e2m1\n00\n' >>case # a run with only waived cases has no verdict
    echo 0 >>answer
    assert_status 0 mxref verify case answer --waive waivers --json report.json
    assert_json report.json '.verdict == "pass"' '.waivers | map(.cases) == [1]'
    # shellcheck disable=SC2046 # a list of words
    mxref gen $(echo "$section" | sed -E 's/([a-z-]+)=/--\1 /g') -o smoke
    assert_status 0 mxref coverage smoke --count 3000 --verbose
    assert_output_lacks "misses fault ${fault%% *}"
done <<'END'
# ROCm/aiter pull 3992: 0.25, 1.25, 2.5 and 5
ties-away|quantize format=mxfp4 in=f32 block=4|3e800000 3fa00000 40200000 40a00000|7f 01 03 05 07|7f 00 02 04 06
# tenstorrent/tt-metal issue 51971: 0.25000006
sticky-lost bits=8|encode type=e2m1 in=f32 overflow=sat|3e800002|00|01
# sgl-project/sglang pull 40581: 256
early-saturation|encode type=e4m3 in=f32 overflow=sat|43800000|7e|78
# stillwater-sc/universal pull 1351: 58000
clamp-before-round|encode type=e5m2 in=f32 overflow=ovf|47629000|7c|7b
# ucb-bar/saturn-vectors pull 101: 672
overflow-as-nan bits=1|encode type=e4m3 in=f32 overflow=sat|44280000|7f|7e
# local-inference-lab/b12x pull 388: 0.0087890625 for 0.001953125
scale-hidden-one|decode type=ue4m3|01|3c100000|3b000000
# NVIDIA/TransformerEngine pull 3262
scale-00-read-as-zero|dequantize format=mxfp8-e4m3 block=1|00 38|00000000|00400000
# llvm/llvm-project pull 214919
nan-scale-read-as-inf|decode type=e8m0|ff|7f800000|7fc00000
# flashinfer-ai/flashinfer pull 2441: 2.8e-36 and 9.2e-40
least-scale-inverts-to-inf|quantize format=mxfp8-e4m3 in=bf16 block=3|046e 000a 0000|00 7e 7e 7f|00 7e 22 00
# onnx/onnx pull 7784: 1.125
input-mask-typo bit=19|encode type=e8m0 in=f32 round=rup overflow=sat|3f900000|7f|80
# sgl-project/sglang pull 31210: 0x1.000002p-10
ceil-log2-in-f32|encode type=e8m0 in=f32 round=rup overflow=sat|3a800001|75|76
# vllm-project/vllm pull 43557: 5.5
scale-floors-quotient|quantize format=mxfp4 in=f32 block=1|40b00000|7e 07|7f 07
# ml-explore/mlx pull 4353: 4.8046875 and 4.00390625
scale-nearest|quantize format=mxfp8-e4m3 in=f32 block=2 scale=rceil|4099c000 40802000|78 7e 7e|79 7a 78
# NVIDIA/Model-Optimizer pull 1397: an all-zero block, and one whose scale is past 448
zero-block-nan|quantize format=nvfp4 in=f32 block=1|0|7f 00|00 00
nvfp4-scale-overflows|quantize format=nvfp4 in=f32 block=1|45800000|7f 00|7e 07
# arch-hdl-lang/arch-com issue 905: 0.02392577938735485 under scale 07
multiplies-by-reciprocal|quantize format=nvfp4 in=f32 block=2 order=exact|3da80000 3cc3ffff|07 07 04|07 07 03
# modular/modular issue 6600: 3584
tensor-scale-multiplies|dequantize format=nvfp4 block=1 tensor-scale=inverse|7e 02 45600000|49c40000|3e000000
# llvm/torch-mlir pull 4616: 448 x 448 under 2^-8
overflow-before-scaling|dot a=mxfp8-e4m3 block=1 length=1|7b 7e 7b 7e|7f800000|44440000
# NVIDIA/Model-Optimizer issue 250
int8-unscaled|dequantize format=mxint8 block=1|7f 40|42800000|3f800000
# triton-lang/triton pull 5197: 0.5 and 1, beside 4
lanes-swapped xor=1|quantize format=mxfp4 in=f32 block=4|3f000000 3f800000 40800000 40800000|7f 02 01 06 06|7f 01 02 06 06
# kekzl/imp pull 567, in a block of 4
halves-interleaved|dequantize format=mxfp4 block=4|7f 01 02 04 06|3f000000 40000000 3f800000 40800000|3f000000 3f800000 40000000 40800000
END
