#!/bin/sh
# Builds the Python package as pip does, installs the wheel outside the checkout, and tests it there.
set -eu
checkout=$(realpath "$(dirname "$0")/..")
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
python3 -m venv environment
environment/bin/pip wheel --quiet --no-deps "$checkout/python"
environment/bin/pip install --quiet warpbound-*.whl pytest
PYTHONDONTWRITEBYTECODE=1 environment/bin/python -m pytest -q -p no:cacheprovider "$checkout/python"
