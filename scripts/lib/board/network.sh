# shellcheck shell=bash disable=SC2034,SC2154 # The parts of scripts/board share their variables.
# The network of a card's system. It lies inside QEMU, and reaches nothing but the servers here.

NETWORK=user,restrict=on,ipv6=off
SERVER=10.0.2.2

# usage: unpack_partition NUMBER FOLDER
unpack_partition() {
    local start
    start=$(sfdisk --json "$work/card" 2>/dev/null | jq --exit-status ".partitiontable.partitions[$1 - 1].start") ||
        die "$image has no partition $1, so it is no image of a card"
    mkdir -p "$2"
    # Without root it cannot set owners, and says so for each file.
    (cd "$2" && debugfs -R 'rdump / .' "$work/card?offset=$((start * 512))" &>/dev/null)
}

# Serves the card's files, and sets what U-Boot gets and is told.
prepare_servers() {
    local server=$SERVER nfs=/srv/nfs/peerlane board='' interface='' port
    unpack_partition 1 "$work/tftp/peerlane"
    unpack_partition 2 "$work/nfs"
    unpack_partition 3 "$work/nfs/data"
    u_boot_devices=(-netdev "$NETWORK,id=net,tftp=$work/tftp" -device "e1000,netdev=net,romfile=")
    prepare_network
    server_commands "$work/tftp/peerlane/boot.scr" >"$work/commands"
    # QEMU forwards no port of its own address, so that is another one from here on.
    linux_network+=,host=10.0.2.1
    local command="${ROOT@Q}/scripts/lib/board/nfs.py ${work@Q}/nfs"
    for port in 111 2049; do
        linux_network+=",guestfwd=tcp:$SERVER:$port-cmd:${command//,/,,}"
    done
}
