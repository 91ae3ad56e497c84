# shellcheck shell=sh source=support/shell.sh
# An implementation may crash, hang or flood: there is no verdict, and no process is left.
. "$SOURCE/suite/support/shell.sh"

# Each process that must not survive runs this file, whose path is unique to this test.
cp "$(command -v sleep)" sleeper
sleep_command="$scratch/sleeper 300"
assert_no_process_left() {
    ! pgrep -f "^$scratch/sleeper" >/dev/null || fail "a process is left after: $*"
}

# assert_filter_result STATUS SCRIPT [PATTERN]
assert_filter_result() {
    assert_status "$1" mxref run encode --type e4m3 --timeout "${timeout:-60}" -- sh -c "$2"
    assert_output_matches "${3:-.}"
    assert_no_process_left "$2"
}

assert_filter_result 2 'kill -SEGV $$' 'crashed: signal 11'
assert_filter_result 2 'mxref eval; exit 3' 'exited with status 3'
assert_filter_result 2 'mxref eval | head -c 1000; kill -ABRT $$' 'crashed: signal 6'
assert_filter_result 2 'echo "no licence" >&2; exit 1' 'no licence'
assert_filter_result 2 "$sleep_command & exit 1" 'exited with status 1'
assert_filter_result 2 'yes 00' 'too many answers'
assert_filter_result 2 'yes "# busy"' 'floods its output'
assert_filter_result 2 'yes ""' 'floods its output'
assert_filter_result 2 'yes | tr -d "\n"' 'longer than the limit'
assert_filter_result 2 'cat /dev/zero' 'longer than the limit'
assert_filter_result 0 "$sleep_command & setsid $sleep_command & mxref eval"
assert_filter_result 0 'tac | tac | mxref eval'
assert_filter_result 0 'mxref eval /dev/stdin'

timeout=0.5
assert_filter_result 2 "$sleep_command" 'timed out'
assert_filter_result 2 "trap '' TERM; setsid $sleep_command & mxref eval >/dev/null; $sleep_command" 'timed out'
assert_filter_result 2 "mxref eval; exec >&-; $sleep_command" 'timed out'
assert_filter_result 2 'yes >&2' 'timed out'
[ "$(wc -c <output)" -lt 400000 ] || fail "a flood of standard error got through"

assert_status 2 mxref run -- ./no-such-program
assert_output_matches 'cannot run ./no-such-program: No such file'

# However mxref itself ends, the implementation is killed.
for signal in TERM KILL; do
    mxref run -- sh -c "setsid $sleep_command & touch started; $sleep_command" &
    until [ -f started ]; do sleep 0.05; done
    rm started
    kill -$signal $!
    wait $! || true
    for _ in $(seq 200); do
        pgrep -f "^$scratch/sleeper" >/dev/null || break
        sleep 0.05
    done
    assert_no_process_left "SIG$signal"
done

# A filter gets the sections and the inputs, nothing else, and in one process.
assert_status 0 mxref run -- sh -c 'echo >>starts; tee received | mxref eval'
[ "$(wc -l <starts)" = 1 ] || fail "the implementation was started more than once"
mxref gen --inputs-only | cmp - received
! grep -q '[:#]' received || fail "the implementation saw a comment or an answer"

# assert_plugin_result STATUS FAULT [PATTERN [TIMEOUT]]
assert_plugin_result() {
    assert_status "$1" env FAULT="$2" mxref run decode --type e2m1 --timeout "${4:-60}" \
        --json report.json --plugin "$BUILD/suite/cli/.libs/faulty_plugin.so"
    assert_output_matches "${3:-.}"
}
assert_plugin_result 0 none
assert_json report.json '.counts.checked == 16'
assert_plugin_result 0 prints 'a plug-in may print'
assert_plugin_result 1 writes-nothing
assert_json report.json '.counts.checked == 16' '.counts.failed == 16'
assert_plugin_result 1 overwrites-inputs
assert_plugin_result 2 crashes 'crashed: signal 6'
assert_plugin_result 2 exits 'exited before it had answered'
assert_plugin_result 2 hangs 'timed out' 0.5
assert_plugin_result 2 overruns 'wrote past the end'
assert_plugin_result 2 returns-error 'answer\(\) returned status'
assert_plugin_result 2 skips-one 'answered in part'
assert_plugin_result 2 unsupported 'every case was skipped'
assert_status 2 env FAULT=none mxref run encode --type e2m1 --plugin "$BUILD/suite/cli/.libs/faulty_plugin.so"
assert_output_matches 'too wide'
assert_status 2 mxref run --plugin missing.so
assert_output_matches 'cannot load the plug-in: ./missing.so'
assert_status 2 mxref run --plugin "$BUILD/src/.libs/libmxref.so"
assert_output_matches 'does not define mxref_plugin'
