SUMMARY = "Peerlane's example GPU kernels"
DESCRIPTION = "An image filter and a state-space controller, compiled for the E9171."
SECTION = "examples"
LICENSE = "Apache-2.0 | MIT"
LIC_FILES_CHKSUM = "\
    file://../LICENSES/Apache-2.0.txt;md5=3b83ef96387f14655fc854ddc3c6bd57 \
    file://../LICENSES/MIT.txt;md5=16bbc3d433455d357f3c91db4e9aedec \
"

require recipes-peerlane/peerlane-checkout.inc

SRC_URI = "\
    file://LICENSES \
    file://kernels \
"

S = "${UNPACKDIR}/kernels"

inherit peerlane_opencl

PEERLANE_KERNELS = "controller.cl filter.cl"

do_install:append() {
    install -D -m 0644 -t ${D}${includedir} ${S}/peerlane_kernel.h
}
