# What peerlane-kernel.inc does to a kernel recipe. Recipes make their .config in different ways, so
# this relies on kernel.bbclass alone.

def peerlane_linux_series(d):
    version = d.getVar('LINUX_VERSION') or d.getVar('PV')
    return '.'.join(version.split('+')[0].split('.')[:2])

def peerlane_patches(d):
    import glob
    top = d.getVar('PEERLANE_KERNEL_FILES')
    # A patch that comes or goes changes its folder, and the recipe is parsed again.
    for folder in glob.glob(glob.escape(top) + '/**/', recursive=True):
        bb.parse.mark_dependency(d, folder)
    # A folder that is named for a Linux has the patches that it alone needs, and ports of the others.
    patches = {}
    for pattern in ('*/*.patch', '*/%s/*.patch' % peerlane_linux_series(d)):
        for path in glob.glob(os.path.join(glob.escape(top), pattern)):
            path = os.path.relpath(path, top)
            patches[path.split('/')[0] + '/' + os.path.basename(path)] = path
    return ['file://' + patches[name] for name in sorted(patches)]

PEERLANE_KERNEL_FILES := "${THISDIR}/files"
PEERLANE_PATCHES = "${@' '.join(peerlane_patches(d))}"
PEERLANE_KERNEL_OPTIONS = "${UNPACKDIR}/peerlane.cfg"

# nooelint: oelint.vars.fileextrapaths,oelint.vars.outofcontext
FILESEXTRAPATHS:prepend := "${PEERLANE_KERNEL_FILES}:"
SRC_URI:append = " ${PEERLANE_PATCHES} file://peerlane.cfg"

# nooelint: oelint.task.noanonpython
python () {
    if peerlane_linux_series(d) not in ('6.12', '6.18'):
        raise bb.parse.SkipRecipe('Peerlane\'s patches and module need Linux 6.12 or 6.18, and this is %s. Select a '
                                  '6.12 recipe with PREFERRED_VERSION_%s, or start one from linux-peerlane'
                                  % (peerlane_linux_series(d), d.getVar('PN')))
}

do_configure:append() {
    (cd ${B} && ${S}/scripts/kconfig/merge_config.sh -m .config ${PEERLANE_KERNEL_OPTIONS})
    oe_runmake -C ${S} O=${B} olddefconfig
}

# Kconfig drops an option whose dependencies are unmet without a word. This runs last of all, so
# that it also sees the work of menuconfig and of later appends.
peerlane_check_options() {
    lost=""
    for option in CONFIG_PPC64=y CONFIG_FSL_PCI=y $(grep ^CONFIG_ ${PEERLANE_KERNEL_OPTIONS}); do
        grep -qxF "$option" ${B}/.config || lost="$lost $option"
    done
    if [ -n "$lost" ]; then
        bbfatal "The kernel's configuration lacks options that Peerlane needs:$lost. Turn on what they depend on, which 'bitbake -c menuconfig virtual/kernel' shows, and remove whatever turns them off."
    fi
    if grep -qx CONFIG_PCIEAER=y ${B}/.config; then
        bbfatal "With CONFIG_PCIEAER, a stream could miss a lost request and pass a wrong frame on. Remove whatever turns it on."
    fi
    if grep -qx CONFIG_IO_STRICT_DEVMEM=y ${B}/.config; then
        bbwarn "With CONFIG_IO_STRICT_DEVMEM, 'peerlane apply' works only if the kernel is booted with iomem=relaxed."
    fi
}
peerlane_check_options[doc] = "Fails if the configuration has lost an option that Peerlane needs"
do_compile[prefuncs] += "peerlane_check_options"

# A relocatable Linux, as ours is, has these by design.
# nooelint: oelint.vars.insaneskip,oelint.vars.specific
INSANE_SKIP:${KERNEL_PACKAGE_NAME}-vmlinux += "textrel"

# The base tree is built but set aside, so that nothing installs or deploys it under the name that
# the planned one takes.
KERNEL_DEVICETREE:remove = "${PEERLANE_REPLACED_DTB}"
# nooelint: oelint.vars.pkgspecific.ALLOW_EMPTY,oelint.vars.specific
ALLOW_EMPTY:${KERNEL_PACKAGE_NAME}-devicetree = "1"

do_compile:append() {
    if [ -n "${PEERLANE_REPLACED_DTB}" ]; then
        if [ -n "${KERNEL_DTC_FLAGS}" ]; then
            export DTC_FLAGS="${KERNEL_DTC_FLAGS}"
        fi
        oe_runmake ${PEERLANE_REPLACED_DTB} ${KERNEL_EXTRA_ARGS}
    fi
}

do_deploy:append() {
    if [ -n "${PEERLANE_REPLACED_DTB}" ]; then
        install -D -m 0644 -t ${DEPLOYDIR}/${KERNEL_DEPLOYSUBDIR}/peerlane-base \
            "$(get_real_dtb_path_in_kernel ${PEERLANE_REPLACED_DTB})"
    fi
}
