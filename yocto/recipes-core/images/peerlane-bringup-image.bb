SUMMARY = "Peerlane's card, with the examples and an open console"
DESCRIPTION = "Root logs in on the serial console with no password, so this is not for the field."
SECTION = "base"
LICENSE = "MIT"

require peerlane-image.inc

# scripts/make-image reads this list too.
IMAGE_INSTALL += "\
    peerlane-example \
    peerlane-kernels \
"
# nooelint: oelint.var.badimagefeature.empty-root-password
IMAGE_FEATURES += "empty-root-password"
