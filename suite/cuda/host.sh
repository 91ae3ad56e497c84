# shellcheck shell=sh source=support/shell.sh
# The toolkit's conversions conform on the CPU, and the other plug-ins never pass without a GPU.
. "$SOURCE/suite/support/shell.sh"
. "$SOURCE/suite/cuda/conversions.sh"

assert_passes() {
    assert_status 0 mxref run "$@" --plugin "$BUILD/cuda-host.so" --json report.json
    assert_json report.json '.counts.checked >= 100'
}
for_each_conversion assert_passes smoke

# It is the toolkit that answers: its NaN is not the model's.
assert_status 1 mxref run decode --type e4m3 --nan quiet --plugin "$BUILD/cuda-host.so" --json report.json
assert_json report.json 'any(.sections[].diagnosis.causes[]; .case.got == "7fffffff")'
assert_status 2 mxref run encode --type e4m3 --round rtz --plugin "$BUILD/cuda-host.so"
assert_output_matches 'every case was skipped'

while read -r plugin keys; do
    # shellcheck disable=SC2086 # a list of arguments
    assert_status 2 env CUDA_VISIBLE_DEVICES=-1 mxref run $keys --plugin "$BUILD/cuda-$plugin.so" </dev/null
    assert_output_matches 'needs an NVIDIA GPU'
done <<END
device encode
mma dot --a e4m3
mma dot --a mxfp6-e2m3 --b mxfp4
wgmma dot --a e5m2
mxf4 dot --format nvfp4
END
