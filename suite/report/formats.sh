# shellcheck shell=sh source=support/shell.sh
# Each report format has the verdict and the command that repeats the run, and escapes user text.
. "$SOURCE/suite/support/shell.sh"
reports='--json r.json --junit r.xml --html r.html'

assert_file_contains() {
    file=$1
    shift
    for text; do grep -Fq -- "$text" "$file" || fail "$file lacks: $text"; done
}

# shellcheck disable=SC2086 # a list of arguments
assert_status 1 mxref run quantize --format mxfp4 --in f32 --seed 18446744073709551615 $reports -- mxref eval --round rna
assert_json r.json '.verdict == "fail"' '.run.seed == "18446744073709551615"' \
    'any(.sections[].diagnosis.causes[]; .fault == "ties-away")' '.run.keys == "format=mxfp4 in=f32"'
assert_file_contains r.xml 'tests="1" failures="1" errors="0"' 'ties-away' 'name="seed" value="18446744073709551615"'
assert_file_contains r.html '<h1>FAIL</h1>' 'ties-away' 'Rounding staircase' 'Failures by lane' '<h2>Coverage</h2>'
jq -r .command r.json >repeat.sh
cat r.json r.xml r.html >before
assert_status 1 sh repeat.sh
cat r.json r.xml r.html | cmp - before || fail "the report's command gives another report"

# A run with no verdict replaces the reports of the one before.
for command in 'run encode -- false' 'verify missing' 'run encode --waive missing -- cat'; do
    # shellcheck disable=SC2086
    assert_status 0 mxref run decode $reports -- mxref eval
    # shellcheck disable=SC2086
    assert_status 2 mxref ${command%% *} $reports ${command#* }
    assert_json r.json '.verdict == "none"' '.complete == false'
    assert_file_contains r.xml 'errors="1"'
    assert_file_contains r.html '<h1>NO VERDICT</h1>'
done

untrusted=$(printf '<script>"&]]>\033[2J\377\302\233')
printf '@ encode\n3f800000 : 00 # %s\n3f800000 : 38\n' "$untrusted" >"$untrusted"
printf 'family other : %s\n' "$untrusted" >waivers
for command in "verify" "run --cases"; do
    [ "$command" = verify ] || set -- -- sh -c "sed '/^@/d; s/.*/00/' # $untrusted"
    # shellcheck disable=SC2086
    assert_status 1 mxref $command "$untrusted" --waive waivers $reports "$@"
    ! grep -q '<script\|]]>' r.xml r.html || fail "a name has become markup"
    [ "$(cat output r.json r.xml r.html | tr -d '\n -~' | wc -c)" = 0 ] || fail "a report has a raw byte"
done

mxref tensor gen gemm --format mxfp4 --shape 8,8,64 -o work >/dev/null
mxref tensor gemm work/a.safetensors work/b.safetensors --alpha 2 -o twice.npy
# shellcheck disable=SC2086
assert_status 1 mxref tensor check gemm work/a.safetensors work/b.safetensors twice.npy $reports
assert_json r.json '.kind == "tensor-check"' '.verdict == "fail"' '.counts.checked == 64'
assert_file_contains r.xml 'tests="1" failures="1"'
assert_file_contains r.html '<h1>FAIL</h1>' 'Error map'
assert_status 2 mxref tensor error twice.npy:shape=8,8 --json twice.npy
assert_status 0 mxref tensor error twice.npy --json r.json --html r.html
assert_json r.json '.kind == "tensor-error"' 'any(.. | objects; .values == 64)'

mxref run decode --json - -- mxref eval >r.json 2>output
assert_output_matches '^PASS'
[ "$(head -c 1 r.json)$(tail -n 1 r.json)" = '{}' ] || fail "standard output has more than the report"

# run_on_terminal COMMAND: writes what it prints on a pseudo-terminal to `output`.
run_on_terminal() {
    script -qec "$1" /dev/null >output </dev/null || true
}
escape=$(printf '\033')
unset NO_COLOR
export TERM=xterm
run_on_terminal 'mxref run decode -- mxref eval'
assert_output_matches "$escape\[1;32mPASS"
run_on_terminal 'NO_COLOR=1 mxref run decode -- mxref eval'
assert_output_lacks "$escape\[[0-9;]*m"
slow_arguments="run decode -- sh -c 'sleep 0.3; mxref eval'"
run_on_terminal "mxref $slow_arguments"
assert_output_matches '\[#* *\] +[0-9]+%'
assert_status 0 sh -c "mxref $slow_arguments"
assert_output_lacks "$escape|%"
