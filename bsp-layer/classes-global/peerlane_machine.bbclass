# The part of conf/machine/include/peerlane.inc that needs code: refusing a machine that cannot
# work before anything is built, and reaching recipes whose names we do not know.

def peerlane_machine_faults(d):
    features = set(d.getVar('TUNE_FEATURES').split())
    if not {'m64', 'e5500'} <= features:
        yield ('Peerlane needs a 64-bit e5500, but the tune is %s. Choose the 64-bit machine (its name '
               'usually ends in -64b), or set DEFAULTTUNE = "ppc64e5500".' % d.getVar('DEFAULTTUNE'))

    if d.getVar('TCLIBC') != 'glibc':
        yield ('Peerlane needs glibc: on big-endian powerpc64, Rust is built for ELFv1 and musl for '
               'ELFv2. Set TCLIBC = "glibc".')

    base = d.getVar('PEERLANE_BASE_DTB')
    trees = (d.getVar('KERNEL_DEVICETREE') or '').split()
    if base not in trees:
        yield ('PEERLANE_BASE_DTB is "%s". Set it to the tree that your board boots, which the kernel '
               'recipe must build: one of KERNEL_DEVICETREE, which is "%s".' % (base, ' '.join(trees)))

python peerlane_check_machine() {
    faults = list(peerlane_machine_faults(d))
    if faults:
        bb.fatal('\n'.join(faults))
}
peerlane_check_machine[doc] = "Refuses a machine on which Peerlane cannot work"
addhandler peerlane_check_machine
peerlane_check_machine[eventmask] = "bb.event.SanityCheck"

# nooelint: oelint.task.noanonpython
python () {
    name = d.getVar('PN')

    if name == d.getVar('PREFERRED_PROVIDER_virtual/kernel') and not d.getVar('PEERLANE_KERNEL_OPTIONS'):
        raise bb.parse.SkipRecipe('it lacks Peerlane\'s patches. Put "require recipes-kernel/linux/'
                                  'peerlane-kernel.inc" into %s_%%.bbappend in your layer' % name)

    # A FIT takes its trees from the deploy folder, where ours must be by then.
    if bb.data.inherits_class('kernel-fit-image', d) and d.getVar('PEERLANE_REPLACED_DTB'):
        d.appendVarFlag('do_compile', 'depends', ' peerlane-plan:do_deploy')

    # LLVM has the GPU's back end only in a distribution with OpenGL or OpenCL. Scarthgap's always has.
    if name == 'llvm-native' and 'AMDGPU' not in (d.getVar('LLVM_TARGETS_TO_BUILD') or 'AMDGPU').split(';'):
        d.prependVar('LLVM_TARGETS_TO_BUILD', 'AMDGPU;')
    # The rest of libclc needs the other back ends of such a distribution.
    if name == 'libclc-native' and not bb.utils.filter('DISTRO_FEATURES', 'opencl opengl vulkan', d):
        d.setVar('LIBCLC_TARGETS', 'amdgcn-amd-amdhsa')
}
