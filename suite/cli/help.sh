# shellcheck shell=sh source=support/shell.sh
# The help, the man page, the completion, and the shared library's exports.
. "$SOURCE/suite/support/shell.sh"

cp "$BUILD/mxref.1" output
assert_output_matches '^\.SS mxref verify$' '^  \\-\\-timeout SECONDS' '^window\\-floor: dot$' '^\.SH EXIT STATUS$'

# print_commands GROUP...: every command under the group, one per line.
print_commands() {
    if mxref "$@" --help | head -n 1 | grep -q '^Usage:'; then
        echo "$*"
    else
        mxref "$@" --help | sed -n 's/^  \([a-z]*\) .*/\1/p' | while read -r name; do
            print_commands "$@" "$name"
        done
    fi
}

# Each key with its first value. `absent` stands for every file, so no command gets to its work.
mxref help keys | awk '/^[a-z].*:/ { key = $1; getline; getline; sub(/:/, "", key)
    sub(/\.\..*/, "", $1); print "--" key, $1 }' >key_values
print_commands >commands
[ "$(wc -l <commands)" -ge 18 ] || fail "fewer than 18 commands were found"

# run_with_option COMMAND OPTION [VALUE]: with the positionals that COMMAND requires.
run_with_option() {
    case $1 in
    'tensor list' | 'tensor error') required=absent ;;
    'tensor quantize' | 'tensor dequantize') required='absent -o absent/out' ;;
    'tensor gemm') required='absent absent -o absent/out' ;;
    'tensor check quantize') required='absent absent' ;;
    'tensor check gemm') required='absent absent absent' ;;
    'tensor gen'*) required='-o absent/out' ;;
    gen) required='--as absent' ;;
    run | identify) required= ;;
    *) required=absent ;;
    esac
    # shellcheck disable=SC2086 # lists of arguments
    mxref $1 "$2" ${3:-} $required >output 2>&1 </dev/null || true
    assert_output_lacks '^mxref: (usage:|unexpected|.* needs a value)'
}

# A command accepts every option and key that its help lists, and no other key. The exception
# is --nan-flag no, which has no effect on a tensor.
while read -r command; do
    # shellcheck disable=SC2086 # a list of arguments
    mxref $command --help >help
    sed -En '/^The main keys/q; s/^  (--[a-z0-9-]+)( [A-Z][^ ]*)?.*/\1\2/p' help >options
    sed -En '/^The other keys/,$ p; /^The main keys/,/^$/ s/^  (--[a-z-]+).*/\1/p' help |
        grep -Eo -- '--[a-z0-9-]+' >listed_keys || true
    [ -z "$(cut -d' ' -f1 options listed_keys | sort | uniq -d)" ] || fail "$command lists a name twice"
    while read -r option value; do
        run_with_option "$command" "$option" "${value:+absent/value}"
        assert_output_lacks 'has no (option or )?key'
    done <options
    while read -r key value; do
        ! cut -d' ' -f1 options | grep -qx -- "$key" || continue
        run_with_option "$command" "$key" "$value"
        if grep -qx -- "$key" listed_keys; then
            assert_output_lacks "has no (option or )?key|${key#--} cannot be"
        elif [ "$key" != --nan-flag ]; then
            assert_output_matches "has no (option or )?key '(--)?${key#--}'"
        fi
    done <key_values
done <commands
assert_status 0 mxref tensor check gemm --help
assert_output_matches '^  --out +f32 bf16 f16 f64$'
assert_output_lacks '--nan-flag'

# assert_completions EXPECTED ARGUMENT...: the last argument has exactly these completions.
assert_completions() {
    expected=$1
    shift
    # shellcheck disable=SC2016 # bash expands these
    assert_status 0 bash -c '. "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _mxref mxref "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}"' \
        "$BUILD/completion/mxref" mxref "$@"
    [ "$(cat output)" = "$expected" ] || fail "'$*' does not complete to '$expected'"
}
assert_completions verify ver
assert_completions 'decode dequantize' run de
assert_completions '--plugin' run dot --plu
assert_completions '--window --window-floor' gen dot --wind
assert_completions 'mxfp6-e2m3 mxfp6-e3m2' run --format mxfp6
assert_completions 'bf16 f16 f32 f64' run --out ''
assert_completions '--scales' tensor list --sca
assert_completions '--step --steps' tensor gemm --ste
assert_completions '' run -- cat --plu

nm -D --defined-only "$BUILD/src/.libs/libmxref.so" | awk '$2 == "T" { print $3 }' | sort >exported
grep -o '\<mxref_[a-z0-9_]*(' "$SOURCE/src/include/mxref.h" | tr -d '(' | sort -u >declared
assert_status 0 diff declared exported
