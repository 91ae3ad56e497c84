# shellcheck shell=sh
# build_example DIRECTORY: DIRECTORY/plugin.so, from DIRECTORY/arithmetic.c and the rest of the example.
build_example() {
    example=$SOURCE/tools/example
    [ -f section.o ] || cc -w -O1 -fPIC -I"$SOURCE/src/include" -c "$example/section.c" "$example/plugin.c"
    cc -w -O1 -shared -fPIC -I"$example" -o "$1/plugin.so" "$1/arithmetic.c" section.o plugin.o -lm
}
