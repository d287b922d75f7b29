SUMMARY = "Moves frames between an FPGA and a GPU on a QorIQ board"
DESCRIPTION = "The peerlane program: it plans the address map, sets it up, finds faults and streams."
SECTION = "console/utils"
LICENSE = "Apache-2.0 | MIT"
LIC_FILES_CHKSUM = "\
    file://LICENSES/Apache-2.0.txt;md5=3b83ef96387f14655fc854ddc3c6bd57 \
    file://LICENSES/MIT.txt;md5=16bbc3d433455d357f3c91db4e9aedec \
"

DEPENDS:append:class-target = " peerlane-native"

require peerlane-workspace.inc

SRC_URI += "file://run-ptest"

inherit cargo peerlane_board ptest

CARGO_BUILD_FLAGS += "--package peerlane-cli"

# The board's program cannot run here, and the native one has the same commands. It must not write
# in do_install: it renames files without the C library, which pseudo does not see and then aborts on.
do_compile:append:class-target() {
    rm -rf ${B}/share
    peerlane manual ${B}/share
}

do_install:append:class-target() {
    install -d ${D}${datadir}
    cp -R ${B}/share/. ${D}${datadir}
}

PACKAGES =+ "${PN}-bash-completion ${PN}-fish-completion ${PN}-zsh-completion"
FILES:${PN}-bash-completion += "${datadir}/bash-completion"
FILES:${PN}-fish-completion += "${datadir}/fish"
FILES:${PN}-zsh-completion += "${datadir}/zsh"

BBCLASSEXTEND = "native"
