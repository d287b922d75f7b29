# shellcheck shell=bash disable=SC2154 # The parts of scripts/make-image share their variables.
# Fills $root with Debian's stand-ins for the packages that the bring-up image's recipe lists.

IMAGES=yocto/recipes-core/images RECIPES=yocto/recipes-peerlane
SERVICES=$RECIPES/peerlane-services/files/services

# usage: add_build FOLDER
add_build() {
    cp --archive --remove-destination "$1/root/." "$root/"
}

add_services() {
    make --silent -C "$ROOT/$SERVICES" DESTDIR="$root" AMDGPU_CONF="$ROOT/bsp-layer/recipes-kernel/linux/files/amdgpu.conf" "$1"
}

add_packagegroup_core_boot() {
    add_build "$PEERLANE_BUILT_busybox"
    add_build "$PEERLANE_BUILT_systemd"
    cp -r "$ROOT/scripts/lib/image/etc" "$root/"
    mkdir -p "$root"/{dev,proc,root,run,sys,tmp,var/log}
    touch "$root/etc/machine-id"
    ln -sf ../usr/lib/systemd/systemd "$root/sbin/init"
    for name in halt poweroff reboot; do
        ln -sf ../usr/bin/systemctl "$root/sbin/$name"
    done
    systemctl --quiet --root="$root" set-default multi-user.target
    systemctl --quiet --root="$root" mask getty.target systemd-journal-catalog-update systemd-machine-id-commit
    systemctl --quiet --root="$root" enable console
}

# Only the static library is built here, and the example has it linked in.
add_libpeerlane() {
    :
}

add_pciutils() {
    install -D -t "$root/usr/bin" "$PEERLANE_BUILT_card_tools/lspci"
}

add_peerlane_card() {
    add_build "$PEERLANE_BUILT_card_tools"
    add_services install-card-systemd
    systemctl --quiet --root="$root" enable peerlane-data
}

add_peerlane_setup() {
    install -D -t "$root/usr/bin" "$programs/e5500/peerlane"
    cross_make --silent -C "$linux" INSTALL_MOD_PATH="$root" modules_install
    cross_make --silent -C "$linux" INSTALL_MOD_PATH="$root" M="$PEERLANE_BUILT_module_shipped" modules_install
    rm "$root"/lib/modules/*/build
    install -D -m 644 -t "$root/lib/firmware/amdgpu" "$PEERLANE_BUILT_firmware"/polaris12_*.bin
    install -D -m 644 "$config" "$root/etc/peerlane.toml"
    install -D -m 644 -t "$root/etc/peerlane" "$work/plan/plan.json" "$ROOT/$RECIPES/peerlane-config/peerlane-config/command"
    add_services install-systemd
    systemctl --quiet --root="$root" enable peerlane-setup
}

add_peerlane_stream() {
    systemctl --quiet --root="$root" enable peerlane-stream
}

add_peerlane_example() {
    local flags top=$PEERLANE_BUILT_library/e5500
    read -ra flags < <(PKG_CONFIG_SYSROOT_DIR=$top PKG_CONFIG_LIBDIR=$top/usr/lib/pkgconfig pkg-config --static --cflags --libs peerlane)
    powerpc64-linux-gnu-gcc -mcpu=e5500 -O2 -static-libgcc -s -o "$root/usr/bin/peerlane-blur" "$ROOT/examples/blur.c" "${flags[@]}"
}

add_peerlane_kernels() {
    install -D -m 644 -t "$root/usr/share/peerlane/kernels" "$PEERLANE_BUILT_kernels"/*.hsaco
}

install_packages() {
    local package
    need busybox systemd card-tools module-shipped firmware library kernels
    mkdir "$root"
    sed -n '/^IMAGE_INSTALL /,/^"/s/^ *\([a-z-]*\) \\$/\1/p' "$ROOT/$IMAGES"/peerlane-{image.inc,bringup-image.bb} >"$work/packages"
    while read -r package; do
        [ "$(type -t "add_${package//-/_}")" ] || die "scripts/lib/image/packages.sh has nothing for the package $package"
        "add_${package//-/_}" </dev/null
    done <"$work/packages"
}
