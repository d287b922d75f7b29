SUMMARY = "Peerlane's example GPU kernels"
DESCRIPTION = "The examples of kernels/, compiled beforehand for the E9171, so that no image needs clang."
SECTION = "examples"
LICENSE = "Apache-2.0 | MIT"
LIC_FILES_CHKSUM = "\
    file://../LICENSES/Apache-2.0.txt;md5=3b83ef96387f14655fc854ddc3c6bd57 \
    file://../LICENSES/MIT.txt;md5=16bbc3d433455d357f3c91db4e9aedec \
"

require recipes-peerlane/peerlane-checkout.inc

SRC_URI = "\
    file://LICENSES \
    file://compiled \
    file://kernels/peerlane_kernel.h \
"

S = "${UNPACKDIR}/compiled"

inherit peerlane_kernels

do_install:append() {
    install -D -m 0644 -t ${D}${includedir} ${UNPACKDIR}/kernels/peerlane_kernel.h
}
