# Compiles OpenCL C kernels and chains for the E9171, checks that Peerlane can launch them, and
# installs each NAME.cl or NAME.toml as /usr/share/peerlane/kernels/NAME.hsaco.
#
#     SRC_URI = "file://sharpen.cl"
#     S = "${UNPACKDIR}"
#     inherit peerlane_opencl

inherit peerlane_kernels

# The kernels and chains, relative to S. A chain's own sources are not named here.
PEERLANE_KERNELS ?= "*.cl"
# -I and -D options for `peerlane compile`.
PEERLANE_KERNEL_FLAGS ?= ""

DEPENDS += "clang-native libclc-native lld-native peerlane-native"

B = "${WORKDIR}/build"

do_compile[cleandirs] = "${B}"
peerlane_opencl_do_compile[doc] = "Compiles and checks each kernel"
peerlane_opencl_do_compile() {
    cd ${S}
    for source in ${PEERLANE_KERNELS}; do
        [ -f "$source" ] || bbfatal "${S} has no $source. Add it to SRC_URI, or correct PEERLANE_KERNELS."
        object="${B}/$(basename "$source" | sed 's/\.[^.]*$//').hsaco"
        [ ! -e "$object" ] || bbfatal "Two kernels would both be installed as $(basename "$object"). Rename $source."
        said=$(peerlane compile "$source" -o "$object" --clang clang --linker ld.lld --no-cuda \
            --libclc ${STAGING_DATADIR_NATIVE}/clc ${PEERLANE_KERNEL_FLAGS} 2>&1) || bbfatal "$said"
        echo "$said"
    done
}

EXPORT_FUNCTIONS do_compile
