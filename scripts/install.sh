#!/usr/bin/env bash
# Install this checkout, with the given extras, into .venv. It takes a moment if nothing has changed.
set -euo pipefail
cd "$(dirname "$0")/.."
[ -x .venv/bin/python ] || python3 -m venv .venv
# The release that the tests are run with, unless you have put a PyTorch of your own there.
.venv/bin/python -m pip show --quiet torch 2>/dev/null || .venv/bin/python -m pip install --quiet torch==2.13.0
.venv/bin/python -m pip install --quiet --editable ".${1:+[$1]}"
