# shellcheck shell=bash
# Sourced by the scripts that boot the x86 PC.

# usage: boot_pc ADDRESS_BITS ARGUMENTS
# Boots Debian's kernel with the files `initramfs` and `settings`, and writes `console` and `output`.
boot_pc() {
    # amdgpu treats a virtual machine differently, so the CPU does not admit to being one.
    timeout --foreground 600 "$("$ROOT/scripts/build/qemu")/qemu-system-x86_64" -nodefaults -display none -no-reboot -L /usr/share/qemu \
        -machine microvm,pcie=on,rtc=on -m 2G -cpu "qemu64,hypervisor=off,phys-bits=$1" \
        -icount shift=0,sleep=off -device pc-slot,settings=settings \
        -kernel "$("$ROOT/scripts/build/pc")/vmlinuz" -initrd initramfs \
        -append "console=ttyS0 reboot=triple panic=-1 oops=panic preempt=none pci=pcie_bus_safe pcie_port_pm=off cryptomgr.notests -- $2" \
        -serial file:console -chardev file,id=output,path=output -device isa-serial,chardev=output,index=1
}
