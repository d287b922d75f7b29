SUMMARY = "The device tree, boot script and plan for your board"
DESCRIPTION = "Runs `peerlane plan` on peerlane-config and the tree that PEERLANE_BASE_DTB names, and deploys the result under that tree's name."
SECTION = "bsp"
# The tree is derived from the kernel's.
LICENSE = "GPL-2.0-only"
# nooelint: oelint.var.licenseremotefile
LIC_FILES_CHKSUM = "file://${COMMON_LICENSE_DIR}/GPL-2.0-only;md5=801f80980d171dd6425610833a22dbe6"

DEPENDS = "peerlane-config peerlane-native u-boot-tools-native"
INHIBIT_DEFAULT_DEPS = "1"

SRC_URI = "\
    file://boot.cmd \
    file://make-boot-script \
"

S = "${UNPACKDIR}"
B = "${WORKDIR}/build"

inherit deploy kernel-artifact-names peerlane_board

PACKAGE_ARCH = "${MACHINE_ARCH}"

# Where the kernel recipe would have put the base tree.
KERNEL_DTBDEST ?= "boot"
KERNEL_DTBVENDORED ?= "0"
PEERLANE_DTB_FILE = "${@os.path.basename(d.getVar('PEERLANE_BASE_DTB') or '')}"
PEERLANE_DTB_PATH = "/${KERNEL_DTBDEST}/${@d.getVar('PEERLANE_BASE_DTB' if bb.utils.to_boolean(d.getVar('KERNEL_DTBVENDORED')) else 'PEERLANE_DTB_FILE')}"

do_compile[cleandirs] = "${B}"
do_compile[depends] += "virtual/kernel:do_deploy"
python do_compile() {
    import json
    import subprocess

    base = d.expand('${DEPLOY_DIR_IMAGE}/peerlane-base/${PEERLANE_DTB_FILE}')
    # Run beside the configuration, so that a message names it as its author does.
    plan = subprocess.run(['peerlane', 'plan', 'peerlane.toml', '--dtb', base, '--out', d.getVar('B'), '--json'],
                          cwd=d.expand('${RECIPE_SYSROOT}${sysconfdir}'), capture_output=True, text=True)
    if plan.returncode != 0:
        bb.fatal(plan.stderr.strip() or 'peerlane plan ended with status %d' % plan.returncode)
    for finding in json.loads(plan.stdout)['findings']:
        report = bb.warn if finding['severity'] == 'warning' else bb.note
        report('%s; %s' % (finding['message'], finding['fix']))
    subprocess.run([d.expand('${S}/make-boot-script'), d.getVar('B')], check=True)
}

do_install() {
    install -D -m 0644 -t ${D}${sysconfdir}/peerlane ${B}/plan.json
    install -D -m 0644 ${B}/board.dtb ${D}${PEERLANE_DTB_PATH}
}

do_deploy() {
    install -D -m 0644 -t ${DEPLOYDIR}/peerlane ${B}/*
    install -m 0644 ${B}/board.dtb ${DEPLOYDIR}/${PEERLANE_DTB_FILE}
    if [ -n "${KERNEL_DTB_LINK_NAME}" ]; then
        ln -s ${PEERLANE_DTB_FILE} ${DEPLOYDIR}/$(basename ${PEERLANE_DTB_FILE} .dtb)-${KERNEL_DTB_LINK_NAME}.dtb
    fi
}
addtask deploy after do_compile before do_build

FILES:${PN} += "${PEERLANE_DTB_PATH}"

RDEPENDS:${PN} += "peerlane-config"
