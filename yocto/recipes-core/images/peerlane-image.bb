SUMMARY = "A console image that sets up its FPGA and GPU at boot"
DESCRIPTION = "The smallest system with Peerlane's services, its example kernels and lspci."
SECTION = "base"
LICENSE = "MIT"

inherit core-image peerlane_board

IMAGE_INSTALL = "\
    packagegroup-core-boot \
    pciutils \
    peerlane-kernels \
    peerlane-setup \
    peerlane-stream \
    ${CORE_IMAGE_EXTRA_INSTALL} \
"
IMAGE_LINGUAS = ""

# Room for reports and captured frames, in KiB.
IMAGE_ROOTFS_EXTRA_SPACE = "262144"
