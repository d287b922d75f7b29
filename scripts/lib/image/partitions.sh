# shellcheck shell=bash
# Lays folders out as the layer's kickstart file says, with no trace of when or by whom.

KICKSTART=yocto/files/wic/peerlane.wks.in

# usage: option_of LINE NAME
option_of() {
    sed -nE "s/.* --$2 (\"([^\"]*)\"|([^ ]*)).*/\2\3/p" <<<"$1"
}

# usage: make_file_system FOLDER FILE MIB OPTION...
make_file_system() {
    local id
    id=$(printf %s "${1##*/}" | md5sum | sed -E 's/(.{8})(.{4})(.{4})(.{4})(.{12}).*/\1-\2-\3-\4-\5/')
    export E2FSPROGS_FAKE_TIME=$SOURCE_DATE_EPOCH
    chmod -R go=u,go-w,ug-s "$1"
    truncate --size="$3M" "$2"
    mke2fs -q -U "$id" -E "hash_seed=$id,no_copy_xattrs,root_owner=0:0" -L "${1##*/}" -d "$1" "${@:4}" "$2"
    # mke2fs takes owners and times from the files, and nothing can set their ctime.
    (cd "$1" && find . -printf '"/%P"\n') | sort | while read -r name; do
        printf '%s\n' "set_inode_field $name "{{uid,gid}\ 0,{a,c,m}time\ "@$SOURCE_DATE_EPOCH"}
    done | debugfs -w -f - "$2" >/dev/null 2>&1
}

# usage: write_partitions FOLDER IMAGE
# Each partition holds the folder in FOLDER that has its label's name.
write_partitions() {
    local line label options step size start=1 table=$'label: dos\nlabel-id: 0x7065726c\n'
    while read -r line; do
        label=$(option_of "$line" label) size=$(option_of "$line" size) step=$(($(option_of "$line" align) >> 10))
        read -ra options <<<"$(option_of "$line" mkfs-extraopts)"
        size=${size%M} start=$(((start + step - 1) / step * step))
        make_file_system "$1/$label" "$1/$label.fs" "$size" -t "$(option_of "$line" fstype)" "${options[@]}"
        dd if="$1/$label.fs" of="$2" bs=1M seek="$start" conv=notrunc,sparse status=none
        table+="${start}MiB,${size}MiB,83"$'\n' start=$((start + size))
    done < <(grep '^part ' "$ROOT/$KICKSTART")
    truncate --size="${start}M" "$2"
    sfdisk --quiet --wipe=never --wipe-partitions=never "$2" <<<"$table" 2>&1 | sed '/contains a ext. signature/d' >&2
}
