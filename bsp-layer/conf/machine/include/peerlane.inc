# Makes an e5500 machine fit for Peerlane. Require it from the machine's file or from local.conf,
# and name the board's tree, as it stands in KERNEL_DEVICETREE:
#
#     require conf/machine/include/peerlane.inc
#     PEERLANE_BASE_DTB = "fsl/t1042d4rdb.dtb"

INHERIT += "peerlane_machine"

require ${@bb.utils.contains('LAYERSERIES_CORENAMES', 'scarthgap', 'peerlane-scarthgap.inc', '', d)}

# Rust's default for powerpc64 uses AltiVec, which the e5500 lacks. Set here, the flag reaches the
# standard library too.
RUSTFLAGS:append:class-target = " -C target-cpu=e5500"

PEERLANE_BASE_DTB ??= ""

# The software layer's peerlane-plan deploys its tree in place of this one. Without that layer the
# machine keeps its own.
PEERLANE_REPLACED_DTB = "${@bb.utils.contains('BBFILE_COLLECTIONS', 'peerlane', '${PEERLANE_BASE_DTB}', '', d)}"
EXTRA_IMAGEDEPENDS:append = " ${@'peerlane-plan:do_deploy' if d.getVar('PEERLANE_REPLACED_DTB') else ''}"
