"""What the layers' own files say and do. scripts/upkeep/lint-layers runs this."""

import hashlib
import itertools
import shutil
import subprocess
import tomllib
import unittest
from pathlib import Path

import bb.codeparser
from metadata import LAYERS, ROOT, Build, recipe_file, run, unpack, write

RECIPES = [path for layer in LAYERS for path in layer.rglob("*.bb")]
MACHINES = [path.stem for path in LAYERS[0].glob("conf/machine/*.conf")]
LINUX_FILES = LAYERS[0] / "recipes-kernel/linux/files"

OWN_MACHINE = """
require conf/machine/include/peerlane.inc
PEERLANE_BASE_DTB = "fsl/mine.dtb"
KERNEL_DEVICETREE = "fsl/mine.dtb fsl/spare.dtb"
TUNE_FEATURES = "m64 e5500"
PREFERRED_PROVIDER_virtual/kernel = "linux-mine"
"""
OWN_LINUX = 'inherit kernel\nSRC_URI = "git://mine"\n'
LINUX_INCLUDE = "require recipes-kernel/linux/peerlane-kernel.inc\n"


class Case(unittest.TestCase):
    def build(self, *args, **kwargs):
        build = Build(*args, **kwargs)
        self.addCleanup(build.close)
        return build


class EveryRecipe(Case):
    def test_parses_with_its_classes_and_functions(self):
        self.assertEqual(len(MACHINES), 2)
        parsed = set()
        for machine, release in itertools.product(MACHINES, ["scarthgap", "wrynose"]):
            build = self.build(f'LAYERSERIES_CORENAMES = "{release}"', machine)
            own = write(build.folder / "linux-mine_6.12.bb", LINUX_INCLUDE)
            kernels = write(build.folder / "mine_1.bb", "inherit peerlane_opencl")
            for path in [*RECIPES, own, kernels]:
                recipe = build.recipe(path)
                self.assertIsNone(recipe.getVar("__SKIPPED"), path)
                parsed |= {
                    path,
                    *(Path(name) for name, _ in recipe.getVar("__depends")),
                }
                for name in recipe:
                    if not recipe.getVarFlag(name, "func") or not recipe.getVar(
                        name, False
                    ):
                        continue
                    if recipe.getVarFlag(name, "python"):
                        parser = bb.codeparser.PythonParser(name, bb.codeparser.logger)
                        parser.parse_python(recipe.getVar(name, False))
                    else:
                        parser = bb.codeparser.ShellParser(name, bb.codeparser.logger)
                        parser.parse_shell(recipe.getVar(name))
        for layer in LAYERS:
            for path in [*layer.rglob("*.bbclass"), *layer.rglob("*.inc")]:
                self.assertIn(path, parsed)

    def test_finds_its_files_and_licences(self):
        for path in RECIPES:
            build = self.build()
            recipe = build.recipe(path)
            if not recipe.getVar("SRC_URI"):
                continue
            unpack(recipe)
            for url in recipe.getVar("LIC_FILES_CHKSUM").split():
                name, md5 = url.removeprefix("file://").split(";md5=")
                if "LICENSES/" in name:
                    text = Path(recipe.getVar("S"), name).read_bytes()
                    self.assertEqual(hashlib.md5(text).hexdigest(), md5, path)

    def test_has_the_version_of_the_program(self):
        workspace = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]
        for path in LAYERS[1].glob("recipes-peerlane/*/*.bb"):
            self.assertEqual(
                path.stem.split("_")[1], workspace["package"]["version"], path
            )

    def test_leaves_cuda_out(self):
        for name in ["peerlane", "libpeerlane"]:
            flags = self.build().recipe(recipe_file(name)).getVar("CARGO_BUILD_FLAGS")
            self.assertNotIn("features", flags)
        for crate in ["capi", "cli", "peerlane"]:
            manifest = tomllib.loads((ROOT / crate / "Cargo.toml").read_text())
            self.assertEqual(manifest.get("features", {}).get("default", []), [], crate)

    def test_is_built_without_clang(self):
        for path in RECIPES:
            needs = self.build().recipe(path).getVar("DEPENDS") or ""
            self.assertNotRegex(needs, "clang|libclc|lld", path)

    def test_an_old_rust_is_refused_with_the_fix(self):
        path = recipe_file("libpeerlane")
        old = self.build('RUSTVERSION = "1.75%"').recipe(path)
        self.assertIn("meta-lts-mixins", old.getVar("__SKIPPED"))
        new = self.build('RUSTVERSION = "1.100.1%"').recipe(path)
        self.assertIsNone(new.getVar("__SKIPPED"))

    def test_is_skipped_with_the_reason_on_another_machine(self):
        build = self.build(machine="other")
        for path in LAYERS[1].rglob("*.bb"):
            self.assertIn("peerlane.inc", build.recipe(path).getVar("__SKIPPED"), path)


