# shellcheck shell=sh source=support/shell.sh
# Installs fresh sources outside this checkout, and runs what was installed.
. "$SOURCE/suite/support/shell.sh"
unset MAKEFLAGS MAKELEVEL TESTS TEST_LOGS
PATH=${PATH#"$BUILD":}
# The same sources are built four times, so optimize for compile time.
export CC='ccache cc' CFLAGS=-O0 CCACHE_DIR="$BUILD/suite/install/ccache"

assert_python_verdicts() {
    assert_status 0 "$1" -c '
import mxref.testing
print(mxref.__file__)
print(mxref.testing.check(mxref.quantize, "quantize", format="mxfp4"))
try:
    mxref.testing.check(lambda x: mxref.quantize(x, "mxfp4", round="rna"), "quantize", format="mxfp4")
except AssertionError as report:
    print(report)'
    assert_output_matches "^$scratch/$2/" '^PASS' '^FAIL'
}

# install_with_pip URL
install_with_pip() {
    assert_status 0 python3 -m venv venv
    assert_status 0 venv/bin/pip install --no-compile "$1#subdirectory=tools/python"
    assert_status 0 venv/bin/mxref run decode -- venv/bin/mxref eval
    assert_python_verdicts venv/bin/python venv
}

# install_with_make DIRECTORY: the directory is removed before anything runs.
install_with_make() {
    assert_status 0 env -C "$1" ./configure --prefix="$scratch/prefix" --without-cuda \
        --disable-dependency-tracking
    assert_status 0 make -s -C "$1" -j"$(nproc)" install
    rm -rf "$1"
    PATH=$scratch/prefix/bin:$PATH
    export PKG_CONFIG_PATH="$scratch/prefix/lib/pkgconfig"

    assert_status 0 mxref verify --stored-outputs prefix/share/mxref/vectors/quantize-mxfp4.cases
    example=prefix/share/doc/mxref/example
    assert_status 0 cc -o filter $example/filter.c $example/section.c $example/arithmetic.c -lm
    assert_status 0 mxref run --format mxfp4 -- ./filter
    # shellcheck disable=SC2046 # a list of arguments
    assert_status 0 cc -o api $example/api.c $(pkg-config --cflags --libs mxref) -lm
    assert_status 0 env LD_LIBRARY_PATH=prefix/lib ./api

    cp -R prefix/share/mxref/rtl .
    assert_status 0 make -C rtl/example SIM=icarus dot
    export PYTHONPATH="$scratch/prefix/share/mxref/python"
    assert_python_verdicts venv/bin/python prefix
}
