# shellcheck shell=bash disable=SC2034,SC2154 # The parts of scripts/deploy share their variables.
# An SD card: Linux and the tree in partition 1, and the root file system in partition 2.

# In MiB. A board that starts from the card has its U-Boot and firmware below the first partition.
BOOT_START=4 BOOT_SIZE=64
ROOT_START=$((BOOT_START + BOOT_SIZE))

# A built-in reader calls no card removable, but tells SD from eMMC.
card_type() {
    cat "/sys/class/block/${1##*/}/device/type" 2>/dev/null || true
}

# usage: check_disk DEVICE BYTES_NEEDED
check_disk() {
    local facts uses
    facts=$(lsblk --json --bytes --paths --output NAME,TYPE,RM,RO,SIZE,MOUNTPOINT "$1" | jq '.blockdevices[0]') ||
        die "lsblk cannot describe $1; is a card in the reader?"
    holds() { jq --exit-status "$1" <<<"$facts" >/dev/null; }
    ! holds '.type == "part"' || die "$1 is a partition; name the whole card, as lsblk lists it"
    uses=$(jq --raw-output '[recurse(.children[]?) | select(.mountpoint) | "\(.name) on \(.mountpoint)"] | join(", ")' <<<"$facts")
    [ -z "$uses" ] || die "$1 is mounted ($uses); if it really is the card, unmount it first"
    uses=$(jq --raw-output '[.children[]? | recurse(.children[]?) | select(.type != "part").name] | join(", ")' <<<"$facts")
    [ -z "$uses" ] || die "$1 is in use by $uses; if it really is the card, stop that first"
    holds '.rm == true' || [ "$(card_type "$1")" = SD ] ||
        die "$1 is not removable, so it is not taken for a card; check the name with lsblk, or give --card a new file and copy that yourself"
    ! holds '.ro == true' || die "$1 is read-only; slide the card's lock open"
    holds ".size >= $2" || die "$1 holds $(($(jq .size <<<"$facts") >> 20)) MiB, and the image needs $(($2 >> 20)); take a larger card"
}

check_card() {
    if [ -b "$card" ]; then
        check_disk "$card" "$card_size"
        [ -w "$card" ] || die "no permission to write $card; run this with sudo"
        # This opens it exclusively, which finds the users that lsblk cannot see.
        wipefs --all --no-act --quiet "$card" 2>/dev/null || die "$card is in use; close what has it open"
    elif [[ $card == /dev/* ]]; then
        die "$card is no disk; lsblk lists them"
    elif [ -e "$card" ]; then
        die "$card exists; name a new file, or a card's device"
    elif [[ ! -d ${card%/*}/ || ! -w ${card%/*}/ ]]; then
        die "cannot create $card; name a file in a folder that you may write"
    fi
}

prepare_card() {
    need_programs sfdisk:fdisk mke2fs:e2fsprogs
    find_root ext4
    [ "$(bytes_at "$root_image" 1080 2)" = 53ef ] || die "$root_image is no ext4 file system; build it again"
    card=$(realpath -m -- "$card")
    card_size=$(((ROOT_START + ($(size_of "$root_image") + (1 << 20) - 1 >> 20)) << 20))
    check_card
    root_arguments='root=/dev/mmcblk0p2 rootwait rw'
    settings=() fetch='mmc rescan' load='ext2load mmc 0:1' folder=/
}

# usage: copy_to_card FILE MIB
copy_to_card() {
    dd if="$1" of="$card" bs=1M seek="$2" conv=notrunc,fsync status=none
    # Else the comparison would read the cache, and a card that lies about its size would pass.
    [ ! -b "$card" ] || blockdev --flushbufs "$card"
    cmp --ignore-initial="0:$(($2 << 20))" --bytes="$(size_of "$1")" "$1" "$card" >&2
}

write_card() {
    work=$(mktemp -d) unfinished=()
    trap 'rm -rf "$work" "${unfinished[@]}"' EXIT
    install -D -m 644 -t "$work/boot" "$uimage" "$tree"
    # Plain ext2, which the oldest U-Boot for this board can read.
    mke2fs -q -t ext2 -L boot -d "$work/boot" "$work/boot.ext2" "${BOOT_SIZE}M" >/dev/null
    if [ -b "$card" ]; then
        confirm "$(lsblk --output NAME,SIZE,MODEL,FSTYPE,LABEL "$card")"$'\n'"All files on $card will be lost."
        # A desktop may have mounted it meanwhile.
        check_card
        wipefs --all --quiet "$card"
    else
        unfinished=("$card")
        truncate --size="$card_size" "$card"
    fi
    say "Writing and checking $((card_size >> 20)) MiB."
    copy_to_card "$work/boot.ext2" "$BOOT_START"
    copy_to_card "$root_image" "$ROOT_START"
    # Last, so that nothing mounts a partition that is half written.
    printf 'label: dos\n%sMiB,%sMiB,83\n%sMiB,,83\n' "$BOOT_START" "$BOOT_SIZE" "$ROOT_START" |
        sfdisk --quiet --wipe=never --wipe-partitions=never "$card" 2>&1 |
        sed '/contains a ext. signature/d' >&2
    sync "$card"
    unfinished=()
}
