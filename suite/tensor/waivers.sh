# shellcheck shell=sh source=tensor/builders.sh
# `tensor check` diagnoses blocks and outputs as cases, and takes the waivers of case runs.
. "$SOURCE/suite/tensor/builders.sh"

# write_waivers SUBJECT...
write_waivers() {
    printf '%s : accepted\n' "$@" >waivers
}

# check_quantizer STATUS OPTIONS...
check_quantizer() {
    check_status=$1
    shift
    assert_tensor_status "$check_status" check quantize source.bin codes.bin --scales scales.bin --shape 4,40 \
        --in f32 --format mxfp8-e4m3 --swizzle none --json report.json "$@"
}

# Each row has a whole block and a short one. Over its scale of 1 or 2, a block is 256, one more value
# and zeros. That value is the tie 1.0625 in rows 0 and 2, and 1.125 in the others.
tie='00 00 80 43 00 00 88 3f' exact='00 00 00 44 00 00 10 40'
for values in "$tie" "$exact" "$tie" "$exact"; do
    for zero_count in 30 6; do
        # shellcheck disable=SC2086 # a list of bytes
        write_bytes $values
        head -c $((4 * zero_count)) /dev/zero
    done
done >source.bin
# Ties go away from zero: 39 is 1.125.
for _ in 0 1 2 3; do
    for zero_count in 30 6; do
        write_bytes 78 39
        head -c $zero_count /dev/zero
    done
done >ties_away.bin
cp ties_away.bin codes.bin
repeat_bytes 2 7f 7f 80 80 >scales.bin

check_quantizer 1 --junit report.xml --html report.html
assert_sole_fault report.json ties-away
assert_json report.json '.sections[0].diagnosis.causes[0].case | .matrix == 0 and .row % 2 == 0 and .column % 32 == 0'
assert_cause 'passes with --round rna' '.kind == "keys" and .tested == 8'
assert_output_matches 'case .*at \[[02],0\]'
[ "$(grep -c ') ties-away' output)" = 1 ] || fail 'the cause is not printed exactly once'
assert_status 0 grep -q ties-away report.xml
assert_status 0 grep -q ties-away report.html
check_quantizer 1 --no-diagnosis
assert_json report.json '.causes == [] and .sections == [] and .counts.failed == 4'
assert_output_lacks 'No known cause'

# One file serves case runs and tensors.
write_waivers 'fault ties-away quantize format=mxfp8-e4m3 block=32' 'family ties' 'case 0 quantize' 'fault truncates dot'
check_quantizer 0 --waive waivers
assert_output_matches '^PASS.* passed with 1 waiver, for 4 blocks' 'no longer applies.*family ties' 'no longer applies.*case 0'
assert_json report.json '.counts | .waived == 4 and .checked == 4' '[.waivers[].cases] == [4, 0, 0, 0]'
write_waivers 'fault ties-away format=mxfp4' 'case 0 quantize'
check_quantizer 1 --waive waivers
write_waivers 'fault no-such-fault'
check_quantizer 2 --waive waivers
assert_output_matches 'waivers:1: .*no-such-fault'

