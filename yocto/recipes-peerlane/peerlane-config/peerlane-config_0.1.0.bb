SUMMARY = "The description of your board and of what it runs"
DESCRIPTION = "Replace peerlane.toml and command with your own, from a bbappend that extends FILESEXTRAPATHS."
SECTION = "base"
LICENSE = "MIT"
# nooelint: oelint.var.licenseremotefile
LIC_FILES_CHKSUM = "file://${COMMON_LICENSE_DIR}/MIT;md5=0835ade698e0bcf8506ecda2f7b4f302"

INHIBIT_DEFAULT_DEPS = "1"

SRC_URI = "\
    file://command \
    file://peerlane.toml \
"

S = "${UNPACKDIR}"

inherit peerlane_board

PACKAGE_ARCH = "${MACHINE_ARCH}"

# What the configuration names, such as a safe frame, is looked for beside it.
PEERLANE_ETC_FILES = "${@__import__('shlex').join(bb.fetch2.decodeurl(it)[2] for it in d.getVar('SRC_URI').split())}"

do_install() {
    for name in ${PEERLANE_ETC_FILES}; do
        [ "$name" = command ] || install -D -m 0644 "${S}/$name" "${D}${sysconfdir}/$name"
    done
    install -D -m 0644 -t ${D}${sysconfdir}/peerlane ${S}/command
}

# peerlane-plan reads the very file that goes into the image.
SYSROOT_DIRS += "${sysconfdir}"

CONFFILES:${PN} += "${sysconfdir}/peerlane.toml ${sysconfdir}/peerlane/command"
