# shellcheck shell=sh source=peers/peers.sh
# The model equals gfloat on every code, and on every bf16 and f16 input in every rounding mode.
library=gfloat
. "$SOURCE/suite/peers/peers.sh"

for out in f32 f64; do
    assert_equals_model decode --out $out --nan quiet
    assert_answered_sections 7
    for type in e4m3fnuz e5m2fnuz; do assert_equals_model decode --type $type --out $out --nan quiet; done
done

for round in rne rna rtz rup rdn sra srb src; do
    assert_equals_model encode --level exhaustive --round $round --profile gfloat --nan ff
    assert_answered_sections 24
    for type in e4m3fnuz e5m2fnuz; do
        assert_equals_model encode --level exhaustive --round $round --profile gfloat --type $type
        assert_answered_sections 6
    done
    # gfloat has no rule for E8M0 below 2^-127, zero and negative numbers included.
    for in in f32 bf16 f16; do
        [ $in = f16 ] && underflow_pattern='^([89a-f]|0000 )' || underflow_pattern='^([89a-f]|00[0-3])'
        mxref gen encode --type e8m0 --in $in --level exhaustive --round $round --profile gfloat |
            exclude_cases "$underflow_pattern"
    done >e8m0.cases
    assert_equals_model --cases e8m0.cases
    assert_answered_sections 6
done

for round in sra srb src; do
    for bits in 1 2 8 23; do
        assert_equals_model encode --round $round --random-bits $bits --profile gfloat --nan ff
        assert_answered_sections 24
    done
done
assert_equals_model encode --in f64 --profile gfloat --nan ff
assert_answered_sections 8

for round in rne rna rtz rup rdn; do
    assert_passes quantize --round $round --profile gfloat
    assert_answered_sections 18
done
assert_equals_model dequantize --out f64 --nan quiet --beyond-f32 ieee
assert_answered_sections 6

# Only f64 reaches a scale above fe. There gfloat's log2 rounds, but its profile holds.
assert_peer_status 1 quantize --in f64 --profile gfloat
assert_json report.json '[.sections[].diagnosis.causes | map(.fault)] == [range(6) | ["log2-in-f64"]]'
