SUMMARY = "Mainline Linux for the T1040 and T1042 reference boards"
DESCRIPTION = "The long-term Linux 6.12 from kernel.org, with Peerlane's patches and options."
HOMEPAGE = "https://www.kernel.org/"
BUGTRACKER = "https://bugzilla.kernel.org/"
SECTION = "kernel"
LICENSE = "GPL-2.0-only"
LIC_FILES_CHKSUM = "file://COPYING;md5=6bc538ed5bd9a7fc9398086aedcd7e46"

DEPENDS += "coreutils-native"

SRC_URI = "\
    ${KERNELORG_MIRROR}/linux/kernel/v6.x/linux-${PV}.tar.xz \
    file://defconfig \
"
# From kernel.org's sha256sums.asc, as Buildroot records it.
SRC_URI[sha256sum] = "949d166a1263bd0cf0c5aab44eeb57869615099e7c48bf88d0e4adb77379b999"

S = "${UNPACKDIR}/linux-${PV}"

inherit kernel

require peerlane-kernel-changes.inc

LINUX_VERSION = "${PV}"

COMPATIBLE_MACHINE = "^t104x-rdb$"
