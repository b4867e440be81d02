#!/usr/bin/env bash
# Gradescope runs this once, as it builds the image.
set -euo pipefail
cd "$(dirname "$0")"
[ -d source ] && cd source

if python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
    python3 -m venv venv
else  # the default image's Python is too old, and uv can fetch a newer one
    python3 -m pip --version || { apt-get update && apt-get install -y python3-pip; }
    python3 -m pip install --target uv uv
    uv/bin/uv venv --seed --python 3.12 venv
fi
venv/bin/python -m pip install --quiet ./*.whl
CARAT_SIM_CACHE="$PWD/cache" venv/bin/carat-sim doctor
