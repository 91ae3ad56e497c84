# shellcheck shell=sh source=install/installed.sh
# The tarball of make dist installs with pip and with make.
. "$SOURCE/suite/install/installed.sh"

name=$("$BUILD/mxref" --version | tr ' ' -)
install_with_pip "file://$BUILD/$name.tar.gz"
tar xzf "$BUILD/$name.tar.gz"
if [ -e "$SOURCE/.git" ]; then
    git -C "$SOURCE" ls-files | grep -Ev '(^|/)\.' | while read -r file; do
        [ -e "$name/$file" ] || fail "the tarball lacks $file"
    done
fi
install_with_make "$name"
