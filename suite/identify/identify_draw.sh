# shellcheck shell=sh
# Seeded random draws for the identify tests, from a linear congruential generator.
random_state=${MXREF_TEST_SEED:-2027}

# draw_below LIMIT: sets $drawn_number.
draw_below() {
    random_state=$(((random_state * 1103515245 + 12345) % 2147483648))
    drawn_number=$((random_state / 65536 % $1))
}

# draw_value VALUE...: sets $drawn_value.
draw_value() {
    draw_below $#
    shift "$drawn_number"
    drawn_value=$1
}

# draw_option KEY VALUE...: appends --KEY and one of the values to $dut_options.
draw_option() {
    key=$1
    shift
    draw_value "$@"
    dut_options="$dut_options --$key $drawn_value"
}
