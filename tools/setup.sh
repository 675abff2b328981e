#!/bin/sh
# Installs what the build and the tests need and this machine lacks, on Debian or Ubuntu.
set -eu
config="$(dirname "$0")/mlir/bin/llvm-config"
missing=
need() { missing="$missing $*"; }
has() { command -v "$1" >/dev/null; }

has cargo || { echo "Rust is not installed: see https://rustup.rs" >&2; exit 1; }
has c++ || need g++
has cmake || need cmake
python3 -m pip --version >/dev/null 2>&1 || need python3-pip python3-venv
for library in zstd:libzstd-dev z:zlib1g-dev; do
    [ -e "$(c++ -print-file-name="lib${library%:*}.so" 2>/dev/null)" ] || need "${library#*:}"
done
bin=$("$config" --bindir 2>/dev/null) || bin=
case $bin in
'' | /usr/lib/llvm-22/bin)
    for package in libmlir-22-dev mlir-22-tools llvm-22-dev llvm-22-tools clang-22 libclang-22-dev \
        lld-22 libpolly-22-dev; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || need "$package"
    done
    ;;
*)
    echo "Using the MLIR 22 in ${bin%/bin}"
    # bindgen can use any libclang.
    [ -n "${LIBCLANG_PATH:-}$(find "$bin/../lib" /usr/lib -maxdepth 3 -name 'libclang*.so*' 2>/dev/null)" ] ||
        need libclang-dev
    ;;
esac
[ -n "$missing" ] || exit 0

has apt-get || { echo "Install MLIR 22 and the equivalents of:$missing" >&2; exit 1; }
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }
install() { as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -q --no-install-recommends "$@"; }
echo "Installing:$missing"
as_root apt-get update -q
if [ -z "$bin" ] && ! apt-cache show libmlir-22-dev >/dev/null 2>&1; then
    echo "This release has no MLIR 22, so adding the LLVM project's own packages from apt.llvm.org"
    # shellcheck source=/dev/null
    release=$(. /etc/os-release && echo "${UBUNTU_CODENAME:-$VERSION_CODENAME}")
    key=/usr/share/keyrings/llvm.asc
    install ca-certificates curl
    as_root curl -fsSL -o $key https://apt.llvm.org/llvm-snapshot.gpg.key
    echo "deb [signed-by=$key] https://apt.llvm.org/$release/ llvm-toolchain-$release-22 main" |
        as_root tee /etc/apt/sources.list.d/llvm-22.list
    as_root apt-get update -q
fi
# shellcheck disable=SC2086
install $missing
