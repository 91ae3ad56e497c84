# shellcheck shell=sh source=support/shell.sh
# Shell functions for the tests of `mxref tensor`.
. "$SOURCE/suite/support/shell.sh"
export LC_ALL=C

# assert_tensor_status STATUS ARGUMENTS...
assert_tensor_status() {
    tensor_status=$1
    shift
    assert_status "$tensor_status" mxref tensor "$@"
}

# write_bytes HEX...
write_bytes() {
    for byte; do
        # shellcheck disable=SC2059 # the format is the byte
        printf "\\$(printf %o "0x$byte")"
    done
}

# patch_bytes FILE OFFSET HEX...
patch_bytes() {
    patched_file=$1 offset=$2
    shift 2
    write_bytes "$@" | dd of="$patched_file" bs=1 seek="$offset" conv=notrunc status=none
}

# write_safetensors HEADER SIZE: a file with that many zero bytes of data.
write_safetensors() {
    write_bytes "$(printf %x $((${#1} % 256)))" "$(printf %x $((${#1} / 256)))" 0 0 0 0 0 0
    printf %s "$1"
    head -c "$2" /dev/zero
}

# assert_same_values FILE FILE: both dequantize to the same values.
assert_same_values() {
    assert_tensor_status 0 dequantize "$1" -o first.npy
    assert_tensor_status 0 dequantize "$2" -o second.npy
    assert_status 0 cmp first.npy second.npy
}

# write_random_e4m3 FILE SEED ROWS LENGTH [SIGNS [FIRST END]]: a raw dump of codes from 1/8 to 3.75.
# SIGNS is 1 for both signs and 0 for positive values. Columns FIRST to END - 1 are -0.
write_random_e4m3() {
    awk -v state="$2" -v count="$(($3 * $4))" -v row_length="$4" -v signs="${5:-1}" \
        -v first="${6:-0}" -v end="${7:-0}" 'BEGIN {
        for (i = 0; i < count; i++) {
            state = state * 48271 % 2147483647
            code = 32 + int(state / 64) % 40 + 128 * signs * (int(state / 65536) % 2)
            column = i % row_length
            printf "%c", (column >= first && column < end ? 128 : code)
        } }' >"$1"
}

# assert_cause PATTERN [JQ_EXPRESSION]: a cause in report.json has a statement that matches PATTERN,
# and the expression is true of that cause.
assert_cause() {
    jq -e --arg pattern "$1" "any(.causes[]; (.statement | test(\$pattern)) and (${2:-true}))" \
        report.json >/dev/null || fail "report.json has no cause that matches: $*"
}
