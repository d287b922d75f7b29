# Boots Peerlane from partition 1 of a card. It keeps to what U-Boot v2014.01 has. Numbers are hex.
# `devtype` and `devnum` name another disk than mmc 0, and `peerlane_args` adds to Linux's arguments.
# If `devtype` is tftp, it boots from a server, with the arguments of `peerlane_root` for the root.
test -n "${devtype}" || setenv devtype mmc
test -n "${devnum}" || setenv devnum 0
# In some releases, `exit` leaves only the `if` that it is in.
setenv refused 0

# Linux gets as much RAM as bootm_size says, unchecked. U-Boot's last LAW shows the largest power of
# two in what is fitted, and the one before it the rest. 8100001a is 128 MiB of DDR.
# itest cannot read them, since it takes an address for a physical one.
setexpr last *fe000cf8 + 0
setexpr before *fe000ce8 + 0
setenv fitted 0
setenv mib 80
for order in 1a 1b 1c 1d 1e 1f 20 21 22; do
    itest ${last} == 810000${order} && setexpr fitted ${fitted} + ${mib}
    itest ${before} == 810000${order} && setexpr fitted ${fitted} + ${mib}
    setexpr mib ${mib} * 2
done
if itest ${fitted} == 0; then
    echo "peerlane: cannot tell the size of the RAM. The banner above must show at least @RAM_MIB@ MiB."
elif itest ${fitted} < @RAM_MIB_HEX@; then
    echo "peerlane: this card is for @RAM_MIB@ MiB of RAM, and the board has less."
    echo "peerlane: set board.ram in peerlane.toml to the DDR in the banner above, and build the image again."
    setenv refused 1
elif itest ${fitted} > @RAM_MIB_HEX@; then
    echo "peerlane: Linux gets only @RAM_MIB@ MiB of the RAM. For all, raise board.ram in peerlane.toml and build the image again."
fi

if test "${devtype}" = tftp; then
    setenv root_args "${peerlane_root}"
    setenv load_file tftpboot
    setenv folder peerlane
    setenv advice 'the server. Run scripts/deploy again.'
    # A later try may be from a card.
    setenv devtype
else
    setenv root_args 'root=/dev/mmcblk0p2 rootwait ro'
    setenv load_file ext2load ${devtype} ${devnum}:1
    setenv folder
    setenv advice 'partition 1. Copy the image to the card again.'

    # dd stops at the end of a card that is too small. The third partition's start and size are
    # little-endian words of the first sector.
    ${devtype} dev ${devnum}
    ${devtype} read 6000000 0 1
    setenv end 0
    for byte in 60001e9 60001e8 60001e7 60001e6; do
        setexpr size ${byte} + 4
        setexpr end ${end} * 100
        setexpr.b part *${byte} + *${size}
        setexpr end ${end} + ${part}
    done
    setexpr end ${end} - 1
    if ${devtype} read 6000000 ${end} 1; then
        true
    else
        echo "peerlane: this card is too small for the image that was copied to it. Copy the image to a larger one."
        setenv refused 1
    fi
fi

if itest ${refused} == 0; then
    setenv bootm_size @RAM_HEX@
    # Left from another image, these could put the tree out of Linux's reach.
    setenv bootm_low
    setenv bootm_mapsize
    setenv fdt_high
    # BSD's terminals would be four in five of the devices that udev has to set up.
    setenv bootargs console=ttyS0,115200 pty.legacy_count=0 "${root_args}" '@ARGUMENTS@' ${peerlane_args}
    echo "peerlane: starting Linux with bootm_size=${bootm_size}"

    # Both lie above the 64 MiB that Linux is unpacked into, and are copied down before it starts.
    ${load_file} 6000000 ${folder}/board.dtb && ${load_file} 7000000 ${folder}/uImage && bootm 7000000 - 6000000
    echo "peerlane: cannot start Linux from ${advice}"
fi
