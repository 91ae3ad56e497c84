# shellcheck shell=sh
# make.sh MXREF DIRECTORY writes the vectors that mxref ships, and the digests of the larger sets.
set -eu
mxref=$1 output_directory=$2

formats='mxfp8-e4m3 mxfp8-e5m2 mxfp6-e2m3 mxfp6-e3m2 mxfp4 mxint8'

# write_first_cases COUNT OPERATION KEYS...: one file for each format.
write_first_cases() {
    count=$1
    shift
    "$mxref" gen "$@" --count "$count" -o "$output_directory/"
}

# write_dots FORMAT, from lines of COUNT KEYS...: longer cases get a smaller count.
write_dots() {
    while read -r count keys; do
        # shellcheck disable=SC2086 # one word for each argument
        "$mxref" gen dot --format "$1" --count "$count" $keys
    done >"$output_directory/dot-$1.cases"
}

# Blocks and dot products get the first cases of their smoke set, which is too large to ship.
"$mxref" gen decode -o "$output_directory/"
"$mxref" gen decode --type ue4m3 -o "$output_directory/"
"$mxref" gen encode -o "$output_directory/"
write_first_cases 520 quantize
write_first_cases 300 dequantize
for rule in ceil even rceil; do
    write_first_cases 64 quantize --scale $rule --in f32
done
for format in $formats; do
    write_dots "$format" <<'END'
700 --length 32
500 --length 32 --addend yes
400 --length 96
100 --length 45
10 --length 1056
END
done
write_first_cases 100 dot --a mxfp4 --b mxfp8-e4m3 --length 64
write_first_cases 640 quantize --format nvfp4 --in f32
write_first_cases 200 dequantize --format nvfp4
write_dots nvfp4 <<'END'
256 --length 64
128 --length 64 --addend yes --tensor-scale yes
END

for operation in encode quantize dequantize dot; do
    digest=$("$mxref" gen $operation --level full | sha256sum)
    echo "${digest%% *}  mxref gen $operation --level full"
done >"$output_directory/SHA256SUMS"
