# Gives a Linux 6.12 or 6.18 recipe Peerlane's patches and options. In its bbappend:
#
#     require recipes-kernel/linux/peerlane-kernel.inc
#
# It does nothing for a machine without conf/machine/include/peerlane.inc.

require ${@'peerlane-kernel-changes.inc' if 'peerlane_machine' in d.getVar('INHERIT').split() else ''}
