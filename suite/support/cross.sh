# shellcheck shell=sh
# Builds mxref for other architectures. It needs Debian and `tools/bootstrap --packages targets`.

# Unpacks another architecture's libraries into the directory $1, without installing them.
unpack_libraries() {
    mkdir -p "$1/lists/partial"
    options="-qq -oAPT::Architectures::=$1 -oDir::State::Lists=$PWD/$1/lists -oDir::Cache=$PWD/$1"
    # shellcheck disable=SC2086 # a list of options
    (cd "$1" && { apt-get $options update || true; } &&
        apt-get $options download "libmpfr-dev:$1" "libgmp-dev:$1" "libjansson-dev:$1") >output 2>&1 ||
        fail "cannot download the libraries for $1"
    for package in "$1"/*.deb; do dpkg -x "$package" "$1"; done
}

# build_target native:COMPILER|ARCHITECTURE:TRIPLE CFLAGS: makes build/mxref, and sets $emulator.
# Debian's cross GCCs are too old for this C23, so Clang builds for other architectures.
# shellcheck disable=SC2034 # the caller uses $emulator
build_target() {
    architecture=${1%:*} triple=${1#*:} cflags=$2
    rm -rf build && mkdir build
    if [ "$architecture" = native ]; then
        emulator='' libraries=''
        set -- CC="${1#*:}"
    else
        [ -d "$architecture" ] || unpack_libraries "$architecture"
        emulator=qemu-${triple%%-*} root=$PWD/$architecture/usr
        set -- --host="$triple" --disable-shared --enable-static CC="clang-22 --target=$triple" \
            CPPFLAGS="-I$root/include -I$root/include/$triple"
        libraries="-all-static -L$root/lib/$triple"
    fi
    assert_status 0 env -C build "$SOURCE/configure" CFLAGS="$cflags" "$@"
    assert_status 0 make -C build -j"$(nproc)" LDFLAGS="$libraries" mxref
}
