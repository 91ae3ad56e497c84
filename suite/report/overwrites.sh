# shellcheck shell=sh source=support/shell.sh
# No output replaces an input, the implementation, a shard's report or another output.
. "$SOURCE/suite/support/shell.sh"

mkdir files files/bin files/vectors files/model
cd files
PATH=$PWD/bin:$PATH
mxref gen encode --type e2m1 --in f32 -o cases
mxref eval cases >answers
ln answers hard-link
ln -s answers symbolic-link
echo round=rne >profile
cp profile vectors/encode-e2m1.cases
: >waivers
echo notes >notes
printf '#!/bin/sh\nexec mxref eval\n' | tee filter 'a script' >bin/on-path
chmod +x filter bin/on-path
cp "$BUILD/example-plugin.so" plugin.so
mxref identify encode --type e2m1 --in f32 --probes probes
mxref eval probes >probe-answers
for shard in 1 2; do
    mxref run decode --shard $shard/2 --json shard-$shard.json --junit shard-$shard.xml \
        --html shard-$shard.html -- mxref eval >/dev/null
done
mxref run decode --shard 1/1 --json only.json -- mxref eval >/dev/null
mxref run decode --json whole.json -- mxref eval >/dev/null
cat whole.json notes >report-and-notes
echo '{"comment": "mxref-report"}' >other.json
printf '<?xml version="1.0"?>\n<testsuites name="pytest">\n</testsuites>\n' >other.xml
printf '<!DOCTYPE html>\n<title>notes</title></html>\n' >other.html
mxref tensor gen quantize --format mxfp4 --shape 2,32 -o work >/dev/null
cp work/source.safetensors model/part.safetensors
echo '{"weight_map": {"x": "part.safetensors"}}' >model/model.safetensors.index.json
cp profile work/a.safetensors
cd ..

list_files() {
    find files -type f -exec cksum {} + | sort
}
list_files >before

identify='identify encode --type e2m1 --in f32'
while IFS='|' read -r message arguments; do
    assert_status 2 sh -c "cd files && mxref $arguments" </dev/null
    assert_output_matches "$message"
    list_files | cmp -s - before || fail "a file has changed: $arguments"
done <<END
is an input|verify cases answers --json hard-link
is an input|verify cases answers --junit symbolic-link
is an input|verify cases - --html answers <answers
is an input|verify cases answers --json - >>answers
is an input|verify cases:5 answers --json ./cases
is an input|verify cases --log answers --json answers
is an input|verify cases answers --waive waivers --json waivers
is an input|run --cases cases:5 --json cases -- mxref eval
is an input|gen --profile profile -o profile
is an input|gen --profile - -o profile <profile
is an input|gen --profile profile >>profile
is an input|gen encode --profile vectors/encode-e2m1.cases -o vectors
is an input|$identify --profile profile --probes profile
is an input|$identify --profile profile --save-profile profile -- mxref eval
is an input|$identify --probes probes --answers probe-answers --save-profile probes
is an input|$identify --probes probes --answers probe-answers --save-profile probe-answers
is an input|$identify --cases cases --save-profile cases
is an input|merge whole.json --json whole.json
is an input|merge shard-1.json shard-2.json --html shard-2.json
is an input|tensor quantize model --format mxfp4 -o model/part.safetensors
is an input|tensor quantize - --format mxfp4 -o model/part.safetensors <model/part.safetensors
is an input|tensor quantize model --format mxfp4 --profile profile -o profile
is an input|tensor dequantize work/expected.safetensors --profile profile -o profile
is an input|tensor gemm model model --profile profile -o profile
is an input|tensor gen gemm --format mxfp4 --shape 1,1,32 --profile work/a.safetensors -o work
implementation|run decode --json filter -- ./filter
implementation|run decode --json plugin.so --plugin plugin.so
implementation|$identify --save-profile plugin.so --plugin plugin.so
implementation|$identify --save-profile filter -- ./filter
implementation|$identify --save-profile bin/on-path -- on-path
implementation|$identify --save-profile bin/on-path -- env on-path
implementation|$identify --save-profile 'a script' -- sh 'a script'
implementation|$identify --save-profile 'a script' -- sh -c 'cat|sh "a script"'
implementation|$identify --save-profile profile -- mxref eval --profile=profile
shard's report|merge --json shard-*.json
shard's report|merge --html shard-*.json
shard's report|merge --junit shard-*.xml
shard's report|merge --html shard-*.html
needs the JSON reports|merge --junit new.xml
shard's report|merge --json only.json
no option|merge --unknown --json shard-*.json
unknown command|marge --json shard-*.json
not an mxref report|verify cases --json answers
not an mxref report|run decode --json other.json -- mxref eval
not an mxref report|run decode --junit other.xml -- mxref eval
not an mxref report|run decode --html other.html -- mxref eval
not an mxref report|run decode --json report-and-notes -- mxref eval
not an mxref report|tensor error model --json model/part.safetensors
not an mxref report|tensor check quantize model work/expected.safetensors --json notes
cannot both go|run decode --json new --html ../files/new -- mxref eval
cannot both go|run decode --json - --html /dev/stdout -- mxref eval
also standard output|run decode --json waivers -- mxref eval >>waivers
also standard output|$identify --save-profile notes -- mxref eval >>notes
END

mkdir linked
ln -s decode-e4m3.cases linked/decode-e5m2.cases
assert_status 2 mxref gen decode -o linked
assert_output_matches 'already an output'
grep -q 'type=e4m3' linked/decode-e4m3.cases || fail "one output replaced another"

# What may be replaced: an empty file, and a report of any format, kind or release.
: >empty
cp "$SOURCE/suite/report/version-1.json" released
tr -d ' \n' <released >compact
for file in empty released compact files/shard-1.json files/shard-1.xml files/shard-1.html; do
    assert_status 0 mxref run decode --junit $file -- mxref eval
    assert_status 0 mxref tensor error files/model --json $file
    assert_status 0 mxref merge files/whole.json --html $file
done
# An operation or a built-in profile is not a file.
for _ in 1 2; do
    assert_status 0 mxref gen decode -o decode
    assert_status 0 mxref gen encode --profile cuda --count 1 -o cuda
done
