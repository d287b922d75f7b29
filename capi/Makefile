# Installs the C library that Cargo has built:
#
#     cargo build --release --package peerlane-capi
#     make -C capi install PREFIX=/usr/local

BUILT ?= ../target/release
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include

VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' ../Cargo.toml)
# As in build.rs. It changes when a program that was linked earlier would break.
SONAME := libpeerlane.so.0
PC = $(DESTDIR)$(LIBDIR)/pkgconfig/peerlane.pc

.PHONY: install install-shared install-static install-headers header

install: install-shared install-static

install-shared: install-headers
	install -m 755 "$(BUILT)/libpeerlane_capi.so" "$(DESTDIR)$(LIBDIR)/libpeerlane.so.$(VERSION)"
	ln -sf libpeerlane.so.$(VERSION) "$(DESTDIR)$(LIBDIR)/$(SONAME)"
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libpeerlane.so"

install-static: install-headers
	install -m 644 "$(BUILT)/libpeerlane_capi.a" "$(DESTDIR)$(LIBDIR)/libpeerlane.a"

install-headers:
	install -D -m 644 include/peerlane.h "$(DESTDIR)$(INCLUDEDIR)/peerlane.h"
	install -D -m 644 peerlane.pc.in "$(PC)"
	sed -i 's|@LIBDIR@|$(LIBDIR)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|; s|@VERSION@|$(VERSION)|' "$(PC)"

# Writes the header again from the Rust source.
HEADER ?= include/peerlane.h
header:
	cbindgen --quiet --config cbindgen.toml --output "$(HEADER)" src/lib.rs
