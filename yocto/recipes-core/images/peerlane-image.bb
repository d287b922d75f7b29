SUMMARY = "A card that sets up its FPGA and GPU at boot"
DESCRIPTION = "The smallest system with Peerlane's services and its C library, on a read-only root. Nobody can log in."
SECTION = "base"
LICENSE = "MIT"

require peerlane-image.inc
