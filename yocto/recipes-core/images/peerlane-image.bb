SUMMARY = "A console image that sets up its FPGA and GPU at boot"
DESCRIPTION = "The smallest system with Peerlane's services, its C library, its examples and lspci."
SECTION = "base"
LICENSE = "MIT"

inherit core-image peerlane_board

IMAGE_INSTALL = "\
    libpeerlane \
    packagegroup-core-boot \
    pciutils \
    peerlane-example \
    peerlane-kernels \
    peerlane-setup \
    peerlane-stream \
    ${CORE_IMAGE_EXTRA_INSTALL} \
"
IMAGE_LINGUAS = ""

# For the SDK: peerlane.h, peerlane.pc and both libraries.
TOOLCHAIN_TARGET_TASK:append = " libpeerlane-dev libpeerlane-staticdev"

# Room for reports and captured frames, in KiB.
IMAGE_ROOTFS_EXTRA_SPACE = "262144"
