#!/bin/sh
# Builds the emulator for another processor, runs it under qemu-user, and has the model check it.
#
#   cross.sh PROCESSOR [FLAG...]    aarch64, or another 64-bit one that has a cross compiler
# shellcheck source=support/shell.sh
. "$SOURCE/suite/support/shell.sh"
processor=$1
shift
target=--target=$processor-linux-gnu
for tool in clang-22 "qemu-$processor"; do
    command -v "$tool" >/dev/null || fail "there is no $tool: tools/bootstrap --packages cross"
done

# compile_files DIRECTORY FLAG... takes the files' names on its standard input.
compile_files() (
    mkdir "$1" && cd "$1" && shift
    xargs -0 -n 4 -P "$(nproc)" clang-22 "$target" -c -O2 -Werror -ffunction-sections -D_GNU_SOURCE \
        -DPACKAGE_VERSION='""' -I"$SOURCE/src" -I"$SOURCE/src/include" -I"$SOURCE/suite" "$@"
)

for directory in base format numeric emu engine cases checker gen; do
    printf '%s\0' "$SOURCE/src/$directory"/*.c | compile_files "$directory" "$@"
done
printf '%s\0' "$SOURCE/suite/emu/cross.c" "$SOURCE/suite/emu/comparison.c" \
    "$SOURCE/suite/emu/stimulus.c" | compile_files suite "$@"
printf '%s\0' "$SOURCE"/src/emu/vector/*.c | compile_files portable "$@"
paths=portable
if [ "$processor" = aarch64 ]; then
    printf '%s\0' "$SOURCE"/src/emu/vector/*.c | compile_files neon "$@" -DMX_BUILD=neon -DMX_NEON
    paths="$paths neon"
fi
clang-22 "$target" -static -pthread -Wl,--gc-sections ./*/*.o -lm -o compare

# shellcheck disable=SC2086 # one word for each path
"qemu-$processor" ./compare $paths >all.cases || fail "the paths disagree"
sed -n 's/.* : //p' all.cases >answers
mxref eval --engine model all.cases >expected
[ -s answers ] || fail "there are no cases"
cmp answers expected || fail "the scalar path differs from the model"
echo "$processor: scalar $paths equal the model on $(wc -l <answers) cases"
