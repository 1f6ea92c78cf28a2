#!/usr/bin/env bash
# Install what the tests need, and run them. Arguments go to pytest: -m "not real" skips the real models.
set -euo pipefail
cd "$(dirname "$0")/.."
bash scripts/install.sh dev
.venv/bin/python -m pytest "$@"
