#!/usr/bin/env bash
# Caption the example photos, teach the cat's name, and caption them again. Your own memory is not touched.
set -euo pipefail
cd "$(dirname "$0")/.."
bash scripts/install.sh
PATH="$PWD/.venv/bin:$PATH"
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd src/evcap/assets

show() { printf '\n$ %s\n' "$*"; EVCAP_MEMORY="$scratch/memory.db" "$@"; }
show evcap caption photos
show evcap teach Chelsea photos/cat.jpg
show evcap caption photos
