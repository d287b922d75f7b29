SUMMARY = "Mainline Linux for the T1040 and T1042 reference boards"
DESCRIPTION = "The long-term Linux 6.12 that Peerlane is tested on, with its patches and options."
HOMEPAGE = "https://www.kernel.org/"
BUGTRACKER = "https://bugzilla.kernel.org/"
SECTION = "kernel"
LICENSE = "GPL-2.0-only"
LIC_FILES_CHKSUM = "file://COPYING;md5=6bc538ed5bd9a7fc9398086aedcd7e46"

DEPENDS += "coreutils-native"

# Debian's archive of kernel.org's release, less a few files that are not free. The tests' Linux is
# made from it. Both sums are those of Debian's signed linux-6.12_${PV}-1~deb12u1.dsc.
PEERLANE_LINUX_SHA1 = "e469d2ebb6fb7a2006ca9bdb22011292432be799"
SRC_URI = "\
    https://snapshot.debian.org/file/${PEERLANE_LINUX_SHA1};downloadfilename=linux-6.12_${PV}.orig.tar.xz \
    file://defconfig \
"
SRC_URI[sha256sum] = "a56acb0770104b4aa279ad3e4745e61cf0003086c9506e306e177453331d1bec"

inherit kernel

# After the class, which sets its own.
S = "${UNPACKDIR}/linux-6.12-${PV}"

require peerlane-kernel-changes.inc

LINUX_VERSION = "${PV}"

# The include runs Kconfig once it has added its options. A run before that would settle
# defaults without them, and so give another configuration than the one that is tested.
KERNEL_CONFIG_COMMAND = "true"

COMPATIBLE_MACHINE = "^t104x-rdb$"
