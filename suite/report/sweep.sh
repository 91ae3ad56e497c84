# shellcheck shell=sh source=support/shell.sh
# sweep.sh SCHEDULER OPTIONS...: 8 shards, one of them killed and rerun, give what one run gives.
. "$SOURCE/suite/support/shell.sh"
scheduler=$1
shift
set -- run encode --type e4m3 --in f32 --overflow sat "$@" --plugin "$BUILD/example-plugin.so"
sweep=$SOURCE/tools/sweep/mxref-sweep
output_directory="$scratch/a sweep's {} directory"

# This shard alone is killed, once it is under way.
(
    until pkill -KILL -f -- "--shard 3/8 --json $scratch/"; do sleep 0.02; done
) &
killer_pid=$!
trap 'kill $killer_pid 2>/dev/null || true; rm -rf "$scratch"' EXIT
assert_status 2 "$sweep" "$scheduler" "$output_directory" 8 "$@"
assert_output_matches '8 of 8 shards to run' 'shard 3/8 is missing'

touch rerun
assert_status 0 "$sweep" "$scheduler" "$output_directory" 8 "$@"
assert_output_matches '1 of 8 shards to run'
[ "$(find "$output_directory" -name 'shard-*.json' -newer rerun)" = "$output_directory/shard-3.json" ] || fail "more than one shard was rerun"
grep -v '^mxref-sweep\|^Submitted' output >merged
assert_status 0 mxref "$@"
cmp output merged || fail "the shards do not give the report of one run"
tail -n 1 merged

assert_status 2 "$sweep" "$scheduler" "$output_directory" 8 "$@" --seed 2
assert_output_matches 'holds another sweep'

# Finished shards are not reused after an input file has changed.
mxref gen decode --type e2m1 -o cases
mxref eval cases >answers
assert_status 0 "$sweep" "$scheduler" offline 2 verify cases answers
sed -i '$s/.*/00000000/' answers
assert_status 2 "$sweep" "$scheduler" offline 2 verify cases answers
assert_output_matches 'an input has changed'
[ ! -e offline/all.json ] || fail "the earlier pass remains"
