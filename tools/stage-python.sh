#!/bin/sh
# Builds the Python package into target/python, from the same objects as the tools, and installs there
# those of its test tools that this machine lacks. With that folder on PYTHONPATH, all are importable.
set -eu
cd "$(dirname "$0")/.."
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
stage=$target/python

missing=
for module in numpy pytest mypy ruff; do
    PYTHONPATH=$stage python3 -c "import $module" 2>/dev/null || missing="$missing $module"
done
if [ -n "$missing" ]; then
    echo "Installing into $stage:$missing"
    # shellcheck disable=SC2086
    python3 -m pip install --quiet --upgrade --target "$stage" $missing
fi

cargo build --release -p warpbound-python
rm -rf "$stage/warpbound"
mkdir -p "$stage/warpbound"
cp python/warpbound/*.py python/warpbound/*.pyi python/warpbound/py.typed "$stage/warpbound"
ln -s "$target/release/libwarpbound_python.so" "$stage/warpbound/_native.abi3.so"
