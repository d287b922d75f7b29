# Installs the GPU kernels that ${B} holds, as `peerlane compile` wrote them. By itself it builds nothing.

inherit peerlane_board

INHIBIT_DEFAULT_DEPS = "1"

peerlane_kernels_do_install[doc] = "Installs each kernel"
peerlane_kernels_do_install() {
    install -D -m 0644 -t ${D}${datadir}/peerlane/kernels ${B}/*.hsaco
}

EXPORT_FUNCTIONS do_install

FILES:${PN} += "${datadir}/peerlane/kernels"

# These ELF files are the GPU's: the CPU's tools can neither strip nor judge them.
INHIBIT_PACKAGE_DEBUG_SPLIT = "1"
INHIBIT_PACKAGE_STRIP = "1"
EXCLUDE_FROM_SHLIBS = "1"
# nooelint: oelint.vars.insaneskip
INSANE_SKIP:${PN} += "arch ldflags"