class Machine(Case):
    def faults(self, local, machine="t1040rdb-64b"):
        data = self.build(local, machine).data
        return data.expand("${@' '.join(peerlane_machine_faults(d))}")

    def test_rust_is_built_for_the_e5500(self):
        for build in [self.build(), self.build(OWN_MACHINE, "other")]:
            self.assertIn("-C target-cpu=e5500", build.data.getVar("RUSTFLAGS"))
            build.data.setVar("CLASSOVERRIDE", "class-native")
            self.assertIsNone(build.data.getVar("RUSTFLAGS"))

    def test_what_cannot_work_is_refused_with_the_fix(self):
        self.assertEqual(self.faults(""), "")
        self.assertEqual(self.faults(OWN_MACHINE, "other"), "")
        self.assertIn(
            'DEFAULTTUNE = "ppc64e5500"', self.faults('DEFAULTTUNE = "ppce5500"')
        )
        self.assertIn('TCLIBC = "glibc"', self.faults('TCLIBC = "musl"'))
        misnamed = OWN_MACHINE + 'PEERLANE_BASE_DTB = "mine.dtb"'
        self.assertIn("fsl/mine.dtb fsl/spare.dtb", self.faults(misnamed, "other"))

    def test_a_fit_of_any_name_waits_for_the_planned_tree(self):
        fit = self.build().own_recipe("my-fit.bb", "inherit kernel-fit-image")
        self.assertIn(
            "peerlane-plan:do_deploy", fit.getVarFlag("do_compile", "depends")
        )

    def test_libclc_is_built_only_for_back_ends_that_llvm_has(self):
        for features, targets in [("", "amdgcn-amd-amdhsa"), ("opengl", "all")]:
            build = self.build(f'DISTRO_FEATURES = "{features}"')
            libclc = build.own_recipe("libclc-native_22.bb", 'LIBCLC_TARGETS ?= "all"')
            self.assertEqual(libclc.getVar("LIBCLC_TARGETS"), targets)


class Configuration(Case):
    def test_a_safe_frame_is_installed_beside_it(self):
        build = self.build('SRC_URI:append = " file://frames/rest.raw"')
        build.data.setVar("FILESEXTRAPATHS", f"{build.folder}:")
        write(build.folder / "frames/rest.raw", "")
        recipe = build.recipe(recipe_file("peerlane-config"))
        unpack(recipe)
        self.assertEqual(run(recipe, "do_install").returncode, 0)
        etc = Path(recipe.getVar("D"), "etc")
        self.assertCountEqual(
            [str(it.relative_to(etc)) for it in etc.rglob("*") if it.is_file()],
            ["frames/rest.raw", "peerlane.toml", "peerlane/command"],
        )


class Linux(Case):
    def own(self, version, text=OWN_LINUX + LINUX_INCLUDE, local=OWN_MACHINE):
        return self.build(local, "other").own_recipe(f"linux-mine_{version}.bb", text)

    def test_the_include_adds_every_patch_in_order_and_sets_the_base_tree_aside(self):
        linux = self.own("6.12.49")
        patches = sorted(
            str(p.relative_to(LINUX_FILES)) for p in LINUX_FILES.glob("*/*.patch")
        )
        added = [f"file://{name}" for name in [*patches, "peerlane.cfg"]]
        self.assertEqual(linux.getVar("SRC_URI").split(), ["git://mine", *added])
        self.assertEqual(linux.getVar("KERNEL_DEVICETREE").split(), ["fsl/spare.dtb"])
        for path in LINUX_FILES.rglob("*.patch"):
            self.assertRegex(path.read_text(), r"(?m)^Upstream-Status: ", path)

    def test_linux_6_18_gets_each_port_in_the_place_of_its_patch(self):
        old, new = (self.own(it).getVar("SRC_URI") for it in ["6.12", "6.18+git"])
        own = (
            "file://fsl-pci/6.18/0003-PCI-size-bridge-windows-as-Linux-6.12-does.patch "
        )
        self.assertIn(own, new)
        self.assertEqual(new.replace(own, "").replace("/6.18/", "/"), old)
        ports = list(LINUX_FILES.glob("*/6.18/*.patch"))
        self.assertEqual(new.count("/6.18/"), len(ports))
        self.assertNotEqual(ports, [])

    def test_the_include_leaves_other_machines_alone(self):
        linux = self.own("5.10", local="")
        self.assertIsNone(linux.getVar("__SKIPPED"))
        self.assertEqual(linux.getVar("SRC_URI"), "git://mine")

    def test_another_version_or_a_missing_include_is_refused(self):
        for version in ["5.10.52", "6.1", "6.17+git", "6.120"]:
            self.assertIn("need Linux 6.12", self.own(version).getVar("__SKIPPED"))
        self.assertIsNone(self.own("6.12+git").getVar("__SKIPPED"))
        self.assertIn(
            "linux-mine_%.bbappend", self.own("6.12", OWN_LINUX).getVar("__SKIPPED")
        )

    def test_the_class_does_not_hide_the_folder_of_our_archive(self):
        linux = self.build().recipe(recipe_file("linux-peerlane"))
        self.assertEqual(
            Path(linux.getVar("S")).parent, Path(linux.getVar("UNPACKDIR"))
        )

    def test_a_lost_option_fails_the_build_by_name(self):
        linux = self.build().recipe(recipe_file("linux-peerlane"))
        unpack(linux)
        self.assertIn(
            "peerlane_check_options", linux.getVarFlag("do_compile", "prefuncs")
        )
        config = Path(linux.getVar("B"), ".config")
        whole = (
            LINUX_FILES / "peerlane.cfg"
        ).read_text() + "CONFIG_PPC64=y\nCONFIG_FSL_PCI=y\n"
        write(config, whole)
        self.assertEqual(run(linux, "peerlane_check_options").returncode, 0)
        write(config, whole.replace("CONFIG_DRM_AMDGPU=m", "CONFIG_DRM_AMDGPU=y"))
        failed = run(linux, "peerlane_check_options")
        self.assertEqual(failed.returncode, 1)
        self.assertIn("needs: CONFIG_DRM_AMDGPU=m.", failed.stderr)
        write(config, whole + "CONFIG_PCIEAER=y\n")
        self.assertIn("CONFIG_PCIEAER", run(linux, "peerlane_check_options").stderr)


