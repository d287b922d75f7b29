# shellcheck shell=bash disable=SC2154 # The parts of scripts/deploy share their variables.
# The commands for the stock U-Boot.

# Both lie above the 64 MiB that Linux is unpacked into; the stock addresses lie inside it.
# U-Boot has copied both down before Linux starts, so the pool may lie anywhere, even here.
TREE_ADDRESS=6000000 LINUX_ADDRESS=7000000
# U-Boot reads lines of up to 255 characters, and keeps 512 bytes for Linux's command line.
LONGEST_PIECE=200 LONGEST_ARGUMENTS=511

# usage: set_arguments VARIABLE TEXT
set_arguments() {
    local LC_ALL=C words word piece='' start="setenv $1 '" all=$2
    # U-Boot's shell has no way to quote these.
    [[ $all != *[\'\"\$\\]* && $all != *[![:print:]]* ]] ||
        die "boot arguments must be plain ASCII without quotes, \$ or \\; check --append and peerlane/bootargs"
    read -ra words <<<"$all"
    all=${words[*]}
    ((${#all} <= LONGEST_ARGUMENTS)) || die "the boot arguments have ${#all} characters; U-Boot takes $LONGEST_ARGUMENTS"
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

server_commands() {
    # Linux gets as much RAM as bootm_size says, and the plan is for exactly this much.
    printf 'setenv bootm_size %x\n' "$ram"
    # Left from another image, these could put the tree out of Linux's reach.
    echo 'setenv bootm_low; setenv bootm_mapsize; setenv fdt_high'
    printf '%s\n' "${settings[@]}"
    set_arguments bootargs "console=ttyS0,115200 $root_arguments $planned_arguments $append"
    echo "setenv peerlane_boot '$fetch && tftpboot $TREE_ADDRESS peerlane/board.dtb &&" \
        "tftpboot $LINUX_ADDRESS peerlane/uImage && bootm $LINUX_ADDRESS - $TREE_ADDRESS'"
    echo 'run peerlane_boot'
}
