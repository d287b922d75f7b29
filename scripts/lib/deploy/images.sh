# shellcheck shell=bash disable=SC2034,SC2154 # The parts of scripts/deploy share their variables.
# Finds the built files in $images, and checks that the stock U-Boot can boot them.

# U-Boot puts the tree just under 64 MiB, and does not know how far Linux's BSS reaches.
LINUX_LIMIT=$((56 << 20))

# usage: bytes_at FILE OFFSET COUNT
bytes_at() {
    od --address-radix=n --format=x1 --skip-bytes="$2" --read-bytes="$3" "$1" 2>/dev/null | tr -d ' \n' || true
}

# usage: is_whole FILE_OF_MKIMAGE
is_whole() {
    (($(size_of "$1") == 64 + 0x0$(bytes_at "$1" 12 4)))
}

check_uimage() {
    [[ $(bytes_at "$uimage" 0 4) == 27051956 && $(bytes_at "$uimage" 29 1) == 07 ]] ||
        die "$uimage is no uImage for PowerPC; build with KERNEL_IMAGETYPE = \"uImage\""
    local unpack size
    case $(bytes_at "$uimage" 31 1) in
    00) unpack=(cat) ;;
    01) unpack=(gzip --decompress) ;;
    *) die "the stock U-Boot cannot unpack $uimage; compress it with gzip" ;;
    esac
    if ! is_whole "$uimage" || ! size=$(tail --bytes=+65 "$uimage" | "${unpack[@]}" | wc --bytes); then
        die "$uimage is cut short or damaged; build or copy it again"
    fi
    ((0x$(bytes_at "$uimage" 16 4) + size <= LINUX_LIMIT)) ||
        die "unpacked, $uimage ends above $((LINUX_LIMIT >> 20)) MiB, where U-Boot puts the device tree; build it without an initramfs, to load at 0"
}

size_of() {
    stat --dereference --format=%s "$1"
}

# Sets uimage, tree and script.
find_boot_files() {
    uimage=$images/uImage tree=$images/peerlane/board.dtb script=$images/peerlane/boot.scr
    local file
    for file in "$uimage" "$tree" "$script"; do
        [[ -f $file && -r $file ]] ||
            die "cannot read $file; name BitBake's tmp/deploy/images/MACHINE, once the image is built"
    done
    check_uimage
    if [[ $(bytes_at "$tree" 0 4) != d00dfeed ]] || (($(size_of "$tree") < 0x0$(bytes_at "$tree" 4 4))); then
        die "$tree is no whole device tree; plan again"
    fi
    if [[ $(bytes_at "$script" 0 4) != 27051956 ]] || ! is_whole "$script"; then
        die "$script is no whole boot script; build the image again"
    fi
}

# usage: find_root EXTENSION
# Sets root_image. BitBake links IMAGE-MACHINE.rootfs.EXTENSION to its latest build.
find_root() {
    local found=("$images/${image:-peerlane-image}-${images##*/}.rootfs.$1")
    [ -f "${found[0]}" ] || found=("$images/$image"*".rootfs.$1")
    [ -f "${found[0]}" ] || die "$images has no $image*.rootfs.$1; build the image with $1 in IMAGE_FSTYPES"
    [ "${#found[@]}" = 1 ] || die "there are several root file systems (${found[*]##*/}); choose one with --image"
    root_image=${found[0]}
}