class Services(Case):
    def installed(self, init):
        recipe = self.build(f'DISTRO_FEATURES = "{init}"').recipe(
            recipe_file("peerlane-services")
        )
        unpack(recipe)
        done = run(recipe, "do_install")
        self.assertEqual(done.returncode, 0, done.stderr)
        image = Path(recipe.getVar("D"))
        options = (image / "etc/modprobe.d/amdgpu.conf").read_text()
        self.assertEqual(options, (LINUX_FILES / "amdgpu.conf").read_text())
        return image

    def test_sysvinit_gets_scripts_and_no_units(self):
        image = self.installed("sysvinit")
        scripts = sorted(path.name for path in image.glob("etc/init.d/*"))
        self.assertEqual(
            scripts, ["peerlane-data", "peerlane-setup", "peerlane-stream"]
        )
        self.assertEqual(list(image.rglob("*.service")), [])

    def test_systemd_accepts_the_units(self):
        image = self.installed("systemd")
        self.assertFalse((image / "etc/init.d").exists())
        # What other packages install.
        for program in ["usr/bin/peerlane", "sbin/modprobe"]:
            write(image / program, "").chmod(0o755)
        units = image / "usr/lib/systemd/system"
        shutil.copy("/lib/systemd/system/sysinit.target", units)
        verify = [
            "systemd-analyze",
            "verify",
            f"--root={image}",
            *units.glob("*.service"),
        ]
        said = subprocess.run(verify, capture_output=True, text=True, check=False)
        self.assertEqual((said.returncode, said.stderr), (0, ""))


class Library(Case):
    def test_the_example_builds_against_what_the_library_installs(self):
        build = self.build(
            'libdir = "/usr/lib64"\nincludedir = "/usr/include"\nCARGO_TARGET_SUBDIR = "e5500"'
        )
        library = build.recipe(recipe_file("libpeerlane"))
        unpack(library)
        # In place of what Cargo builds.
        for kind in ["so", "a"]:
            write(build.folder / f"build/target/e5500/libpeerlane_capi.{kind}", kind)
        done = run(library, "do_install")
        self.assertEqual(done.returncode, 0, done.stderr)
        image = Path(library.getVar("D"))
        for name in ["libpeerlane.so", "libpeerlane.so.0"]:
            self.assertTrue((image / "usr/lib64" / name).is_symlink())
            self.assertEqual((image / "usr/lib64" / name).read_text(), "so")

        example = build.recipe(recipe_file("peerlane-example"))
        unpack(example)
        example.setVar("CC", "cc -v -fsyntax-only")
        example.setVar("CFLAGS", "-Wall -Werror")
        example.setVar("LDFLAGS", "")
        sysroot = f"PKG_CONFIG_SYSROOT_DIR={image} PKG_CONFIG_LIBDIR={image}/usr/lib64/pkgconfig"
        example.prependVar("do_compile", f"export {sysroot}\n")
        done = run(example, "do_compile")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn(f"-L{image}/usr/lib64", done.stderr)
