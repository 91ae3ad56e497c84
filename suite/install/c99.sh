# shellcheck shell=sh source=support/shell.sh
# All that users compile with their own tools is strict C99.
. "$SOURCE/suite/support/shell.sh"

assert_c99() {
    assert_status 0 "${CC:-cc}" -std=c99 -pedantic-errors -Wall -Wextra -Werror -fsyntax-only -I. \
        -I"$SOURCE/src/include" -I"$SOURCE/tools/baremetal" "$@"
}

for header in "$SOURCE"/src/include/*.h; do
    printf '#include "%s"\nint declaration;\n' "$header" >header.c
    assert_c99 header.c
done
assert_status 0 mxref gen --count 4 --as c -o mxref_vectors.h
assert_c99 "$SOURCE"/tools/example/*.c "$SOURCE"/tools/baremetal/*.c

# The compiler does reject C23 under these flags.
echo 'constexpr int count = 1;' >c23.c
assert_status 1 "${CC:-cc}" -std=c99 -pedantic-errors -fsyntax-only c23.c
