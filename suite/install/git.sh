# shellcheck shell=sh source=install/installed.sh
# The last commit installs from a git URL, with pip and with make.
. "$SOURCE/suite/install/installed.sh"
[ -e "$SOURCE/.git" ] || {
    echo "skipped: $SOURCE is not a git checkout"
    exit 77
}

install_with_pip "git+file://$SOURCE"
assert_status 0 git clone --depth 1 "file://$SOURCE" clone
mkdir clone/.build-aux
assert_status 0 autoreconf --install clone
install_with_make clone
