# shellcheck shell=sh source=tensor/tensors.sh
# `tensor check quantize` gives status 0 only if no part of the source is lost or left unchecked.
. "$SOURCE/suite/tensor/tensors.sh"

# repeat_bytes COUNT HEX...
repeat_bytes() {
    repeat_count=$1
    shift
    write_bytes "$@" >repeated
    while [ "$(wc -c <repeated)" -lt $((repeat_count * $#)) ]; do
        cat repeated repeated >doubled && mv doubled repeated
    done
    head -c $((repeat_count * $#)) repeated
}

# write_checkpoint NAME ARRAY...: writes NAME.safetensors. An ARRAY is NAME:DTYPE:SHAPE:FILE.
write_checkpoint() {
    path=$1.safetensors header='' end=0
    shift
    : >data
    for array; do
        IFS=: read -r name dtype shape file <<END
$array
END
        cat "$file" >>data
        start=$end end=$(wc -c <data)
        header="$header,\"$name\":{\"dtype\":\"$dtype\",\"shape\":[$shape],\"data_offsets\":[$start,$end]}"
    done
    { write_safetensors "{${header#,}}" 0 && cat data; } >"$path"
}

# check_checkpoint STATUS ARRAY...: checks a result with these arrays against model.safetensors.
check_checkpoint() {
    expected_status=$1
    shift
    write_checkpoint result "$@"
    assert_tensor_status "$expected_status" check quantize model.safetensors result.safetensors \
        --json report.json
}

# assert_other_tensors NAME=STATUS...: report.json lists exactly these in other_tensors.
assert_other_tensors() {
    assert_json report.json \
        "([.other_tensors[] | .name + \"=\" + .status] | sort) == (\"$*\" / \" \" | sort)"
}

# assert_reports STATUS PATTERN ARGUMENTS...: every report is well-formed and matches PATTERN.
assert_reports() {
    expected_status=$1 expected_text=$2
    shift 2
    assert_tensor_status "$expected_status" check quantize "$@" --json report.json --junit report.xml --html report.html
    assert_output_matches "$expected_text"
    for report in report.json report.xml report.html; do
        assert_status 0 sed "s/&#39;\|&apos;/'/g" $report
        assert_output_matches "$expected_text"
    done
    assert_status 0 /usr/bin/python3 -m jsonschema --instance report.json "$SOURCE/docs/report.schema.json"
    assert_status 0 xmllint --xpath 'count(//testcase) = //testsuite/@tests and
        count(//failure) = //testsuite/@failures and count(//error) = //testsuite/@errors and
        count(//skipped) = //testsuite/@skipped and count(//failure | //error) > 0' report.xml
    assert_output_matches '^true'
}

# 4.0 in MXFP4 is the code 6 under the scale 7f.
repeat_bytes 64 00 00 80 40 >fours.f32
repeat_bytes 32 66 >fours.fp4
repeat_bytes 32 66 | tr '\146' '\104' >twos.fp4
write_bytes 7f 7f >unit.e8m0
write_bytes 80 80 >two.e8m0
write_bytes 00 00 80 3f 00 00 00 40 >norm.f32 # 1, 2
write_bytes 07 00 00 00 00 00 00 00 >step.i64
write_bytes 08 00 00 00 00 00 00 00 >other.i64
write_bytes 00 00 80 3f >one.f32
p='p:U8:2,16:fours.fp4' p_scale='p_scale:U8:2,1:unit.e8m0'
q='q:U8:2,16:fours.fp4' q_scale='q_scale:U8:2,1:unit.e8m0'
old='old:U8:2,16:fours.fp4' old_scale='old_scale:U8:2,1:unit.e8m0'
norm='norm:F32:2:norm.f32' step='step:I64::step.i64'
write_checkpoint model p:F32:2,32:fours.f32 q:F32:2,32:fours.f32 $old $old_scale $norm $step

check_checkpoint 0 $p $p_scale $q $q_scale $old $old_scale $norm $step
assert_json report.json '.counts.checked == 4'
assert_other_tensors old=copied norm=copied step=copied
assert_output_matches '^PASS: .*; tensors: 3 copied$' '^ok +step \[\]: copied'
assert_tensor_status 0 check quantize model.safetensors result.safetensors --format mxfp4 --packing pairs
check_checkpoint 0 $p $p_scale q:F32:2,32:fours.f32 $old $old_scale $norm $step input_scale:F32::one.f32
assert_other_tensors q=copied old=copied norm=copied step=copied input_scale=auxiliary
assert_output_matches '^extra input_scale '
assert_tensor_status 2 check quantize model.safetensors model.safetensors
assert_output_matches 'no newly quantized tensor'

# Missing tensors of each kind. Patterns narrow the check, but one that matches nothing is an error.
check_checkpoint 2 $p $p_scale
assert_other_tensors q=missing old=missing norm=missing step=missing
assert_output_matches 'tied lm_head'
assert_reports 2 "has no tensor 'step'" model.safetensors result.safetensors
assert_tensor_status 0 check quantize model.safetensors result.safetensors --tensor p
assert_tensor_status 0 check quantize model.safetensors result.safetensors:p
assert_tensor_status 0 check quantize model.safetensors:p result.safetensors
assert_tensor_status 0 check quantize model.safetensors result.safetensors --exclude 'q,old,norm,st*' --json report.json
assert_json report.json '.excluded_tensors == 4'
assert_tensor_status 2 check quantize model.safetensors result.safetensors --exclude q,old,norm
assert_tensor_status 2 check quantize model.safetensors result.safetensors --tensor p,norm
assert_tensor_status 2 check quantize model.safetensors result.safetensors --tensor p,nrom
assert_output_matches "matches 'nrom'"
assert_tensor_status 2 check quantize model.safetensors:q result.safetensors
assert_tensor_status 0 check quantize model.safetensors:q result.safetensors:p

# Missing scales, and a quantized tensor with no source.
check_checkpoint 2 $p $p_scale $q $old $norm $step
assert_other_tensors q=no-scales old=no-scales norm=copied step=copied
check_checkpoint 2 $p $p_scale $q $q_scale $old $old_scale $norm $step \
    r:U8:2,16:fours.fp4 r_scale:U8:2,1:unit.e8m0 s:U8:2,16:fours.fp4
assert_other_tensors r=no-source s=no-source old=copied norm=copied step=copied
assert_output_matches "model.safetensors has no tensor 'r'"

# Altered and reshaped copies fail, even beside a tensor with no verdict.
write_bytes 00 00 80 3f 01 00 00 40 >altered.f32
check_checkpoint 1 $p $p_scale $old old_scale:U8:2,1:two.e8m0 norm:F32:2:altered.f32 step:I64::other.i64
assert_output_matches "'norm' differs .* 1 of 2 values, first at \[0,1\]" "'step' differs .* byte 0" "'old' differs .* 64 of 64"
assert_reports 1 "'norm' differs from its source" model.safetensors result.safetensors
check_checkpoint 1 $p $p_scale $q $q_scale $old $old_scale norm:F32:2,1:norm.f32 step:I64:1:step.i64
assert_other_tensors old=copied norm=reshaped step=reshaped
assert_output_matches "'norm' is \[2\] in the source and \[2,1\]"
check_checkpoint 2 $p $p_scale q:U8:2,1,16:fours.fp4 q_scale:U8:2,1,1:unit.e8m0 $old $old_scale $norm $step
assert_output_matches "the source is \[2,32\], but the result 'q' is \[2,1,32\]"

# A copy may change its type or its convention, but not its values.
write_bytes 80 3f 00 40 >norm.bf16
write_bytes 80 3f 01 40 >altered.bf16
check_checkpoint 0 $p $p_scale $q $q_scale old_packed:U8:2,16:twos.fp4 old_scale:U8:2,1:two.e8m0 \
    norm:BF16:2:norm.bf16 $step
check_checkpoint 1 $p $p_scale $q $q_scale $old $old_scale norm:BF16:2:altered.bf16 $step
write_checkpoint model p:F32:2,32:fours.f32 norm:F32:2:altered.f32
check_checkpoint 2 $p $p_scale norm:BF16:2:norm.bf16
assert_output_matches "'norm' is rounded from f32 to bf16, which changes 1 of 2"
assert_tensor_status 0 quantize model.safetensors --format mxfp4 -o model.gguf
assert_tensor_status 0 check quantize model.safetensors model.gguf

# A difference past the first chunk that is read.
head -c 600000 /dev/zero >large.i32
write_checkpoint model p:F32:2,32:fours.f32 ids:I32:150000:large.i32
check_checkpoint 0 $p $p_scale ids:I32:150000:large.i32
patch_bytes large.i32 599999 01
check_checkpoint 1 $p $p_scale ids:I32:150000:large.i32
assert_output_matches 'first at byte 599999'

# Padding. In a 128x4 tile, the scale of row r and column c is at (r % 32) 16 + (r / 32) 4 + c.
repeat_bytes 16 00 00 c0 40 >sixes.f32
repeat_bytes 8 77 >sixes.fp4
{ write_bytes 38 && head -c 511 /dev/zero; } >tile.e4m3
set -- sixes.f32 sixes.fp4:scales=tile.e4m3 --shape 1,16 --in f32 --format nvfp4 --swizzle nvidia
assert_tensor_status 0 check quantize "$@" --padding zero
patch_bytes tile.e4m3 511 7e
assert_tensor_status 0 check quantize "$@"
assert_tensor_status 1 check quantize "$@" --padding zero
assert_output_matches '1 non-zero byte, the first \(7e\) in matrix 0 at row 127, column 3 '
patch_bytes tile.e4m3 22 ff
assert_reports 1 'scales .* 1 NaN byte, the first \(ff\) in matrix 0 at row 33, column 2 ' "$@"
patch_bytes tile.e4m3 1 7f
assert_tensor_status 1 check quantize "$@"
assert_output_matches '2 NaN bytes, the first \(7f\) in matrix 0 at row 0, column 1 '
assert_tensor_status 0 check quantize "$@" --padding any
assert_tensor_status 2 check quantize "$@" --padding none

# The padding of elements: Inf in E5M2, and the unused half of a row's last byte in FP4.
head -c 12 fours.f32 >three.f32
write_bytes 72 >fp8.e8m0
write_bytes 78 78 78 7b >padded.e5m2
set -- three.f32 padded.e5m2:scales=fp8.e8m0 --shape 1,3 --in f32 --format mxfp8-e5m2 --pad 4
assert_tensor_status 0 check quantize "$@"
patch_bytes padded.e5m2 3 7c
assert_tensor_status 1 check quantize "$@"
assert_output_matches 'elements .* 1 NaN or Inf byte, the first \(7c\) in matrix 0 at row 0, column 3 '
write_bytes 7f >fp4.e8m0
write_bytes 66 06 >odd.fp4
set -- three.f32 odd.fp4:scales=fp4.e8m0 --shape 1,3 --in f32 --format mxfp4
assert_tensor_status 0 check quantize "$@" --padding zero
patch_bytes odd.fp4 1 16
assert_tensor_status 0 check quantize "$@"
assert_tensor_status 1 check quantize "$@" --padding zero

# mxref's own outputs pass, unless they are poisoned on request.
# shellcheck disable=SC2086 # a list of words
while read -r poisoned_status padding layout; do
    assert_tensor_status 0 gen quantize --shape 2,33,75 --poison $layout -o generated
    assert_tensor_status 0 check quantize generated/source.safetensors generated/expected.safetensors --padding "$padding"
    assert_tensor_status 0 quantize generated/source.safetensors --poison $layout -o poisoned.safetensors
    assert_tensor_status "$poisoned_status" check quantize generated/source.safetensors poisoned.safetensors
    assert_tensor_status 1 check quantize generated/source.safetensors poisoned.safetensors --padding zero
done <<END
1 zero --format nvfp4 --swizzle nvidia --tensor-scale no
1 finite --format nvfp4 --swizzle gfx1250
1 finite --format mxfp4 --swizzle gfx1250 --packing halves
1 zero --format mxfp8-e4m3 --shuffle amd-weights
1 zero --format mxfp6-e2m3 --packing split --swizzle amd --pad 128
1 zero --format mxfp8-e5m2 --axis -2 --pad 64
0 zero --format mxfp6-e3m2 --packing dense --pad 8
0 zero --format mxint8 --shuffle amd-weights
END

# Clipping starts above amax = 6 x 464 t, which is 2784 for t = 1.
{ cat sixes.f32 && repeat_bytes 16 00 00 2e 45; } >limit.f32
{ cat sixes.f32 && repeat_bytes 16 01 00 2e 45; } >above.f32
repeat_bytes 16 77 >large.fp4
write_bytes 38 7e >large.e4m3
for tensor_scale in '' :global-scale=1 :global-scale=1:tensor-scale=inverse; do
    set -- "large.fp4:scales=large.e4m3$tensor_scale" --shape 2,16 --in f32 --format nvfp4
    assert_tensor_status 0 check quantize limit.f32 "$@"
    assert_tensor_status 2 check quantize above.f32 "$@"
    assert_output_matches '1 clipped block, the first at \[1,0\].*--allow-clipping'
    assert_tensor_status 0 check quantize above.f32 "$@" --allow-clipping
done
assert_reports 2 '1 clipped block' above.f32 "$@"
patch_bytes large.fp4 0 76
assert_tensor_status 1 check quantize above.f32 "$@"

# One block of 6 and three of 6 x 2^-12. The standard tensor scale keeps them all, and t = 1 does not.
{ cat sixes.f32 && repeat_bytes 48 00 00 c0 3a; } >small.f32
set -- small.f32:type=f32:shape=4,16
assert_tensor_status 0 quantize "$@" --format nvfp4 -o small.safetensors
assert_tensor_status 0 check quantize "$@" small.safetensors
for option in --global-scale=1 --tensor-scale=no; do
    assert_tensor_status 0 quantize "$@" --format nvfp4 $option -o small.safetensors
    assert_tensor_status 2 check quantize "$@" small.safetensors --allow-clipping
    assert_output_matches '3 of 4 non-zero blocks .* flush to zero, the first at \[1,0\]'
done
assert_tensor_status 0 quantize "$@" --format nvfp4 --global-scale 1 --least-scale 08 -o small.safetensors
assert_tensor_status 2 check quantize "$@" small.safetensors --least-scale 08

# One matrix of a batch has a tensor scale that is NaN, zero or 2^40.
cat sixes.f32 sixes.f32 >batch.f32
{ cat sixes.fp4 && head -c 8 /dev/zero; } >batch.fp4
write_bytes 38 00 >batch.e4m3
for code in '00 00 c0 7f' '00 00 00 00' '00 00 80 53'; do
    # shellcheck disable=SC2086 # four bytes
    { cat one.f32 && write_bytes $code; } >batch.scales
    assert_tensor_status 2 check quantize batch.f32 batch.fp4:scales=batch.e4m3:global-scale=batch.scales \
        --shape 2,1,16 --in f32 --format nvfp4
    assert_output_matches 'the tensor scale of .* in matrix 1 '
done
