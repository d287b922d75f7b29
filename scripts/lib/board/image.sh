# shellcheck shell=bash disable=SC2034,SC2154 # The parts of scripts/board share their variables.
# Boots a card's image. No U-Boot for a T1040 is packaged, so Debian's for QEMU's ppce500 runs the
# card's script, with the card as a virtio disk. What it leaves in DDR then starts on our board.

U_BOOT=/usr/lib/u-boot/qemu-ppce500/uboot.elf
# Clear of what the boot script loads.
LAW_PAGE=0x0fff0000
# U-Boot refuses a tree that has the SoC's registers elsewhere than its own tree has.
# shellcheck disable=SC2016 # It is U-Boot's variable.
MOVE_REGISTERS='fdt addr ${fdtcontroladdr}; fdt set /soc ranges <0 0xf 0xfe000000 0x100000>'

# usage: order_of NUMBER
# Its logarithm to base 2, rounded up.
order_of() {
    local order=0
    while ((1 << order < $1)); do order=$((order + 1)); done
    echo "$order"
}

# usage: ddr_law BYTES
ddr_law() {
    echo $(($1 ? 0x81000000 | $(order_of "$1") - 1 : 0))
}

build_laws() {
    local first=$((1 << $(order_of $((ram + 1))) - 1))
    powerpc64-linux-gnu-gcc -mcpu=e5500 -nostdlib -static -Wl,--oformat=binary,--build-id=none,--entry=0 -o "$work/laws" \
        -DPAGE=$LAW_PAGE -DLAST="$(ddr_law "$first")" -DBEFORE_LAST="$(ddr_law $((ram - first)))" "$ROOT/virtual-board/guest/laws.S"
}

insert_card() {
    ram=${plan_options[1]-2G} ram=${ram^^}
    ram=$(numfmt --from=iec "$(sed -E 's/ |I?B$//g' <<<"$ram")" 2>/dev/null) || ram=0
    ((ram >= 1 << 30 && ram <= 16 << 30)) || die "--ram takes from 1G to 16G"
    cp --sparse=always --no-preserve=mode -- "$image" "$work/card"
    # QEMU's cards have such sizes alone.
    truncate --size=$((1 << $(order_of "$(stat --format=%s "$work/card")"))) "$work/card"
}

# Sets what U-Boot gets and is told.
prepare_disk() {
    u_boot_devices=(-drive "if=none,id=card,format=raw,readonly=on,file=$work/card" -device "virtio-blk-pci,drive=card")
    {
        echo 'setenv devtype virtio'
        card_commands
    } >"$work/commands"
    sed -i '/^setenv bootcmd/s/mmc rescan && ext2load mmc/virtio scan \&\& ext2load virtio/' "$work/commands"
}

run_u_boot() {
    local status=0 commands number size
    build_laws
    timeout --foreground "$limit" "$("$ROOT/scripts/build/qemu-stock")/qemu-system-ppc64" -M ppce500 -cpu e5500 -smp 4 -m 2G \
        -nodefaults -display none -no-reboot -bios "$U_BOOT" -S -gdb "unix:$work/gdb,server=on,wait=off" \
        -device "loader,file=$work/laws,addr=$LAW_PAGE,force-raw=on" "${u_boot_devices[@]}" \
        -chardev "pipe,id=console,path=$work/u-boot,logfile=$work/console" -serial chardev:console \
        2> >(grep -v 'terminating on signal' >&2) &
    qemu_pid=$!
    mapfile -t commands <"$work/commands"
    "$ROOT/scripts/lib/board/console.py" u-boot "$work" "go $LAW_PAGE" "$MOVE_REGISTERS" "${commands[@]}" || status=$?
    kill "$qemu_pid" 2>/dev/null || true
    wait "$qemu_pid" || [ $? != 124 ] || status=124
    qemu_pid=''
    save_log
    [ "$status" != 124 ] || fail 124 "no result within $limit seconds"
    [ "$status" = 0 ] || fail 125 "U-Boot did not start Linux"
    # A T1040's U-Boot gives Linux this much RAM, and this one leaves the tree's alone.
    size=$(sed -n 's/^peerlane: .* bootm_size=\([0-9a-f]*\).*/0x\1/p' "$work/console") size=${size:-$ram}
    fdtput --type=u "$work/board.dtb" /memory reg 0 0 $((size >> 32)) $((size & 0xffffffff))
    controller=1
    for number in 0 1 2 3; do
        ! fdtget "$work/board.dtb" "/pcie@ffe2$((4 + number))0000" peerlane,laws &>/dev/null || controller=$number
    done
}

# Sets what `boot` gives QEMU. With a command, someone logs in and types it.
prepare_image() {
    insert_card
    mkfifo "$work"/{u-boot,linux}.{in,out}
    linux_network=$NETWORK
    if [ "$netboot" ]; then prepare_servers; else prepare_disk; fi
    run_u_boot
    boot_files=(-kernel "$work/memory" -drive "if=sd,format=raw,file=$work/card" -nic "$linux_network")
    local log_to="logfile=$work/console,logappend=on"
    if [ "$real_time" = on ]; then
        console=(-chardev "stdio,id=console,mux=on,signal=off,$log_to" -serial chardev:console)
        return
    fi
    console=(-chardev "pipe,id=console,path=$work/linux,$log_to" -serial chardev:console)
    cp "$ROOT/virtual-board/guest/init" "$root/etc/board/"
    "$ROOT/scripts/lib/board/console.py" linux "$work" "$root/etc/board/"* &
    typist_pid=$!
}
