# Compiles OpenCL C kernels for the E9171, checks that Peerlane can launch them, and installs each
# NAME.cl as /usr/share/peerlane/kernels/NAME.hsaco.
#
#     SRC_URI = "file://sharpen.cl"
#     S = "${UNPACKDIR}"
#     inherit peerlane_opencl

inherit peerlane_board

# The sources, relative to S.
PEERLANE_KERNELS ?= "*.cl"
# -I and -D options for `peerlane compile`.
PEERLANE_KERNEL_FLAGS ?= ""

DEPENDS += "clang-native lld-native peerlane-native"
INHIBIT_DEFAULT_DEPS = "1"

B = "${WORKDIR}/build"

do_compile[cleandirs] = "${B}"
peerlane_opencl_do_compile[doc] = "Compiles and checks each kernel"
peerlane_opencl_do_compile() {
    cd ${S}
    for source in ${PEERLANE_KERNELS}; do
        [ -f "$source" ] || bbfatal "${S} has no $source. Add it to SRC_URI, or correct PEERLANE_KERNELS."
        object="${B}/$(basename "$source" .cl).hsaco"
        [ ! -e "$object" ] || bbfatal "Two kernels would both be installed as $(basename "$object"). Rename $source."
        said=$(peerlane compile "$source" -o "$object" --clang clang --linker ld.lld ${PEERLANE_KERNEL_FLAGS} 2>&1) ||
            bbfatal "$said"
        echo "$said"
    done
}

peerlane_opencl_do_install[doc] = "Installs each kernel"
peerlane_opencl_do_install() {
    install -D -m 0644 -t ${D}${datadir}/peerlane/kernels ${B}/*.hsaco
}

EXPORT_FUNCTIONS do_compile do_install

FILES:${PN} += "${datadir}/peerlane/kernels"

# These ELF files are the GPU's: the CPU's tools can neither strip nor judge them.
INHIBIT_PACKAGE_DEBUG_SPLIT = "1"
INHIBIT_PACKAGE_STRIP = "1"
EXCLUDE_FROM_SHLIBS = "1"
# nooelint: oelint.vars.insaneskip
INSANE_SKIP:${PN} += "arch ldflags"
