SUMMARY = "Peerlane's services"
DESCRIPTION = "peerlane-setup sets the board up at boot and loads the drivers; peerlane-stream keeps the configured command running; peerlane-card mounts the settings and feeds the watchdog."
SECTION = "base"
LICENSE = "Apache-2.0 | MIT"
LIC_FILES_CHKSUM = "\
    file://LICENSES/Apache-2.0.txt;md5=3b83ef96387f14655fc854ddc3c6bd57 \
    file://LICENSES/MIT.txt;md5=16bbc3d433455d357f3c91db4e9aedec \
"

INHIBIT_DEFAULT_DEPS = "1"

require recipes-peerlane/peerlane-checkout.inc

PEERLANE_FIRMWARE ?= "linux-firmware-amdgpu-polaris12"
PEERLANE_AMDGPU_CONF = "bsp-layer/recipes-kernel/linux/files/amdgpu.conf"

SRC_URI = "\
    file://${PEERLANE_AMDGPU_CONF} \
    file://LICENSES \
    file://services \
"

S = "${UNPACKDIR}"

inherit peerlane_board systemd update-rc.d

PACKAGE_ARCH = "${MACHINE_ARCH}"

SYSTEMD_PACKAGES = "peerlane-card peerlane-setup peerlane-stream"
SYSTEMD_SERVICE:peerlane-card = "peerlane-data.service"
SYSTEMD_SERVICE:peerlane-setup = "peerlane-setup.service"
SYSTEMD_SERVICE:peerlane-stream = "peerlane-stream.service"

# Set up after udev and the modules of /etc/modules; stop streaming before the log does.
INITSCRIPT_PACKAGES = "peerlane-card peerlane-setup peerlane-stream"
INITSCRIPT_NAME:peerlane-card = "peerlane-data"
INITSCRIPT_PARAMS:peerlane-card = "start 49 S ."
INITSCRIPT_NAME:peerlane-setup = "peerlane-setup"
INITSCRIPT_PARAMS:peerlane-setup = "start 50 S ."
INITSCRIPT_NAME:peerlane-stream = "peerlane-stream"
INITSCRIPT_PARAMS:peerlane-stream = "start 90 2 3 4 5 . stop 10 0 1 6 ."

do_compile[noexec] = "1"

do_install() {
    oe_runmake -C ${S}/services DESTDIR=${D} UNITDIR=${systemd_system_unitdir} \
        AMDGPU_CONF=${S}/${PEERLANE_AMDGPU_CONF} \
        ${@bb.utils.contains('DISTRO_FEATURES', 'systemd', 'install-systemd install-card-systemd', 'install-sysvinit install-card-sysvinit', d)}
}

PACKAGES = "peerlane-card peerlane-stream peerlane-setup"

FILES:peerlane-card += "${prefix}/libexec/peerlane-data ${sysconfdir}/init.d/peerlane-data ${systemd_system_unitdir}.conf.d"
FILES:peerlane-stream += "${prefix}/libexec/peerlane ${sysconfdir}/init.d/peerlane-stream"
FILES:peerlane-setup += "${sysconfdir}/init.d/peerlane-setup ${sysconfdir}/modprobe.d"

CONFFILES:peerlane-setup += "${sysconfdir}/modprobe.d/amdgpu.conf"

RDEPENDS:peerlane-card += "\
    e2fsprogs-e2fsck \
    e2fsprogs-resize2fs \
    util-linux-partx \
    util-linux-sfdisk \
    ${@bb.utils.contains('DISTRO_FEATURES', 'systemd', '', 'watchdog-keepalive', d)} \
"
RDEPENDS:peerlane-setup += "\
    ${PEERLANE_FIRMWARE} \
    kernel-module-amdgpu \
    peerlane \
    peerlane-module \
    peerlane-plan \
"
RDEPENDS:peerlane-stream += "peerlane-setup"
