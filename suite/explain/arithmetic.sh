# shellcheck shell=sh source=support/shell.sh
# The arithmetic that explain prints for generated cases is correct, and gives the emulator's outputs.
. "$SOURCE/suite/support/shell.sh"

# Prints about 30 evenly spaced cases of a section's smoke level.
sample_cases() {
    mxref gen "$@" --seed "${MXREF_TEST_SEED:-1}" | sed 's/ cases=[0-9]*//' >section
    awk -v step="$(($(wc -l <section) / 30 + 1))" '/^@/ || NR % step == 0' section
}

{
    for round in rne rna rnz rtz rup rdn rto srb; do
        sample_cases encode --in f32 --round $round
        sample_cases quantize --format mxfp6-e3m2 --in bf16 --round $round --flush both
    done
    sample_cases encode --type e8m0 --in f32
    sample_cases decode --out f16
    for scale in floor ceil even rceil adjusted nearest threshold search; do
        sample_cases quantize --in f32 --scale $scale
    done
    for order in exact torchao modelopt; do
        sample_cases quantize --format nvfp4 --in f32 --tensor-scale yes --order $order
    done
    sample_cases quantize --format nvfp4 --in f32 --tensor-scale inverse --order te
    sample_cases quantize --format nvfp4 --in f16
    sample_cases dequantize --out f16
    sample_cases dequantize --format nvfp4 --out bf16 --tensor-scale inverse
    for acc in any exact f32-chain f32-tree blackwell; do
        sample_cases dot --a mxfp8-e5m2 --length 64 --addend yes --acc $acc
    done
    for acc in ada hopper mma-via-f16; do
        sample_cases dot --a e4m3 --addend yes --acc $acc
        sample_cases dot --a e5m2 --addend yes --acc $acc --out f16 --flush both
    done
    sample_cases dot --a nvfp4 --length 64 --addend yes --acc blackwell-fp4
    sample_cases dot --a e5m2fnuz --addend yes --acc cdna3
    sample_cases dot --a e4m3 --length 8 --acc exact --out fixed24.10 --nan-flag yes
} >all.cases

mxref explain --verbose all.cases >explained
sed -n 's/^case  *//p' explained >printed_cases
sed '/^[@#]/d; s/ *#.*//' all.cases | cmp - printed_cases
assert_status 0 awk -f "$SOURCE/suite/explain/audit.awk" explained
cat output
for property in neighbours tie result direction scaling formula product units truncation group sum; do
    assert_output_matches "^[1-9][0-9]+ x $property\$"
done

# The audit detects a corrupted value.
mxref explain dot --a e4m3 --acc hopper 448 1.125 / 2 1.125 | sed 's/  1.25  /  1.75  /' >corrupted
assert_status 1 awk -f "$SOURCE/suite/explain/audit.awk" corrupted
assert_output_matches 'incorrect truncation' 'incorrect sum'
