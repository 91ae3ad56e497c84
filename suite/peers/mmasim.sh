# shellcheck shell=sh source=peers/peers.sh
# The presets equal MMA-Sim, bit for bit, on each of its FP8, FP6 and FP4 instructions.
library=mmasim
. "$SOURCE/suite/peers/peers.sh"

# Every directed case of an instruction, and then seeded bulk.
count=25000
seed=0

# compare_instructions UNIT OPERANDS KEYS...: an instruction for each operand pair and key list.
compare_instructions() {
    unit=$1 operands=$2
    shift 2
    first_seed=$seed
    for keys; do
        for a in $operands; do
            for b in $operands; do
                [ "$a$b" != e5m2fnuze5m2fnuz ] || continue # see below
                seed=$((seed + 1))
                # shellcheck disable=SC2086 # a list of arguments
                mxref gen dot --a "$a" --b "$b" --addend yes $keys --count $count --seed $seed \
                    --inputs-only
            done
        done
    done >unit.cases
    assert_equals_model --cases unit.cases
    assert_json report.json ".counts.checked == $(((seed - first_seed) * count))"
}

fp8='e4m3 e5m2'
f8f6f4='e4m3 e5m2 e2m3 e3m2 e2m1'
mxf8f6f4='mxfp8-e4m3 mxfp8-e5m2 mxfp6-e2m3 mxfp6-e3m2 mxfp4'

for pair in ada-mma:ada sm120-mma:blackwell; do
    acc="--acc ${pair#*:}"
    compare_instructions "${pair%:*}" "$fp8" "$acc --length 32" "$acc --length 32 --out f16" \
        "$acc --length 16" "$acc --length 16 --out f16"
done
compare_instructions hopper-wgmma "$fp8" '--acc hopper --length 32' '--acc hopper --length 32 --out f16'

for family in sm120 tcgen05; do
    acc='--acc blackwell --length 32'
    compare_instructions $family-f8f6f4 "$f8f6f4" "$acc" "$acc --out f16"
    compare_instructions $family-mxf8f6f4 "$mxf8f6f4" "$acc"
    acc='--acc blackwell-fp4 --length 64'
    compare_instructions $family-mxf4 mxfp4 "$acc"
    compare_instructions $family-mxf4nvf4 mxfp4 "$acc" "$acc --block 16"
    compare_instructions $family-mxf4nvf4 nvfp4 "$acc"
done

# The preset leaves CDNA3's NaN and zero sign open, since no hardware was measured.
# These are the simulator's.
acc='--acc cdna3 --nan ones --zero-sign keep'
compare_instructions cdna3-mfma 'e4m3fnuz e5m2fnuz' "$acc --length 32" "$acc --length 16"

# Only this pair has products of 2^25, beside which the simulator drops an Inf or NaN sum as if it were
# small. So its finite results are compared, and that bug is tested separately: Inf + 2^14 x 2^11.
for length in 32 16; do
    # shellcheck disable=SC2086 # a list of arguments
    mxref gen dot --a e5m2fnuz --addend yes $acc --length $length --count $count | exclude_cases ' : [7f]f[89a-f]'
done >unit.cases
assert_equals_model --cases unit.cases
assert_json report.json '.counts.checked | . >= 40000 and . < 50000'
zeros='0 0 0 0 0 0 0 0 0 0 0 0 0 0 0'
printf '@ dot a=e5m2fnuz length=16 addend=yes acc=cdna3\n78 %s 6c %s 7f800000\n' "$zeros" "$zeros" >lost.cases
assert_peer_status 1 --cases lost.cases --no-shrink
assert_mismatch 4c000000 7f800000

# The comparison can fail: one more bit in the window shows.
unit=hopper-wgmma
assert_peer_status 1 dot --a e4m3 --length 32 --addend yes --acc hopper --window 14
