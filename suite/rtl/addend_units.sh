# shellcheck shell=sh source=rtl/simulation.sh
# The MXFP8 and NVFP4 units pass their sections of the default run.
. "$SOURCE/suite/rtl/simulation.sh"

# Icarus is slow on these units, so it runs a prefix.
run_flags=$([ "$simulator" = verilator ] || echo '--count 8')

# Verilator's C++ for 96 lanes compiles fastest as one file, with the modules not inlined.
run_unit() {
    assert_status 0 make_example "$1" RUN_FLAGS="$run_flags" \
        VERILATOR_FLAGS="-fno-inline --output-split 0 -MAKEFLAGS '$fast_build_flags'"
}

run_unit mxfp8
assert_output_matches '^ok +dot: 2 sections' '^PASS'
assert_output_lacks '^mxref_bench'

run_unit nvfp4
assert_output_matches '^ok +dot: 1 section' '^skip .*length=96 addend=yes .*tensor-scale=yes' '^PASS'
assert_output_lacks '^mxref_bench'
