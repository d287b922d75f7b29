SUMMARY = "An application of Peerlane's C library"
DESCRIPTION = "peerlane-blur takes ten blurred frames from the GPU. Copy this recipe for a program of your own."
SECTION = "examples"
LICENSE = "Apache-2.0 | MIT"
LIC_FILES_CHKSUM = "\
    file://../LICENSES/Apache-2.0.txt;md5=3b83ef96387f14655fc854ddc3c6bd57 \
    file://../LICENSES/MIT.txt;md5=16bbc3d433455d357f3c91db4e9aedec \
"

DEPENDS = "libpeerlane"

require recipes-peerlane/peerlane-checkout.inc

SRC_URI = "\
    file://LICENSES \
    file://examples/blur.c \
"

S = "${UNPACKDIR}/examples"
B = "${WORKDIR}/build"

inherit peerlane_board pkgconfig

do_compile() {
    ${CC} ${CFLAGS} ${LDFLAGS} -o ${B}/peerlane-blur ${S}/blur.c $(pkg-config --cflags --libs peerlane)
}

do_install() {
    install -D -m 0755 -t ${D}${bindir} ${B}/peerlane-blur
}

# For filter.hsaco.
RDEPENDS:${PN} += "peerlane-kernels"
