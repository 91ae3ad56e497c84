# shellcheck shell=sh source=support/shell.sh
# Smoke reaches every coverage point, and kills every mutant that the full level kills.
. "$SOURCE/suite/support/shell.sh"

mxref gen -o smoke.cases
assert_status 0 mxref coverage smoke.cases --level full
sed -n 's/^In all: //p' output
assert_output_lacks misses

while read -r keys; do
    # shellcheck disable=SC2086 # $keys is a list of arguments
    mxref gen $keys -o other.cases
    assert_status 0 mxref coverage other.cases --count 12000
    assert_output_lacks misses
done <<END
encode --type e8m0 --in f32 --round rup
encode --type e4m3 --in f64
quantize --format nvfp4 --in f32
quantize --format nvfp4 --in bf16 --tensor-scale yes
quantize --format mxfp8-e4m3 --in f32 --scale rceil
quantize --format mxfp8-e5m2 --in bf16 --overflow ovf
quantize --format mxfp4 --in f32 --round rtz
dequantize --format nvfp4 --tensor-scale yes
dequantize --format mxfp8-e4m3 --out bf16
dequantize --format mxfp4 --out f16
dot --format nvfp4 --length 32
dot --a e4m3 --acc hopper --addend yes
dot --a bf16 --b mxfp4 --length 32 --addend yes
dot --a e2m1 --length 8 --acc exact --out fixed16.2
END
