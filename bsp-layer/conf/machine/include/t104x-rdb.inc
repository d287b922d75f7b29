# What the T1040 and T1042 reference boards share. They keep the U-Boot, the RCW and the Frame
# Manager's microcode that they have in flash, so none of those is built.

DEFAULTTUNE ?= "ppc64e5500"
require conf/machine/include/powerpc/tune-ppce5500.inc
require conf/machine/include/peerlane.inc

MACHINEOVERRIDES =. "t104x-rdb:"
MACHINE_FEATURES = "ext2 pci serial usbhost vfat"
SERIAL_CONSOLES = "115200;ttyS0"
USE_VT ?= "0"

PREFERRED_PROVIDER_virtual/kernel ?= "linux-peerlane"
KERNEL_DEVICETREE ?= "${PEERLANE_BASE_DTB}"
KERNEL_IMAGETYPE ?= "uImage"
KERNEL_CLASSES += "kernel-uimage kernel-fit-extra-artifacts"
UBOOT_ENTRYPOINT = "0x0"
UBOOT_LOADADDRESS = "0x0"

EXTRA_IMAGEDEPENDS += "linux-yocto-fitimage:do_deploy"
IMAGE_FSTYPES ?= "ext4 tar.gz"
