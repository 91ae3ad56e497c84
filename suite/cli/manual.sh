# shellcheck shell=sh source=support/shell.sh
# Every block marked `sh` in the manual runs, and the manual names every rule and links to what exists.
. "$SOURCE/suite/support/shell.sh"

for page in "$SOURCE"/docs/*.md; do
    directory=$(basename "$page" .md)
    mkdir "$directory"
    # shellcheck disable=SC2016 # the backquotes are Markdown's
    sed -n '/^```sh$/,/^```$/{/^```/!p}' "$page" >"$directory/commands"
    assert_status 0 env -C "$directory" sh -ex commands
done
[ -s start/commands ] || fail "no command was found"

names=$(sed -n 's/^ *\[MX_[A-Z0-9_]*\] = {"\([a-z0-9-]*\)".*/\1/p' "$SOURCE/src/checker/rules.c")
[ -n "$names" ] || fail "no rule was found"
for name in $names; do
    grep -q "^| \`$name\` |" "$SOURCE/docs/conformance.md" || fail "the manual has no row for $name"
done

for page in "$SOURCE/README.md" "$SOURCE"/docs/*.md; do
    grep -o '\]([^):]*)' "$page" | sed 's/^](//; s/)$//' >links
    while IFS='#' read -r path heading; do
        target=$(dirname "$page")/${path:-$(basename "$page")}
        [ -e "$target" ] || fail "$page links to $path"
        [ -z "$heading" ] || sed -n 's/^##* //p' "$target" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-' |
            grep -qx -- "$heading" || fail "$page links to $path#$heading"
    done <links
done
