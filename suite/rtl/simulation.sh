# shellcheck shell=sh source=support/shell.sh
# Setup for the simulators' tests: a copy of the examples, and functions that inject faults into it.
. "$SOURCE/suite/support/shell.sh"
unset MAKEFLAGS MAKELEVEL TESTS TEST_LOGS
# shellcheck disable=SC3045 # Verilator aborts on $fatal; every sh of Linux has -c
ulimit -c 0
cp -R "$SOURCE/tools/rtl" rtl
chmod -R u+w rtl
RTL=$PWD/rtl
cd rtl/example

# Compiling takes far longer than simulating, and most of it is Verilator's own library.
export CCACHE_DIR="$BUILD/suite/rtl/ccache" CCACHE_NOHASHDIR=1 CCACHE_BASEDIR="$scratch"
fast_build_flags='OPT_FAST=-O0 OPT_GLOBAL=-O0 OBJCACHE=ccache'

make_example() {
    make -s SIM="${simulator:?}" VERILATOR_FLAGS="-MAKEFLAGS '$fast_build_flags'" \
        MXREF_CFLAGS="-I$SOURCE/src/include" \
        MXREF_LIBS="-L$BUILD/src/.libs -lmxref -Wl,-rpath,$BUILD/src/.libs" "$@"
}

# build_bench BENCH: sets $simulation to the command that runs it.
build_bench() {
    assert_status 0 make_example "$1.$simulator"
    simulation=./$1.$simulator
    [ "$simulator" = verilator ] || simulation="vvp -n $simulation"
}

# One build holds all of a unit's faults, and +fault=NAME switches one on.
add_fault_selector() {
    unit=$1
    # shellcheck disable=SC2016 # Verilog's
    sed -i '0,/^);/s//);\n  reg [127:0] fault = 0;\n  initial if (!$value$plusargs("fault=%s", fault)) fault = 0;/' "$unit"
}

# inject_fault NAME ORIGINAL FAULTY
inject_fault() {
    replace_once "$unit" "$2" "(fault == 128'(\"$1\") ? $3 : $2)"
}

# assert_simulation_status STATUS PLUSARGS...: the cases of unit.cases.
assert_simulation_status() {
    expected_status=$1
    shift
    # shellcheck disable=SC2086 # a list of arguments
    assert_status "$expected_status" mxref run --cases unit.cases --json report.json \
        -- "$RTL/mxref-sim" $simulation "$@"
}
