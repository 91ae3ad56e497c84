# shellcheck shell=sh source=support/shell.sh
# The same bytes everywhere. Builds mxref with GCC and Clang for this machine, and for a 64-bit Arm,
# a big-endian and a 32-bit one, and has each regenerate the shipped vectors and digests.
# It needs Debian and `tools/bootstrap --packages targets`. TARGETS picks some.
. "$SOURCE/suite/support/shell.sh"
# shellcheck source=support/cross.sh
. "$SOURCE/suite/support/cross.sh"

# assert_same_vectors NAME COMMAND...: the command is mxref.
assert_same_vectors() {
    name=$1
    shift
    printf '#!/bin/sh\nexec %s "$@"\n' "$*" >wrapper
    chmod +x wrapper
    rm -rf vectors && mkdir vectors
    assert_status 0 sh "$SOURCE/vectors/make.sh" ./wrapper vectors
    assert_status 0 diff -rq -x '*.mk' -x make.sh vectors "$SOURCE/vectors"
    for file in quantize-nvfp4 dot-mxfp8-e5m2 encode-e4m3 dequantize-mxint8; do
        assert_status 0 ./wrapper verify --stored-outputs --engine model "vectors/$file.cases"
    done
    echo "$name: the same vectors and digests"
}

for target in ${TARGETS:-native:gcc native:clang-22 arm64:aarch64-linux-gnu s390x:s390x-linux-gnu \
    armhf:arm-linux-gnueabihf}; do
    build_target "$target" -O2
    assert_same_vectors "$target" "$emulator" "$PWD/build/mxref"
done

assert_status 0 localedef -i de_DE -f UTF-8 ./de_DE.UTF-8
german="env LOCPATH=$PWD LC_ALL=de_DE.UTF-8"
[ "$($german locale decimal_point)" = , ] || fail "the locale has no decimal comma"
assert_same_vectors "a locale with a decimal comma" "$german" "$BUILD/mxref"
