SUMMARY = "Peerlane's C library"
DESCRIPTION = "Lets a program run a stream from the FPGA through a GPU kernel, and take its results."
SECTION = "libs"
LICENSE = "Apache-2.0 | MIT"
LIC_FILES_CHKSUM = "\
    file://LICENSES/Apache-2.0.txt;md5=3b83ef96387f14655fc854ddc3c6bd57 \
    file://LICENSES/MIT.txt;md5=16bbc3d433455d357f3c91db4e9aedec \
"

require peerlane-workspace.inc

inherit cargo peerlane_board

CARGO_BUILD_FLAGS += "--package peerlane-capi"

do_install() {
    oe_runmake -C ${S}/capi install DESTDIR=${D} LIBDIR=${libdir} INCLUDEDIR=${includedir} \
        BUILT=${B}/target/${CARGO_TARGET_SUBDIR}
}
