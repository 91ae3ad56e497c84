# shellcheck shell=sh source=peers/peers.sh
# PyPI's torchao: its MX is correct except for two faults, and its NVFP4 is order=torchao, bit for bit.
library=torchao
. "$SOURCE/suite/peers/peers.sh"

assert_block_mismatch rounding 02 04 '' 00800000       # 2^-126: under scale 00 it divides by 2^-126
assert_block_mismatch nan-block fd ff '' 7f800000      # Inf
assert_block_mismatch scale 89 8a scale=rceil 45c00001 # 6144 and an ulp: its log2 rounds

# write_mx_cases OPTIONS...: cases for torchao's formats, except those with the scale 00 or an Inf.
write_mx_cases() {
    for format in mxfp8-e4m3 mxfp8-e5m2 mxfp6-e2m3 mxfp6-e3m2 mxfp4; do
        for in in f32 bf16; do
            mxref gen quantize --format $format --in $in --profile torchao "$@"
        done
    done | exclude_cases ' : 00 |(^| )[7f]f80(0000)? ' >mx.cases
}

for level in smoke full; do
    write_mx_cases --level $level
    assert_passes --cases mx.cases
    assert_answered_sections 10
    assert_passes dequantize --level $level --profile torchao
    assert_answered_sections 5
done
for scale in ceil even; do
    write_mx_cases --scale $scale
    assert_passes --cases mx.cases
    assert_answered_sections 10
done
mxref gen quantize --profile torchao | sed -E 's/ cases=[0-9]+//; /^[@#]|^([08]0+ )+:/!d' >zeros.cases
assert_passes --cases zeros.cases

for tensor in no yes; do
    assert_passes --format nvfp4 --tensor-scale $tensor --level full
    assert_answered_sections 3
    # The keys cannot pin its answer to NaN and Inf, which no standard defines.
    mxref gen --format nvfp4 --tensor-scale $tensor --level full --profile torchao |
        exclude_cases ' : 7f |7fc00000' >nvfp4.cases
    assert_equals_model --cases nvfp4.cases
    assert_answered_sections 3
done
# The stimulus distinguishes the orders.
assert_peer_status 1 quantize --format nvfp4 --tensor-scale yes --profile torchao --order modelopt
