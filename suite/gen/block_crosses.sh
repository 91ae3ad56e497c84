# shellcheck shell=sh source=support/shell.sh
# The crosses of quantize and dequantize: smoke hits their points, and marking follows the inputs.
. "$SOURCE/suite/support/shell.sh"

seed=1
while read -r selection; do
    seed=$((seed + 1))
    # shellcheck disable=SC2086 # $selection is a list of arguments
    assert_status 0 mxref run $selection --seed $seed --json report.json -- mxref eval
    assert_json report.json 'all(.sections[]; .coverage.hit == .coverage.points and .counts.noted == 0)'
done <<END
quantize
quantize --format nvfp4
quantize --format nvfp4 --tensor-scale inverse
quantize --format mxfp8-e4m3 --scale ceil
quantize --format mxfp8-e5m2 --scale rceil
quantize --format mxint8 --scale nearest
quantize --format mxfp6-e2m3 --scale threshold --round sra
quantize --format mxfp4 --scale even --block 7
quantize --format mxfp4 --scale adjusted --block 64 --in f64
dequantize
dequantize --out f16 --block 24
dequantize --format nvfp4
dequantize --format nvfp4 --tensor-scale inverse --out bf16
END

# No tensor scale is so extreme that a library's order of f32 operations fails.
for order in torchao triton modelopt nvidia te ct mlx mlx-metal; do
    case $order in torchao | triton | modelopt) direction=yes ;; *) direction=inverse ;; esac
    set -- --format nvfp4 --tensor-scale $direction -- mxref eval --order $order
    assert_status 0 mxref run quantize --in f32 "$@"
    assert_status 0 mxref run dequantize "$@"
done

# list_missed_points GROUP CASE: leaves in `output` the points that one block of four misses.
list_missed_points() {
    printf '@ quantize format=mxfp4 block=4 in=bf16\n%s\n' "$2" >block.cases
    assert_status 0 mxref coverage block.cases --verbose --count 1
    sed -n "s/^  misses .* $1 points ([a-z -]*): //p" output | sed 's/; /\n/g' >points
    mv points output
}

# assert_hits GROUP CASE TOTAL POINT...: of TOTAL points, CASE hits exactly these.
assert_hits() {
    list_missed_points "$1" "$2"
    point_count=$3
    shift 3
    [ "$(wc -l <output)" = $((point_count - $#)) ] || fail "expected $# hits of $point_count points"
    for point; do
        assert_output_lacks "^$point\$"
    done
}

# The exponent fields are 80, 83, 82 and 7f. Lane 1 meets lane 0 first in a tree, and lane 3 in a butterfly.
block='4000 4180 4100 3f80'
assert_hits maximum-tree "$block" 57 'branch 5 exponent bit 1' 'branch 2 exponent bit 0'
assert_hits maximum-butterfly "$block" 57 'branch 6 exponent bit 7' 'branch 3 exponent bit 0'
assert_hits maximum-chain "$block" 57 'branch 2 exponent bit 1' 'branch 5 exponent bit 0' 'branch 7 exponent bit 7'
assert_hits maximum-tree '0000 0000 4000 c000' 57 'branch 6 sign alone'

# A NaN in a third lane masks a pair.
assert_hits class-pair 'ff80 3f80 7f81 0000' 162 'gap 1 -Inf, then sNaN'
assert_hits class-pair 'ff80 7fc0 7f81 0000' 162

# Under the scale 1, 2.5 + 2^-4 has the even code 4, the round bit, and bit 2 of the input.
assert_hits lane-sticky '4080 4024 0000 0000' 128 'lane 1 normal even, round bit 1, bit 2'
