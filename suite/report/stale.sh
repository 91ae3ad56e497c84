# shellcheck shell=sh source=support/shell.sh
# No earlier pass survives a usage error or a signal.
. "$SOURCE/suite/support/shell.sh"
reports='--json r.json --junit r.xml --html r.html'
mxref run decode --json pass.json --junit pass.xml --html pass.html -- mxref eval >output

restore_reports() {
    for extension in json xml html; do cp pass.$extension r.$extension; done
}

assert_no_verdict() {
    assert_json r.json '.verdict == "none"' '.complete == false'
    cat r.xml r.html >output
    assert_output_matches '<testsuites .* errors="1"' '<h1>NO VERDICT</h1>'
}

while read -r arguments; do
    restore_reports
    eval "assert_status 2 mxref $arguments"
    assert_no_verdict
done <<END
run --unknown $reports -- mxref eval
run $reports --unknown -- mxref eval
run --round sideways $reports -- mxref eval
run $reports --round sideways -- mxref eval
run --seed $reports -- mxref eval
run --format $reports -- mxref eval
run $reports --seed
run --shard 3/2 $reports -- mxref eval
run --profile missing $reports -- mxref eval
run --json other.json $reports -- mxref eval
run --js=r.json --jun r.xml --ht r.html
run quantise $reports -- mxref eval
run decode extra $reports -- mxref eval
run decode --acc hopper $reports -- mxref eval
run --cases missing --seed 2 $reports -- mxref eval
rum $reports -- mxref eval
$reports run -- mxref eval
verify $reports
verify missing:0 $reports
merge $reports
tensor check $reports
tensor check gemm a.npy $reports
tensor check quantize a.npy b.npy --acc hopper $reports
END
assert_json r.json '.kind == "tensor-check"'
assert_output_matches "has no key 'acc'"

restore_reports
assert_status 2 mxref tensor error --json r.json
assert_json r.json '.verdict == "none"'

# One report that is refused does not preserve the others.
echo notes >notes
restore_reports
assert_status 2 mxref run decode --json notes --html r.html -- mxref eval
grep -q 'NO VERDICT' r.html || fail "the earlier pass remains beside a refused report"

restore_reports
assert_status 0 mxref run --json r.json --help
cmp r.json pass.json || fail "--help changed a report"

# Each command blocks on a pipe, which the shell can open only once mxref has.
mkfifo pipe
for signal in KILL TERM; do
    for command in 'verify pipe' 'run --profile pipe' 'merge pipe' 'tensor check gemm pipe pipe pipe'; do
        restore_reports
        # shellcheck disable=SC2086 # lists of arguments
        mxref $command $reports &
        exec 3>pipe
        kill -s $signal $!
        wait $! && fail "$command ignored SIG$signal"
        exec 3>&-
        assert_no_verdict
    done
done

mkdir sweep
for extension in json xml html; do cp pass.$extension sweep/all.$extension; done
assert_status 2 "$SOURCE/tools/sweep/mxref-sweep" parallel sweep many run -- mxref eval
[ -z "$(ls sweep)" ] || fail "mxref-sweep left an earlier pass"
cp notes sweep/all.json
cp pass.json sweep/shard-1.json
assert_status 2 "$SOURCE/tools/sweep/mxref-sweep" parallel sweep 1 run -- false
assert_output_matches 'shard-1.json is not from this sweep'
cmp notes sweep/all.json || fail "mxref-sweep removed a file that is no report"
