# shellcheck shell=sh source=support/shell.sh
# gen: the same bytes however they are made, files replaced only when complete, flat memory.
. "$SOURCE/suite/support/shell.sh"

print_cases() {
    mxref gen "$@" | grep -v '^[#@]'
}

mxref gen --count 3000 --threads 1 -o one
mxref gen --count 3000 --threads 3 --engine model | cmp - one
mxref gen --count 3000 --seed 2 | cmp -s - one && fail "the seed changes nothing"
assert_status 0 mxref verify one --stored-outputs
! grep -v '^[#@]' one | grep -Evq ' # [a-z-]+( free)?$' || fail "a case lacks its family"

# A case depends on its index alone, and a higher level only adds.
section="quantize --format mxfp4 --in bf16"
# shellcheck disable=SC2086 # a list of words
{
    print_cases $section --level exhaustive >all
    print_cases $section --count 50 >some
    head -n 50 all | cmp - some
    print_cases $section --level=full >full
    head -n "$(wc -l <full)" all | cmp - full
    [ "$(print_cases $section --index 4321)" = "$(sed -n 4322p all)" ] || fail "--index gives another case"
    print_cases $section --no-free >required
    print_cases $section | grep -v ' free$' | cmp - required
    mxref gen $section --no-free | assert_status 0 mxref verify - --stored-outputs
}
[ "$(print_cases encode --type e2m1 --in f16 --level exhaustive | cut -d' ' -f1 | sort -u | wc -l)" = 65536 ] ||
    fail "the exhaustive level lacks an input"
mxref gen encode --type e2m1 --in f32 --every-f32 | grep -m1 -Eq 'cases=429[0-9]{7}$' ||
    fail "--every-f32 lacks inputs"

# Keys narrow the selection; no optional section is included by default.
[ "$(mxref gen quantize --format mxfp4 --in f32 | grep -c '^@')" = 1 ] || fail "more than one section"
! grep '^@' one | grep -Eq 'nvfp4|fnuz|f64|round=r[^n]|encode type=e8m0' || fail "an optional section"

# The default sections reach each part of a dot unit, and NVFP4's tensor scale.
mxref gen dot --count 1 >output
assert_output_matches 'a=mxfp4 b=mxfp4 block=32 length=32 addend=yes' 'length=96 addend=yes' \
    'a=mxfp4 b=mxfp8-e4m3 ' 'a=mxfp8-e4m3 b=mxfp8-e5m2 ' 'a=mxfp6-e3m2 b=mxfp6-e2m3 ' \
    'length=45 ' 'length=1056 '
sed -n 's/^@ dot a=\([^ ]*\) b=\([^ ]*\) .* length=64 .*/\1+\2/p' output >pairs
grep -Eo 'mx[a-z0-9-]+\+mx[a-z0-9-]+' "$SOURCE/suite/conformance/user.mk" | cmp - pairs ||
    fail "make check has other pairs of formats than the default run"
mxref gen --format nvfp4 --count 1 >output
assert_output_matches '^@ quantize .*in=bf16.* tensor-scale=yes' '^@ dequantize .* tensor-scale=yes' \
    '^@ dot .*addend=yes.* tensor-scale=yes' '^@ dequantize format=nvfp4 block=16 out=f32 cases'
mxref gen --format nvfp4 --order ct --count 1 >output
assert_output_matches '^@ dequantize .*tensor-scale=inverse' '^@ dot .*tensor-scale=yes'

# A named shape is one section, and a key that excludes an added section is no error.
for keys in 'quantize --format nvfp4 --in f32' 'dequantize --format nvfp4 --out f32' \
    'dot --format nvfp4 --length 64'; do
    # shellcheck disable=SC2086 # one word for each argument
    [ "$(mxref gen $keys --count 1 | grep -c '^@')" = 1 ] || fail "$keys: more than one section"
done
assert_status 0 mxref gen dot --format nvfp4 --acc custom --window 25 --count 1
assert_output_lacks 'tensor-scale'
assert_status 0 mxref gen dot --format mxfp4 --block 65536 --count 1 --inputs-only -o long.cases

echo original >kept
assert_status 2 sh -c 'ulimit -f 16; mxref gen -o kept'
assert_output_matches 'cannot write kept: File too large'
mxref gen --count 1000000000 -o kept &
until ls kept.*.part >/dev/null 2>&1; do sleep 0.05; done
kill $!
wait $! || true
[ "$(cat kept*)" = original ] || fail "an unfinished run touched its output or left a file"
assert_status 2 mxref gen -o /dev/full
assert_status 2 sh -c 'mxref gen decode >/dev/full'
assert_status 2 sh -c 'mxref eval one >/dev/full'
assert_status 2 mxref gen -o missing/file
ln -s kept link
mxref gen decode -o link
[ -L link ] || fail "the link was replaced, not its file"
assert_status 0 mxref verify kept --stored-outputs

# A sanitizer keeps freed memory unless it is told not to.
measure_peak_memory() {
    ASAN_OPTIONS=quarantine_size_mb=0 env time -f %M -o kilobytes mxref "$@" >/dev/null
    cat kilobytes
}
for command in gen run; do
    set -- quantize --format mxfp8-e4m3 --in f32 --threads 1
    [ $command = gen ] || set -- "$@" -- mxref eval
    small=$(measure_peak_memory $command --count 20000 "$@") large=$(measure_peak_memory $command --count 200000 "$@")
    [ "$large" -lt $((small + small / 8)) ] || fail "$command grows from $small KB to $large KB"
done