# One more wrong code fails: in a waived block, in a short one, and in a correct one.
write_waivers 'fault ties-away'
for position in 0,5 2,39 3,31; do
    cp ties_away.bin codes.bin
    patch_bytes codes.bin $((${position%,*} * 40 + ${position#*,})) 01
    check_quantizer 1 --waive waivers
    assert_json report.json '.counts.failed == 1'
    assert_output_matches '^FAIL: .*; with 1 waiver'
done

# One tie that goes to even contradicts the fault, even in the last short block.
cp ties_away.bin codes.bin
patch_bytes codes.bin $((2 * 40 + 33)) 38
check_quantizer 1 --waive waivers
assert_json report.json '.counts | .failed == 3 and .waived == 0' '.waivers[0].contradicted'

# A scale that is off by a constant, with the right codes, is one cause. Waiving it leaves nothing.
for offset in 1 33 81 113; do patch_bytes codes.bin $offset 38; done
repeat_bytes 2 80 80 81 81 >scales.bin
check_quantizer 1
assert_sole_fault report.json 'reported-scale-offset by=1'
assert_cause 'the wrong scales are 2\^1 times' '.kind == "factor"'
assert_output_lacks 'Cause:'
write_waivers 'fault reported-scale-offset by=1'
check_quantizer 2 --waive waivers
assert_output_matches 'every case that could fail is waived'

# check_gemm STATUS OPTIONS...
check_gemm() {
    check_status=$1
    shift
    assert_tensor_status "$check_status" check gemm a.bin b.bin d.bin --type e4m3 --shape 24,24,32 --out bf16 \
        --json report.json "$@"
}

write_random_e4m3 a.bin 1 24 32
write_random_e4m3 b.bin 2 24 32
write_waivers 'fault result-truncated dot'
for alpha in 1 0.25; do
    assert_tensor_status 0 gemm a.bin b.bin --type e4m3 --shape 24,24,32 --out bf16 --alpha $alpha -o rounded.bin
    assert_tensor_status 0 gemm a.bin b.bin --type e4m3 --shape 24,24,32 --out bf16 --alpha $alpha \
        --store-round rtz -o truncated.bin
    cp truncated.bin d.bin
    check_gemm 1 --alpha $alpha
    assert_cause 'the store truncates'
    assert_sole_fault report.json result-truncated
    check_gemm 0 --alpha $alpha --waive waivers
    assert_json report.json ".counts.waived == $(cmp -l rounded.bin truncated.bin | awk '$1 % 2' | wc -l)"

    patch_bytes d.bin $((2 * 575)) 00 70
    check_gemm 1 --alpha $alpha --waive waivers --no-diagnosis
    assert_json report.json '.counts.failed == 1' '.worst | .row == 23 and .column == 23'

    # The last row is rounded correctly.
    { head -c $((2 * 23 * 24)) truncated.bin && tail -c $((2 * 24)) rounded.bin; } >d.bin
    check_gemm 1 --alpha $alpha --waive waivers --no-diagnosis
    assert_json report.json '.counts.waived == 0' '.waivers[0].contradicted'
done

# The same holds for sums that are inexact, with products from 2^-18 up.
awk 'BEGIN { for (i = 0; i < 768; i++) printf "%c", (state = (state + 1) * 48271 % 2147483647) % 100 + 128 * (i % 3 == 0) }' >a.bin
cp a.bin b.bin
assert_tensor_status 0 gemm a.bin b.bin --type e4m3 --shape 24,24,32 --out bf16 --acc f32-chain -o rounded.bin
assert_tensor_status 0 gemm a.bin b.bin --type e4m3 --shape 24,24,32 --out bf16 --acc f32-chain --store-round rtz -o d.bin
check_gemm 0 --waive waivers
assert_json report.json '.counts | .waived > 200 and .exact < 10'
tail -c $((2 * 24)) rounded.bin | dd of=d.bin bs=2 seek=$((23 * 24)) status=none
check_gemm 1 --waive waivers --no-diagnosis
assert_json report.json '.waivers[0].contradicted'

# A narrow accumulator is named, and then no smaller width is advised.
write_random_e4m3 a.bin 1 24 32
write_random_e4m3 b.bin 2 24 32
set -- a.bin b.bin --type e4m3 --shape 24,24,32
assert_tensor_status 0 gemm "$@" --acc custom --step 32 --window 8 --sum-type f32 -o d.npy
assert_tensor_status 1 check gemm "$@" d.npy --json report.json
assert_json report.json '.sections[0].diagnosis.causes | length == 1 and (.[0].fault | startswith("narrow-window"))'
assert_output_lacks 'passes with (--)?width'

# A waived product must still be close. The first operand's rows are 1 x 32, but for a subnormal in
# row 0. Under width=4, 0 is inside the interval of 1 - 1 + ... + 1 = 2.
{ write_bytes 01 && head -c 31 /dev/zero && repeat_bytes 32 38; } >a.bin
{ write_bytes 38 38 && repeat_bytes 15 38 b8; } >b.bin
write_waivers 'fault subnormals-read-as-zero'
set -- a.bin b.bin d.bin --type e4m3 --shape 2,1,32 --out f32 --width 4
write_bytes 00 00 00 00 00 00 00 40 >d.bin
assert_tensor_status 1 check gemm "$@" --no-diagnosis
assert_tensor_status 0 check gemm "$@" --waive waivers
head -c 8 /dev/zero >d.bin
assert_tensor_status 2 check gemm "$@" --waive waivers
assert_output_matches 'not close'
