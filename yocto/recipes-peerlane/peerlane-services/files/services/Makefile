# Installs the services: for the recipe, for the virtual board, and from the tarball.
# usage: make DESTDIR=ROOT install-systemd|install-sysvinit

AMDGPU_CONF = amdgpu.conf
UNITDIR = /usr/lib/systemd/system

.PHONY: usage install-common install-systemd install-sysvinit install-card-systemd install-card-sysvinit

usage:
	@echo "usage: make DESTDIR=ROOT install-systemd|install-sysvinit" >&2; exit 2

install-common:
	install -D -m 0644 -t "$(DESTDIR)/etc/modprobe.d" "$(AMDGPU_CONF)" peerlane.conf
	install -D -m 0755 -t "$(DESTDIR)/usr/libexec/peerlane" run-command after-run

install-systemd: install-common
	install -D -m 0644 -t "$(DESTDIR)$(UNITDIR)" peerlane-setup.service peerlane-stream.service

install-sysvinit: install-common
	install -D -m 0755 -t "$(DESTDIR)/etc/init.d" peerlane-setup peerlane-stream
	install -D -m 0755 -t "$(DESTDIR)/usr/libexec/peerlane" supervise

# Only for a root that lies on Peerlane's own card.
install-card-systemd:
	install -D -m 0755 -t "$(DESTDIR)/usr/libexec" peerlane-data
	install -D -m 0644 -t "$(DESTDIR)$(UNITDIR)" peerlane-data.service
	install -D -m 0644 watchdog.conf "$(DESTDIR)$(UNITDIR).conf.d/peerlane-watchdog.conf"

install-card-sysvinit:
	install -D -m 0755 -t "$(DESTDIR)/etc/init.d" peerlane-data
