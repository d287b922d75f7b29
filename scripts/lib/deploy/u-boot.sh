# shellcheck shell=bash disable=SC2154 # The parts of scripts/deploy share their variables.
# The commands that have the stock U-Boot run our boot script. scripts/board types them too.

SCRIPT_ADDRESS=5000000
# U-Boot reads lines of up to 255 characters, and keeps 512 bytes for Linux's command line.
LONGEST_PIECE=200 LONGEST_ARGUMENTS=511

# usage: set_arguments VARIABLE TEXT [CHARACTERS_OF_OTHER_ARGUMENTS]
set_arguments() {
    local LC_ALL=C words word piece='' start="setenv $1 '" all=$2
    # U-Boot's shell has no way to quote these.
    [[ $all != *[\'\"\$\\]* && $all != *[![:print:]]* ]] ||
        die "boot arguments must be plain ASCII without quotes, \$ or \\; check --append"
    read -ra words <<<"$all"
    all=${words[*]}
    local length=$((${#all} + ${3-0}))
    ((length <= LONGEST_ARGUMENTS)) || die "the boot arguments have $length characters; U-Boot takes $LONGEST_ARGUMENTS"
    for word in "${words[@]}"; do
        ((${#word} < LONGEST_PIECE)) || die "a boot argument has ${#word} characters; keep each under $LONGEST_PIECE"
        if ((${#piece} + ${#word} >= LONGEST_PIECE)); then
            echo "$start${piece# }'"
            piece='' start="setenv $1 \"\${$1}\" '"
        fi
        piece+=" $word"
    done
    echo "$start${piece# }'"
}

card_commands() {
    set_arguments peerlane_args "$append"
    echo "setenv bootcmd 'mmc rescan && ext2load mmc 0:1 $SCRIPT_ADDRESS /boot.scr && source $SCRIPT_ADDRESS'"
    echo boot
}

# usage: server_commands BOOT_SCRIPT
server_commands() {
    local planned
    planned=$(LC_ALL=C sed -n "s/^ *setenv bootargs \(.* \)\".*'\(.*\)'.*/\1 \2 /p" "$1")
    echo "$network_commands"
    set_arguments peerlane_root "$root_arguments"
    set_arguments peerlane_args "$append" $((${#planned} + ${#root_arguments}))
    echo "setenv peerlane_boot '$fetch && tftpboot $SCRIPT_ADDRESS peerlane/boot.scr && setenv devtype tftp && source $SCRIPT_ADDRESS'"
    echo 'run peerlane_boot'
}
