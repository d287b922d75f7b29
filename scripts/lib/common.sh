# shellcheck shell=bash
# Sourced by every script: where things are, and how slow builds are cached.

set -euo pipefail
shopt -s inherit_errexit

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
CACHE=$(realpath -m "${PEERLANE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/peerlane}")
mkdir -p "$CACHE"
# Debian's tools come first, so that every machine builds with the same ones.
export ROOT CACHE PATH=/usr/bin:/usr/sbin:$PATH CARGO_TARGET_DIR=$CACHE/target

say() {
    printf '%s\n' "$*" >&2
}

die() {
    say "${0##*/}: $*"
    exit 2
}
