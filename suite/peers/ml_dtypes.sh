# shellcheck shell=sh source=peers/peers.sh
# The model equals ml_dtypes on every code, and on every bf16 and f16 input.
library=ml_dtypes
. "$SOURCE/suite/peers/peers.sh"

assert_equals_model --level exhaustive --profile ml_dtypes
assert_answered_sections 21
assert_equals_model encode --level exhaustive --profile ml_dtypes --overflow sat
assert_answered_sections 9
for type in e4m3fnuz e5m2fnuz; do
    assert_equals_model --level exhaustive --profile ml_dtypes --type $type
    assert_answered_sections 4
done
assert_equals_model encode --level exhaustive --profile ml_dtypes --type e8m0 --round rna
assert_answered_sections 3
for out in bf16 f16 f64; do
    assert_equals_model decode --out $out --profile ml_dtypes
    assert_answered_sections 6
done

# An unsupported mode and an unknown key are both skipped.
printf '@ encode type=e2m1 in=f32 round=%s overflow=sat%s\n3f400000\n' rne '' rtz '' rne ' new=1' |
    "$python" "$SOURCE/tools/adapters/ml_dtypes_adapter.py" | xargs >output
assert_output_matches '^02 - -$'
