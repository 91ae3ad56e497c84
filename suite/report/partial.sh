# shellcheck shell=sh source=support/shell.sh
# A pass with skipped sections says "partial" in every report format, and no other verdict does.
. "$SOURCE/suite/support/shell.sh"
set -- --json r.json --junit r.xml --html r.html

assert_partial() {
    assert_output_matches '^PASS: [0-9]+ checked \(0 wrong.*; 3 sections, 2 skipped; a partial pass$'
    assert_json r.json '.verdict == "pass"' '.status == 0' '.partial == true'
    cat r.xml r.html >output
    assert_output_matches '^<property name="partial" value="true"/>' '<h1>PASS \(partial\)</h1>'
}

assert_not_partial() {
    cat r.json r.xml >>output
    sed '/^<style>/,/^<\/style>/d' r.html >>output
    assert_output_lacks partial
}

assert_status 0 mxref run encode --type e2m1 "$@" -- mxref eval --in f32
assert_partial
# The attributes that Jenkins' xUnit schema allows on each element.
assert_output_matches '^<testsuites name="mxref" tests="3" failures="0" errors="0">$' \
    '^<testsuite name="mxref" tests="3" failures="0" errors="0" skipped="2">$'
for shard in 1 2; do
    assert_status 0 mxref run encode --type e2m1 --shard $shard/2 --json $shard.json -- mxref eval --in f32
done
assert_status 0 mxref merge 1.json 2.json "$@"
assert_partial

assert_status 0 mxref run encode --type e2m1 "$@" -- mxref eval
assert_not_partial
assert_status 1 mxref run encode --type e2m1 "$@" -- mxref eval --in f32 --round rtz
assert_not_partial
