# The Cargo workspace, from which the program and the C library are built.

require recipes-peerlane/peerlane-checkout.inc
require peerlane-crates.inc

SRC_URI += "\
    file://Cargo.lock;subdir=${BP} \
    file://Cargo.toml;subdir=${BP} \
    file://LICENSES;subdir=${BP} \
    file://kernels;subdir=${BP} \
"
