# shellcheck shell=sh source=support/shell.sh
# Fuzzes each parser through a command that reads its files, under ASan and UBSan. It needs
# `tools/bootstrap --packages lint`. PARSERS picks some, and SECONDS_EACH is the time for each.
# An input that finds something is left in the build directory, under fuzz/PARSER/; add it to
# suite/fuzz/found/ as PARSER-NAME once it is fixed.
. "$SOURCE/suite/support/shell.sh"
# shellcheck source=fuzz/parsers.sh
. "$SOURCE/suite/fuzz/parsers.sh"

work=$BUILD/fuzz
flags='-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all'
mkdir -p "$work/build"
[ -f "$work/build/Makefile" ] || assert_status 0 env -C "$work/build" "$SOURCE/configure" CC=clang-22 \
    --disable-shared --enable-static CFLAGS="$flags -fsanitize=fuzzer-no-link"
assert_status 0 make -C "$work/build" -j"$(nproc)" mxref
objcopy --redefine-sym main=mxref_main "$work/build/tools/mxref/main.o" main.o
# shellcheck disable=SC2046,SC2086 # lists of words
clang-22 $flags -fsanitize=fuzzer -o fuzzer "$SOURCE/suite/fuzz/command.c" main.o \
    $(find "$work/build/tools/mxref" -name '*.o' ! -path '*/mxref/main.o') \
    "$work/build/src/.libs/libcore.a" $(pkg-config --libs mpfr gmp jansson)

make_seeds
for parser in ${PARSERS:-$parsers}; do
    choose_parser "$parser"
    mkdir -p "$work/$parser/corpus"
    FUZZ_FILE=$file FUZZ_COMMAND=$command assert_status 0 ./fuzzer -close_fd_mask=3 -max_len=8192 \
        -timeout=60 -max_total_time="${SECONDS_EACH:-600}" -artifact_prefix="$work/$parser/" \
        "$work/$parser/corpus" "seeds/$parser"
    echo "$parser: $(grep '^Done' output)"
done
