SUMMARY = "Moves frames between an FPGA and a GPU on a QorIQ board"
DESCRIPTION = "The peerlane program: it plans the address map, sets it up, finds faults and streams."
SECTION = "console/utils"
LICENSE = "Apache-2.0 | MIT"
LIC_FILES_CHKSUM = "\
    file://LICENSES/Apache-2.0.txt;md5=3b83ef96387f14655fc854ddc3c6bd57 \
    file://LICENSES/MIT.txt;md5=16bbc3d433455d357f3c91db4e9aedec \
"

require recipes-peerlane/peerlane-checkout.inc
require peerlane-crates.inc

SRC_URI += "\
    file://Cargo.lock;subdir=${BP} \
    file://Cargo.toml;subdir=${BP} \
    file://LICENSES;subdir=${BP} \
    file://kernels;subdir=${BP} \
    file://run-ptest \
"

inherit cargo peerlane_board ptest

CARGO_BUILD_FLAGS += "--package peerlane-cli"

BBCLASSEXTEND = "native"
