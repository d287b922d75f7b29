//! What of the Yocto layers needs Linux's source or the program. `tests/layers/` has the rest.

use std::fs;
use std::process::Command;

use system_tests::{bash, built, output_of, peerlane, root};
use tempfile::TempDir;

const LINUX: &str = "bsp-layer/recipes-kernel/linux";

#[test]
fn kconfig_keeps_every_option_of_the_board_defconfig() {
    let wanted = ["linux-peerlane/defconfig", "files/peerlane.cfg"]
        .map(|name| fs::read_to_string(root().join(LINUX).join(name)).unwrap())
        .concat();
    let scratch = TempDir::new().unwrap();
    let config = scratch.path().join(".config");
    fs::write(&config, &wanted).unwrap();
    let linux = built("linux");
    // Kconfig's own program, run elsewhere, since the tree is shared.
    output_of(
        Command::new(linux.join("scripts/kconfig/conf"))
            .args(["--olddefconfig", "Kconfig"])
            .current_dir(scratch.path())
            .env("srctree", &linux)
            .envs([("ARCH", "powerpc"), ("SRCARCH", "powerpc")])
            .env("CC", "powerpc64-linux-gnu-gcc")
            .env("LD", "powerpc64-linux-gnu-ld"),
    );
    let config = fs::read_to_string(config).unwrap();
    let lost: Vec<_> = (wanted.lines())
        .filter(|line| line.starts_with("CONFIG_") || line.ends_with(" is not set"))
        .filter(|line| !config.lines().any(|kept| kept == *line))
        .collect();
    assert_eq!(lost, [""; 0]);
}

/// Debian offers only its latest release, so the pin may fall behind, but never run ahead.
#[test]
fn the_recipe_pins_a_linux_that_the_tests_have_reached() {
    let numbers = |version: &str| -> Vec<u32> {
        let parts = version.trim().split('.');
        parts.map(|it| it.parse().unwrap()).collect()
    };
    let release = built("linux-shipped").join("include/config/kernel.release");
    let tested = numbers(&fs::read_to_string(release).unwrap());
    let find = r"ls | sed -n 's/^linux-peerlane_\(.*\)\.bb$/\1/p'";
    let pinned = numbers(&output_of(&mut bash(&root().join(LINUX), find)));
    assert_eq!((&pinned[..2], pinned.len()), (&tested[..2], 3));
    assert!(pinned <= tested, "{pinned:?} is later than {tested:?}");
}

#[test]
fn the_example_kernels_that_are_checked_in_are_up_to_date() {
    output_of(&mut bash(root(), "scripts/upkeep/update-kernels --check"));
}

#[test]
fn a_users_recipe_compiles_kernels_and_chains_with_only_the_gpus_libclc() {
    let scratch = TempDir::new().unwrap();
    let script = r#"
        mkdir -p bin share/clc twice
        ln -s /usr/lib/clc/amdgcn-amd-amdhsa.bc share/clc
        ln -s /usr/bin/clang-22 bin/clang; ln -s /usr/bin/ld.lld-22 bin/ld.lld
        ln -s "$("$PROJECT/scripts/build/peerlane")/host/peerlane" bin
        cp "$PROJECT/kernels/filter.cl" .
        echo 'kernel void roots(global float *in, global float *out) { out[0] = cbrt(in[0]); }' >twice/step.cl
        printf '[[step]]\nsource = "step.cl"\nkernel = "roots"\nglobal = [1]\nargs = ["in", "out"]\n' >twice/twice.toml
        python=$("$PROJECT/scripts/build/python-tools")/bin/python
        PATH=$PWD/bin:$PATH "$python" -B "$PROJECT/tests/layers/compile.py" "$PWD" '*.cl twice/twice.toml' >&2
        grep -q roots image/usr/share/peerlane/kernels/twice.hsaco
        ls image/usr/share/peerlane/kernels"#;
    let installed = output_of(&mut bash(scratch.path(), script));
    assert_eq!(installed, "filter.hsaco\ntwice.hsaco\n");
}

#[test]
fn each_machines_configuration_plans_on_its_own_tree() {
    let configs = root().join("yocto/recipes-peerlane/peerlane-config/peerlane-config");
    let linux = built("linux");
    for (tree, config) in [
        ("t1040rdb", "peerlane.toml"),
        ("t1040d4rdb", "peerlane.toml"),
        ("t1042d4rdb", "t1042d4rdb-64b-mainline/peerlane.toml"),
    ] {
        let scratch = TempDir::new().unwrap();
        let base = scratch.path().join("base.dtb");
        let compile = r#"cpp -nostdinc -undef -x assembler-with-cpp -I include "$1/$2.dts" |
            dtc -q -i "$1" -o "$3""#;
        output_of(
            Command::new("sh")
                .args(["-c", compile, "sh", "arch/powerpc/boot/dts/fsl", tree])
                .arg(&base)
                .current_dir(&linux),
        );
        let plan = output_of(
            peerlane()
                .args(["plan", "--json"])
                .arg(configs.join(config))
                .arg("--dtb")
                .arg(base)
                .arg("--out")
                .arg(scratch.path().join("plan")),
        );
        let plan: serde_json::Value = serde_json::from_str(&plan).unwrap();
        let findings = plan["findings"].as_array().unwrap();
        let warned = findings.iter().any(|it| it["severity"] == "warning");
        assert!(!warned, "{tree}: {findings:?}");
    }
}

#[test]
fn the_tarball_is_reproducible_and_works_by_itself() {
    let scratch = TempDir::new().unwrap();
    let script = r#"
        mkdir first 'second folder'
        cmp "$("$1/scripts/make-tarball" first)" "$("$1/scripts/make-tarball" 'second folder')"
        tar -xf first/* --strip-components=1
        diff -r module "$1/driver"
        diff -r --exclude=amdgpu.conf linux "$1/bsp-layer/recipes-kernel/linux/files"
        make -s -C services DESTDIR="$PWD/root" install-sysvinit
        diff -r root/etc "$2/root/etc"
        diff -r kernels "$2/root/usr/share/peerlane/kernels"
        test -s share/man/man1/peerlane.1
        powerpc64-linux-gnu-gcc -static "$1/examples/blur.c" -Iinclude -Llib -lpeerlane -lm
        qemu-ppc64 -cpu e5500 bin/peerlane --version"#;
    let version = output_of(
        Command::new("sh")
            .args(["-ec", script, "sh"])
            .args([root(), &built("initramfs")])
            .current_dir(scratch.path()),
    );
    assert_eq!(version, format!("peerlane {}\n", env!("CARGO_PKG_VERSION")));
}
