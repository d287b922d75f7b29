# Lets SRC_URI name files of the checkout that holds this layer, even if the layer is reached
# through a link.

# nooelint: oelint.vars.fileextrapaths,oelint.vars.outofcontext
FILESEXTRAPATHS:prepend := "${@os.path.realpath(d.expand('${THISDIR}/../..'))}:"
