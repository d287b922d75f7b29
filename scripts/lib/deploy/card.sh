# shellcheck shell=bash disable=SC2034,SC2154 # The parts of scripts/deploy share their variables.
# Copies a card's image to an SD card, but for the room before its first partition. A board that
# starts from the card has its U-Boot and firmware there.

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
    need_programs sfdisk:fdisk
    root_image=$images
    [ -f "$images" ] || { find_boot_files && find_root wic; }
    local end
    read -r start end < <(sfdisk --json "$root_image" 2>/dev/null |
        jq -r '.partitiontable | select(.label == "dos").partitions | "\(.[0].start * 512) \((.[-1].start + .[-1].size) * 512)"') ||
        die "$root_image is no image of a card; if it is packed, unpack it"
    card=$(realpath -m -- "$card") card_size=$(size_of "$root_image")
    ((card_size >= end)) || die "$root_image is cut short; build or copy it again"
    check_card
}

# usage: copy_to_card START END
copy_to_card() {
    dd if="$root_image" of="$card" bs=1M skip="$1" seek="$1" count=$(($2 - $1)) \
        iflag=skip_bytes,count_bytes oflag=seek_bytes conv=notrunc,fsync status=none
    # Else the comparison would read the cache, and a card that lies about its size would pass.
    [ ! -b "$card" ] || blockdev --flushbufs "$card"
    cmp --ignore-initial="$1" --bytes=$(($2 - $1)) "$root_image" "$card" >&2
}

write_card() {
    unfinished=()
    trap 'rm -f "${unfinished[@]}"' EXIT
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
    copy_to_card "$start" "$card_size"
    # The table comes last, so that nothing mounts a partition that is half written.
    copy_to_card 0 512
    unfinished=()
}
