# shellcheck shell=sh source=support/shell.sh
# identify recovers random converters. Each profile must pass its DUT on fresh cases, and fail
# one that differs in any of its keys, unless the report lists that value as undetermined.
# `make check-identify-conversions` runs 300 of them.
. "$SOURCE/suite/support/shell.sh"
# shellcheck source=identify/identify_draw.sh
. "$SOURCE/suite/identify/identify_draw.sh"

# list_values KEY: prints the values that a DUT may have.
list_values() {
    case $1 in
    round) echo "$roundings" ;;
    overflow) echo sat ovf ;;
    scale) echo floor ceil even rceil adjusted nearest search ;;
    flush) echo no in out both ;;
    order) echo "$orders" ;;
    least-scale) echo 00 01 04 08 20 ;;
    nan) echo quiet ones signed-quiet signed-ones ;;
    nan-to) echo zero max signed-zero signed-max flipped-zero 03 ;;
    zero-sign) echo keep positive ;;
    int8-min) echo -127 -128 ;;
    directed-overflow) echo ieee ovf sat ;;
    unsigned-input) echo magnitude nan ;;
    zero-scale) echo 00 01 20 7e ;;
    huge-scale) echo clamp nan ;;
    nonfinite-scale) echo nan finite 7e ;;
    nan-codes) echo 00 03 07 ;;
    beyond-f32) echo ieee sat ;;
    esac
}

draw_keys() {
    for name; do
        # shellcheck disable=SC2046 # a list of words
        draw_option "$name" $(list_values "$name")
    done
}

draw_shape_key() {
    name=$1
    shift
    draw_value "$@"
    shape="$shape --$name $drawn_value"
}

draw_rounding() {
    draw_shape_key in f32 f32 bf16 f16 f64
    roundings='rne rna rnz rtz rup rdn rto'
    draw_below 6
    [ "$drawn_number" != 0 ] || roundings='sra srb src' shape="$shape --round sra --random-bits 8"
    draw_keys round overflow nan-to zero-sign int8-min directed-overflow
}

draw_nvfp4() {
    shape="$shape --format nvfp4"
    draw_shape_key tensor-scale no yes inverse
    orders='exact torchao modelopt triton'
    [ "$drawn_value" != inverse ] || orders='exact nvidia te ct mlx mlx-metal'
    draw_keys order
}

draw_scale() {
    draw_below 4
    if [ "$drawn_number" = 0 ]; then
        draw_below 30000
        dut_options="$dut_options --scale threshold --threshold 1.$((drawn_number * 33331 % 899999 + 100000))"
    else
        draw_keys scale
    fi
    draw_option spec 1.1 1.0
    [ "$drawn_value" = 1.1 ] || draw_keys nonfinite-scale
}

draw_dut() {
    dut_options='' orders=''
    formats='mxfp8-e4m3 mxfp8-e5m2 mxfp6-e2m3 mxfp6-e3m2 mxfp4 mxint8'
    draw_keys flush nan
    # shellcheck disable=SC2086 # a list of words
    case $(($1 % 8)) in
    0 | 1)
        shape=encode
        draw_shape_key type e4m3 e5m2 e2m3 e3m2 e2m1 int8 e8m0 ue4m3 e4m3fnuz e5m2fnuz
        draw_rounding
        draw_keys unsigned-input
        ;;
    2 | 3 | 4)
        shape=quantize
        draw_shape_key format $formats
        draw_rounding
        draw_scale
        draw_keys zero-scale huge-scale nan-codes
        ;;
    5)
        shape=quantize
        draw_nvfp4
        draw_rounding
        draw_keys least-scale zero-scale nonfinite-scale nan-codes
        ;;
    *)
        shape=dequantize
        if [ $(($1 % 8)) = 6 ]; then draw_shape_key format $formats; else draw_nvfp4; fi
        draw_shape_key out f32 bf16 f16 f64
        draw_keys beyond-f32
        ;;
    esac
}

# assert_profile_status STATUS CASE_OPTIONS KEYS...: runs the profile against a DUT with these keys.
assert_profile_status() {
    expected_status=$1 case_options=$2
    shift 2
    status=0
    # shellcheck disable=SC2086 # a list of words
    mxref run "${shape%% *}" --profile profile --no-diagnosis $case_options -- mxref eval "$@" \
        >output 2>&1 || status=$?
    [ "$status" = "$expected_status" ] || fail "set $set_index: status $status, not $expected_status, for $shape, $*
$(cat profile)"
}

# is_undetermined KEY VALUE: the report says that this value fits too.
is_undetermined() {
    awk -v key="$1" -v value="$2" '$1 == "#" && $2 == key {
        for (i = 3; i <= NF; i++) {
            last = split($i, ends, /\.\./)
            if ((ends[1] "") <= (value "") && (value "") <= (ends[last] "")) found = 1
        }
    } END { exit !found }' profile
}

set_count=${SETS:-16} variant_count=0
for set_index in $(seq "$set_count"); do
    draw_dut "$set_index"
    # shellcheck disable=SC2086 # lists of words
    {
        assert_status 0 mxref identify $shape --save-profile profile -- mxref eval $dut_options
        assert_profile_status 0 "--seed $((set_index + 1)) --count 5000" $dut_options
    }
    # shellcheck disable=SC2013 # words, not lines
    for pair in $(grep -v '^#' profile); do
        # shellcheck disable=SC2046 # a list of words
        set -- $(list_values "${pair%=*}")
        [ $# -gt 0 ] || continue
        draw_value "$@"
        if [ "$drawn_value" != "${pair#*=}" ] && ! is_undetermined "${pair%=*}" "$drawn_value"; then
            case_options='--level smoke'
            # Two orders may differ on one input in millions. The probes target those.
            if [ "${pair%=*}" = order ]; then
                # shellcheck disable=SC2086 # a list of words
                mxref identify $shape --probes probes
                case_options='--cases probes'
            fi
            assert_profile_status 1 "$case_options" --profile profile "--${pair%=*}" "$drawn_value"
            variant_count=$((variant_count + 1))
        fi
    done
done
echo "$set_count DUTs identified, and $variant_count that differ in one key failed"
[ $variant_count -gt "$set_count" ]
