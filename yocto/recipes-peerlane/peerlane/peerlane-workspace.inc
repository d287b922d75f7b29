# The Cargo workspace, from which the program and the C library are built.

require recipes-peerlane/peerlane-checkout.inc
require peerlane-crates.inc

SRC_URI += "\
    file://Cargo.lock;subdir=${BP} \
    file://Cargo.toml;subdir=${BP} \
    file://LICENSES;subdir=${BP} \
    file://examples;subdir=${BP} \
    file://kernels;subdir=${BP} \
"

# Cargo would say so only once Rust has been built.
# nooelint: oelint.task.noanonpython
python () {
    version = (d.getVar('RUSTVERSION') or '1.94').rstrip('%')
    if bb.utils.vercmp_string(version, '1.94') < 0:
        raise bb.parse.SkipRecipe('Peerlane needs Rust 1.94, and this is %s. Add the branch scarthgap/rust '
                                  'of meta-lts-mixins to your layers, or update it' % version)
}
