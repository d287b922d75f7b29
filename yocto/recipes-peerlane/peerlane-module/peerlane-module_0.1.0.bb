SUMMARY = "Peerlane's kernel module"
DESCRIPTION = "peerlane.ko shares the reserved pool and the cards' BARs as dma-bufs, and stops DMA when their user dies."
SECTION = "kernel/modules"
LICENSE = "GPL-2.0-only"
LIC_FILES_CHKSUM = "file://../LICENSES/GPL-2.0.txt;md5=b234ee4d69f5fce4486a80fdaf4a4263"

require recipes-peerlane/peerlane-checkout.inc

SRC_URI = "\
    file://LICENSES/GPL-2.0.txt \
    file://driver \
"

S = "${UNPACKDIR}/driver"

inherit module peerlane_board

# The module has a Kbuild file and no Makefile of its own.
EXTRA_OEMAKE += "-C ${STAGING_KERNEL_DIR} M=${S}"
# nooelint: oelint.vars.mispell.unknown
MAKE_TARGETS = "modules"
