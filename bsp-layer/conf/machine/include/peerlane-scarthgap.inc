# All that differs on scarthgap (Yocto 5.0).

UNPACKDIR ?= "${WORKDIR}"
PEERLANE_FIRMWARE = "linux-firmware-amdgpu"

# Its FIT is made in the kernel's recipe, before there is a planned tree.
KERNEL_CLASSES:remove = "kernel-fit-extra-artifacts"
EXTRA_IMAGEDEPENDS:remove = "linux-yocto-fitimage:do_deploy"

# wic is one of core's scripts, and looks in another folder.
WKS_FILE_DEPENDS:remove = "wic-native"
WKS_SEARCH_PATH:append = ":${@':'.join(it + '/files/wic' for it in d.getVar('BBPATH').split(':'))}"
PEERLANE_WIC_BOOT = "bootimg-partition"
