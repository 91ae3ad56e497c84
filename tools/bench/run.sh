#!/bin/sh
# What `make bench` runs, in the build directory: the peers, and then mxref. The arguments go to bench.
#
# BENCH_PYTHON names a Python that has the packages of requirements.txt, or is `none` to leave the
# peers out. BENCH_GGML names libggml-base.so. Either, if not given, is installed in bench-peers/.
set -eu
script_directory=$(dirname "$0")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
: >"$scratch/rates"

if [ -z "${BENCH_PYTHON:-}" ]; then
    BENCH_PYTHON=bench-peers/bin/python
    [ -x $BENCH_PYTHON ] || python3 -m venv bench-peers
    $BENCH_PYTHON -m pip install --quiet --requirement "$script_directory/requirements.txt"
fi
if [ "$BENCH_PYTHON" != none ]; then
    if [ -z "${BENCH_GGML:-}" ]; then
        BENCH_GGML=$PWD/bench-peers/ggml/llama_cpp/lib/libggml-base.so
        [ -f "$BENCH_GGML" ] || CMAKE_ARGS=-DLLAVA_BUILD=OFF "$BENCH_PYTHON" -m pip install --quiet --no-deps \
            --target bench-peers/ggml llama-cpp-python
    fi
    for threads in $(printf '1\n%s\n' "$(getconf _NPROCESSORS_ONLN)" | uniq); do
        "$BENCH_PYTHON" "$script_directory/peers.py" "$threads" "$BENCH_GGML" >>"$scratch/rates"
    done
fi
MXREF=./mxref CASES=$scratch/quantize.cases tools/bench/bench -p "$scratch/rates" "$@"
