# shellcheck shell=sh source=support/shell.sh
# Cases and answers that are compressed, CSV or a Questa transcript give status 2 and name the cause.
. "$SOURCE/suite/support/shell.sh"

# assert_rejected PATTERN ARGUMENTS...
assert_rejected() {
    expected_message=$1
    shift
    assert_status 2 mxref "$@"
    assert_output_matches "$expected_message"
}

# assert_conversion_rejected COMMAND PATTERN: for cases, for saved answers and for a filter's output.
assert_conversion_rejected() {
    sh -c "$1" <cases >converted.cases
    assert_rejected "^mxref: converted.cases:[0-9]+: .*$2" verify converted.cases answers
    assert_rejected "$2" eval converted.cases
    assert_rejected "$2" run --cases converted.cases -- mxref eval
    sh -c "$1" <answers >converted.txt
    assert_rejected "^mxref: converted.txt:1: .*$2" verify cases converted.txt
    assert_rejected "^mxref: standard input:1: .*$2" verify cases - <converted.txt
    assert_rejected "output:1: .*$2" run --cases cases -- sh -c "mxref eval | $1"
}

mxref gen quantize --format mxfp4 --block 2 --in f32 --count 20 -o cases
mxref eval cases >answers

assert_conversion_rejected "tr ' ' ," 'has commas, as in CSV; write the fields'
assert_conversion_rejected "tr ' ' ';'" 'has semicolons, as in CSV; write the fields'
assert_conversion_rejected "sed 's/.*/\"&\"/'" 'has quotes, as in CSV'
assert_conversion_rejected "sed 's/^/# /'" "Questa's transcript prefix, remove it with sed"
assert_conversion_rejected gzip 'compressed with gzip; decompress it with gzip -d'
for compressor in bzip2 xz zstd lz4; do
    ! command -v $compressor >/dev/null ||
        assert_conversion_rejected "$compressor -c" "decompress it with $compressor -d"
done

# The start of what numpy.savez writes.
printf 'PK\3\4\55\0\0\0\0\0\0\0\41\0' >answers.npz
assert_rejected 'answers.npz:1: .* zip archive, such as .npz.* numpy.save' verify cases answers.npz
assert_rejected 'zip archive' verify answers.npz

{ echo scale,e0,e1 && tr ' ' , <answers; } >answers.csv
assert_rejected "answers.csv:1: 'scale,e0,e1' has commas.* no header row" verify cases answers.csv

mxref gen decode --type e2m1 --as npy -o cases.npy
assert_rejected 'is a .npy array.* not from a pipe' verify - <cases.npy
mxref gen decode --type e2m1 --as memh | sed 's/^/# /' >prefixed.memh
assert_rejected "Questa's transcript prefix" verify prefixed.memh

# The commands that the messages suggest give a file that passes.
tr ' ' ';' <answers | tr ',;"' ' ' >repaired
assert_status 0 mxref verify cases repaired
sed 's/^/# /' answers | sed 's/^# //' >repaired
assert_status 0 mxref verify cases repaired
