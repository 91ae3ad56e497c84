# shellcheck shell=sh source=support/shell.sh
# verify does not pass mxref's own outputs when the answers are forgotten.
. "$SOURCE/suite/support/shell.sh"

# assert_needs_option ARGUMENTS...
assert_needs_option() {
    assert_status 2 mxref verify "$@" --json report
    assert_output_matches 'is from mxref gen.*--stored-outputs'
    assert_output_lacks PASS
    assert_status 2 mxref merge report
    assert_status 0 mxref verify "$@" --stored-outputs
}

for form in cases memh npy c; do
    mxref gen encode --type e2m1 --in f32 --overflow sat --as $form -o golden.$form
    assert_needs_option golden.$form
    # Neither a key that selects nor one that repeats the file's value is a change.
    assert_needs_option golden.$form --type e2m1 --round rne --flush no --acc exact
    assert_status 1 mxref verify golden.$form --round rtz
done
assert_needs_option "$SOURCE/vectors/quantize-mxfp4.cases"
assert_needs_option golden.cases:5
assert_needs_option golden.cases --shard 1/1
assert_status 2 mxref verify - <golden.cases
{ printf '\357\273\277' && sed 's/$/\r/' golden.cases; } >windows.cases
assert_needs_option windows.cases

printf '@ decode type=e2m1\n02 : 3f800000\n' >captures
assert_status 0 mxref verify captures
assert_status 0 mxref verify captures --stored-outputs
cat captures golden.cases >joined
assert_needs_option joined
assert_status 0 mxref verify joined:2

# A design's own vectors, checked by other rules.
mxref gen dot --format mxfp4 --length 32 --acc f32-chain --count 50 -o design.cases
assert_status 0 mxref verify design.cases --acc any

# A mismatch fails with or without the option, and a waiver does not make that a pass.
sed '4s/: ../: 0d/' golden.cases >edited.cases
assert_status 1 mxref verify edited.cases
assert_status 1 mxref verify edited.cases --stored-outputs --json report.json
assert_json report.json \
    '.sections[0].diagnosis.causes[0].case.repeat == "mxref verify edited.cases:4 --stored-outputs"'
echo 'case 4 encode : known' >waivers
assert_needs_option edited.cases --waive waivers

mxref eval golden.cases >answers
assert_status 0 mxref verify golden.cases answers
assert_status 2 mxref verify golden.cases answers --stored-outputs
assert_status 2 mxref verify golden.cases golden.cases
assert_status 2 mxref verify golden.memh golden.memh
assert_status 2 mxref verify golden.npy golden.npy
