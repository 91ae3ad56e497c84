# shellcheck shell=sh source=support/shell.sh
# identify recovers random accumulators: each profile must pass its DUT on fresh cases.
# `make check-identify` runs 200 of them and prints the times.
. "$SOURCE/suite/support/shell.sh"
# shellcheck source=identify/identify_draw.sh
. "$SOURCE/suite/identify/identify_draw.sh"

draw_dut() {
    draw_value e4m3 e5m2 e4m3fnuz mxfp8-e4m3 mxfp8-e5m2 mxfp6-e2m3 mxfp6-e3m2 mxfp4 mxfp4 nvfp4
    shape="--a $drawn_value"
    draw_value yes yes yes no
    shape="$shape --addend $drawn_value"
    draw_value f32 f32 f32 f32 f16 bf16
    shape="$shape --out $drawn_value"
    out=$drawn_value dut_options="--acc custom"
    draw_option step 1 2 4 8 8 16 16 32 32 64
    step=$drawn_value
    draw_value 1 1 1 2 4 16
    group=$((drawn_value <= step ? drawn_value : 1))
    draw_below 30
    window=$((drawn_number + 10))
    draw_option join first first first last last tree cdna3
    join=$drawn_value
    draw_below 8
    [ "$drawn_number" != 0 ] || [ "$join" = cdna3 ] || window=exact
    dut_options="$dut_options --group $group --window $window"
    draw_option cut rtz rtz rtz rdn rup rne rna rto
    draw_option sum-round rtz rtz rne rne rdn rup rna rto
    draw_option add-round rne rne rtz rto
    draw_option sum-overflow ieee inf inf sat
    draw_option window-floor none none -126 -133 -139
    draw_option flush no no no in out both
    draw_option widen no no no yes
    draw_option zeros-align no no no no no yes
    draw_option nan quiet ones
    draw_option zero-sign keep positive
    draw_below 14
    [ "$out" != f32 ] || draw_option keep all all $((drawn_number + 10))
    [ "$join" = tree ] && return
    draw_option steps 1 1 1 2 2 4
    draw_value 1 2 4 8 64 64
    if [ "$drawn_value" -lt "$step" ] && [ "$drawn_value" -ge "$group" ]; then
        dut_options="$dut_options --interleave $drawn_value"
    fi
}

# The DUT must not read its keys from the profile that is being tested against it.
cat >shape_only.awk <<'END'
/^@/ { for (i = 3; i <= NF; i++) if ($i !~ /^(a|b|block|length|addend|out)=/) $i = "" }
{ print }
END

max_seconds=0 failure_count=0
for set_index in $(seq "${SETS:-6}"); do
    draw_dut
    rm -f profile
    # shellcheck disable=SC2086 # lists of words
    {
        mxref identify dot $shape --probes probes
        mxref eval probes $dut_options >answers
        env time -f '%U %S' -o seconds mxref identify dot --probes probes --answers answers \
            --save-profile profile >identify_output 2>&1 &&
            mxref run dot --profile profile --tensor-scale no --seed $((set_index + 1)) --count 10000 -- \
                sh -c "awk -f shape_only.awk | mxref eval $dut_options" >output 2>&1
    } || {
        failure_count=$((failure_count + 1))
        echo "set $set_index: $shape $dut_options"
        cat identify_output
        grep -A14 -m1 ^FAIL output | cut -c1-160 | grep -v "inputs\|repeat" || true
    }
    max_seconds=$(awk -v max="$max_seconds" 'END { print ($1 + $2 > max ? $1 + $2 : max) }' seconds)
done
echo "$failure_count of ${SETS:-6} not identified; the slowest took $max_seconds s of CPU time"
[ $failure_count = 0 ]
