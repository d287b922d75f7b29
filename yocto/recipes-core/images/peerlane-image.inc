# What the card holds, for the field and for bring-up alike.

inherit core-image peerlane_board

# scripts/make-image reads this list too.
IMAGE_INSTALL = "\
    libpeerlane \
    packagegroup-core-boot \
    pciutils \
    peerlane-card \
    peerlane-setup \
    peerlane-stream \
    ${CORE_IMAGE_EXTRA_INSTALL} \
"
IMAGE_LINGUAS = ""
IMAGE_FEATURES += "read-only-rootfs"

# For the SDK: peerlane.h, peerlane.pc and both libraries.
TOOLCHAIN_TARGET_TASK:append = " libpeerlane-dev libpeerlane-staticdev"

IMAGE_FSTYPES += "wic wic.bmap"
WKS_FILE = "peerlane.wks.in"
# The kickstart file uses it.
# nooelint: oelint.vars.mispell.unknown
PEERLANE_WIC_BOOT ?= "bootimg_partition"
# The default has tools for every other file system and boot loader.
WKS_FILE_DEPENDS = "bmaptool-native e2fsprogs-native wic-native"
IMAGE_BOOT_FILES = "peerlane/board.dtb;board.dtb peerlane/boot.scr;boot.scr uImage"

PEERLANE_MOVE_SETTINGS := "${THISDIR}/move-settings"

peerlane_move_settings[doc] = "Moves what may change to the card's third partition"
peerlane_move_settings() {
    ${PEERLANE_MOVE_SETTINGS} ${IMAGE_ROOTFS} ${ROOT_HOME}
}
ROOTFS_POSTPROCESS_COMMAND += "peerlane_move_settings"
do_rootfs[file-checksums] += "${PEERLANE_MOVE_SETTINGS}:True"
