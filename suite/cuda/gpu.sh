#!/bin/sh
# Runs every path that the first GPU has, with a line for each run and the report of each failure.
#
#   sh gpu.sh DIRECTORY [CAPABILITY]
#
# DIRECTORY holds mxref and cuda-*.so, built here or elsewhere. CAPABILITY is as nvidia-smi gives it.
set -eu
build_directory=$(cd "${1:?usage: gpu.sh DIRECTORY [CAPABILITY]}" && pwd)
capability=${2:-$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader | head -n 1)}
: "${capability:?there is no NVIDIA GPU}"
export CUDA_DEVICE_ORDER=PCI_BUS_ID
# shellcheck source=cuda/conversions.sh
. "$(dirname "$0")/conversions.sh"
run_count=0 failure_count=0

# check_status STATUS PLUGIN KEYS...
check_status() {
    expected_status=$1 plugin=cuda-$2.so status=0 run_count=$((run_count + 1))
    shift 2
    report=$("$build_directory/mxref" run "$@" --plugin "$build_directory/$plugin" 2>&1) || status=$?
    echo "$plugin $*: $(echo "$report" | grep -E '^(PASS|FAIL|NO VERDICT)' | tail -n 1)"
    [ "$status" != "$expected_status" ] || return 0
    failure_count=$((failure_count + 1))
    printf 'FAILED: status %s, not %s\n%s\n\n' "$status" "$expected_status" "$(echo "$report" | tail -n 40)"
}

check_device_conversion() {
    check_status 0 device "$@"
}

# check_dots PLUGIN OPERANDS KEYS...: each pair of the operands.
check_dots() {
    unit=$1 operands=$2
    shift 2
    for a in $operands; do
        for b in $operands; do
            check_status 0 "$unit" dot --a "$a" --b "$b" --addend yes --level full "$@"
        done
    done
}

# check_fp8 PLUGIN PRESET: one instruction and a chain of them, bit for bit.
check_fp8() {
    for length in 32 96; do
        check_dots "$1" 'e4m3 e5m2' --acc "$2" --length $length
        check_dots "$1" 'e4m3 e5m2' --acc "$2" --length $length --out f16
    done
    # The comparison can fail.
    check_status 1 "$1" dot --a e4m3 --length 32 --addend yes --acc exact
}

for_each_conversion check_device_conversion exhaustive

case $capability in
8.9) check_fp8 mma ada ;;
9.0)
    check_fp8 mma mma-via-f16
    check_fp8 wgmma hopper
    ;;
10.*) check_fp8 mma mma-via-f16 ;;
12.*)
    check_fp8 mma blackwell
    check_dots mma 'mxfp8-e4m3 mxfp8-e5m2 mxfp6-e2m3 mxfp6-e3m2 mxfp4' --acc blackwell --length 96
    check_dots mxf4 mxfp4 --acc blackwell-fp4 --length 128
    check_dots mxf4 nvfp4 --acc blackwell-fp4 --length 128
    ;;
*) echo "No accumulator is known for compute capability $capability, so no dot product was run." ;;
esac

echo "$failure_count of $run_count runs failed, on compute capability $capability"
[ "$failure_count" = 0 ]
