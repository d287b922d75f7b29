# shellcheck shell=bash disable=SC2034,SC2154 # The parts of scripts/deploy share their variables.
# The folders of a TFTP and an NFS server. The servers' own settings are left alone.

# Marks a root file system as ours, and so as one that may be erased.
MARK=.peerlane-deploy

is_address() {
    local byte='(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])'
    [[ $1 =~ ^($byte\.){3}$byte$ ]]
}

has_files() {
    [ -d "$1" ] && [ "$(ls --almost-all "$1")" ]
}

prepare_network() {
    is_address "$server" || die "--server takes an IPv4 address such as 192.0.2.1, not '$server'"
    root_arguments="root=/dev/nfs nfsroot=$server:$nfs,v3,tcp rw"
    if [ ! "$board$interface" ]; then
        root_arguments+=' ip=dhcp'
        # A DHCP server's answer may name another server.
        network_commands='setenv autoload no' fetch="dhcp && setenv serverip $server"
        return
    fi
    local address=${board%/*} bits=${board##*/} mask
    if ! is_address "$address" || [[ ! $bits =~ ^([1-9]|[12][0-9]|30)$ || ! $interface =~ ^[[:alnum:]_.-]+$ ]]; then
        die "without DHCP, give both the board's address and its port, as in --board 192.0.2.2/24 --interface eth3"
    fi
    mask=$((0xffffffff << (32 - bits)))
    mask=$((mask >> 24 & 255)).$((mask >> 16 & 255)).$((mask >> 8 & 255)).$((mask & 255))
    root_arguments+=" ip=$address:::$mask::$interface:off"
    network_commands="setenv ipaddr $address; setenv netmask $mask" fetch="setenv serverip $server"
}

check_folders() {
    [ -d "$tftp" ] || die "$tftp is no folder; name the one that your TFTP server serves"
    [[ ! -e $nfs || -d $nfs ]] || die "$nfs is no folder; name a new or empty one"
    [[ $tftp/peerlane/ != "${nfs%/}"/* && $images/ != "${nfs%/}"/* ]] ||
        die "the TFTP folder and the images must lie outside $nfs; name another folder with --nfs"
    has_files "$nfs" || return 0
    [ -e "$nfs/$MARK" ] || die "$nfs has files that this script did not put there; name a new or empty folder"
    local mounts
    mounts=$(findmnt --list --noheadings --output TARGET)
    [[ $'\n'$mounts != *$'\n'"$nfs"/* ]] || die "something is mounted inside $nfs; unmount it first"
}

prepare_server() {
    find_boot_files
    grep -q peerlane_root "$script" || die "$script is too old to boot from a server; build the image again"
    find_root tar.gz
    tftp=$(realpath -m -- "$tftp") nfs=$(realpath -m -- "$nfs")
    [[ $nfs =~ ^[A-Za-z0-9/_.+-]+$ ]] ||
        die "Linux's command line cannot name '$nfs'; choose a path of letters, digits and / _ . + -"
    prepare_network
    check_folders
    [[ $dry_run || $(id -u) == 0 ]] || die "only root can give the files their owners; run this with sudo"
    tar --list --file="$root_image" >/dev/null || die "$root_image is damaged; build or copy it again"
}

write_server() {
    local lost='' file
    ! has_files "$nfs" || lost="All files in $nfs will be lost. Turn the board off first."$'\n'
    for file in "$uimage" "$tree" "$script"; do
        [ ! -e "$tftp/peerlane/${file##*/}" ] || lost+="$tftp/peerlane/${file##*/} will be replaced."$'\n'
    done
    [ -z "$lost" ] || confirm "${lost%$'\n'}"
    check_folders

    install -D -m 644 -t "$tftp/peerlane" "$uimage" "$tree" "$script"
    # The folder itself stays, since the server knows it by its inode.
    mkdir -p "$nfs"
    touch "$nfs/$MARK"
    find "$nfs" -xdev -mindepth 1 ! -path "$nfs/$MARK" -delete
    tar --extract --preserve-permissions --numeric-owner --xattrs --xattrs-include='*' \
        --file="$root_image" --directory="$nfs"
    local client=${board%/*}
    say "If it is not there yet, add this line to /etc/exports and run exportfs -ra:"
    say "    $nfs ${client:-BOARD_ADDRESS}(rw,no_root_squash,no_subtree_check)"
}
