# shellcheck shell=bash
# Sourced by every script: where things are, and how slow builds are cached.

set -euo pipefail
shopt -s inherit_errexit

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
CACHE=$(realpath -m "${PEERLANE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/peerlane}")
mkdir -p "$CACHE"
# Debian's tools come first, so that every machine builds with the same ones.
export ROOT CACHE PATH=/usr/bin:/usr/sbin:$PATH CARGO_TARGET_DIR=${PEERLANE_TARGET:-$CACHE/target}

# usage: need NAME...
# Runs these scripts of scripts/build, and spares all our child processes from checking them again.
need() {
    local name variable folder
    for name; do
        variable=PEERLANE_BUILT_${name//-/_}
        folder=${!variable:-$("$ROOT/scripts/build/$name")}
        export "$variable=$folder"
    done
}
if [[ $0 =~ /build/([a-z-]+)$ ]] && printenv "PEERLANE_BUILT_${BASH_REMATCH[1]//-/_}"; then
    exit
fi

say() {
    printf '%s\n' "$*" >&2
}

die() {
    say "${0##*/}: $*"
    exit 2
}

# usage: help_only TEXT ARGUMENT...
help_only() {
    case ${2-} in
    '') ;;
    -h | --help) printf '%s\n' "$1" && exit ;;
    *) die "it takes no options; --help says what it does" ;;
    esac
}

# Hashes each file under the given paths with its name, and any other argument as it is.
fingerprint() {
    local input
    for input; do
        if [ -e "$ROOT/$input" ]; then
            (cd "$ROOT" && find "$input" -type f -print0 | LC_ALL=C sort -z | xargs -0r sha256sum)
        else
            printf '%s\n' "$input"
        fi
    done | sha256sum | cut -c1-16
}

# usage: BUILD | show_progress NAME
# Says how long a build has run, and its last line: each second at a terminal, and each minute in a log.
show_progress() {
    local line last='' began=$SECONDS shown=0 elapsed text every=60 format='%.100s\n'
    if [ -z "${DURATION-}" ]; then
        cat >/dev/null
        return
    fi
    say "Building $1, once: about $DURATION."
    # With wrapping off, the line fits any width.
    [[ ! -t 2 || ${TERM-dumb} = dumb ]] || every=1 format='\r\e[K\e[?7l%s\e[?7h'
    while read -r -t 1 line || (($? > 128)); do
        last=${line:-$last} elapsed=$((SECONDS - began))
        ((elapsed >= shown + every)) || continue
        shown=$elapsed
        printf -v text '  %d:%02d  %s' $((elapsed / 60)) $((elapsed % 60)) "${last//[^[:print:]]/ }"
        # shellcheck disable=SC2059 # One of the two above.
        printf "$format" "$text" >&2
    done
    [ "$every" != 1 ] || printf '\r\e[K' >&2
}

# usage: cached INPUT...
# Prints the folder in which the calling script's `build` has run for these inputs, and runs it
# first if it never has. The script itself is an input too.
cached() {
    local name=${0##*/} folder status
    folder=$CACHE/$name.$(fingerprint "scripts/build/$name" "$@")
    exec 9>"$folder.lock"
    flock 9
    if [ ! -e "$folder/.built" ]; then
        find "$CACHE" -maxdepth 1 -name "$name.*" -mtime +7 -exec rm -rf {} +
        rm -rf "$folder"
        mkdir "$folder"
        # Not in a condition, where bash would ignore a failure inside `build`.
        set +e
        (set -e; cd "$folder"; build) 2>&1 </dev/null | tee "$folder.log" | show_progress "$name"
        status=$?
        set -e
        if [ "$status" != 0 ]; then
            tail -n 40 "$folder.log" >&2
            die "the build failed; all of its output is in $folder.log"
        fi
        touch "$folder/.built"
    fi
    touch "$folder"
    printf '%s\n' "$folder"
}

# The installed versions of Debian packages.
versions() {
    dpkg-query --show "$@"
}

# apt-get with source packages and firmware, leaving the system's settings alone.
debian_archive() {
    local state=$PWD/apt
    local apt=(apt-get -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=/dev/null
        -o "Dir::State::Lists=$state/lists" -o Dir::Cache::PkgCache= -o Dir::Cache::SrcPkgCache= -o Acquire::Retries=3)
    local options='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]' uri suite
    mkdir -p "$state/lists/partial"
    # shellcheck disable=SC2016 # These are apt's variables.
    apt-get indextargets --format '$(REPO_URI) $(RELEASE)' 'Origin: Debian' 'Component: main' | sort -u |
        while read -r uri suite; do
            [[ $suite != *-backports ]] || continue
            echo "deb $options $uri $suite main non-free-firmware"
            echo "deb-src $options $uri $suite main"
        done >"$state/sources.list"
    [ -s "$state/sources.list" ] || die "apt has no package lists; run apt-get update"
    "${apt[@]}" update
    "${apt[@]}" "$@"
    rm -r "$state"
}

cross_make() {
    make -j"$(nproc)" ARCH=powerpc CROSS_COMPILE=powerpc64-linux-gnu- \
        KBUILD_BUILD_USER=peerlane KBUILD_BUILD_HOST=peerlane "$@"
}

# Writes a folder to stdout as part of an initramfs.
archive() {
    (cd "$1" && find . | LC_ALL=C sort | cpio --create --format=newc --owner=0:0 --reproducible --quiet)
}
