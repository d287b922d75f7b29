//! `peerlane compile`, and the kernels that are embedded in the program.

use std::fs;
use std::process::Command;

use system_tests::{built, output_of, root};
use tempfile::TempDir;

use crate::{SIGNATURE, compiled, compiler, source_with};

/// The message, after checking that an earlier build is left as it was.
fn refusal(source: impl AsRef<[u8]>, options: &[&str]) -> String {
    let scratch = TempDir::new().unwrap();
    let [path, out] = ["k.cl", "k.hsaco"].map(|name| scratch.path().join(name));
    fs::write(&path, &source).unwrap();
    fs::write(&out, "earlier").unwrap();
    let output = compiler()
        .current_dir(&scratch)
        .arg("k.cl")
        .args(options)
        .output()
        .unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(2), "{message}");
    assert_eq!(fs::read(out).unwrap(), b"earlier");
    assert_eq!(fs::read(path).unwrap(), source.as_ref());
    assert_eq!(fs::read_dir(&scratch).unwrap().count(), 2);
    message
}

#[test]
fn what_cannot_be_launched_is_refused_by_name() {
    let good = source_with("*out = *in;");
    let changed = |from, to| good.replacen(from, to, 1);
    let cases = [
        (
            source_with("volatile uint a[20000]; a[*in] = 1; *out = a[in[1]];"),
            "bytes of private memory for each work-item, and 65536",
        ),
        (
            format!(
                "uint missing(uint);\n{}",
                source_with("*out = missing(*in);")
            ),
            "missing",
        ),
        (source_with("*out = sine(*in);"), "k.cl:4:8: error"),
        (
            source_with("*out = get_global_id(1);"),
            "k calls get_global_id(1) at k.cl:4, and its launch has one dimension",
        ),
        (
            format!("{good}kernel void other({SIGNATURE}) {{}}"),
            "several kernels (k, other)",
        ),
        (String::new(), "holds no kernel"),
        (
            changed(", global void *state", ""),
            "wrong signature: it has 4 arguments",
        ),
        (
            changed("const uint *in", "uint *in"),
            "argument 1 is not like `global const T *in`",
        ),
        (
            changed("global void *state", "uint state"),
            "argument 4 is not like",
        ),
        (changed("peerlane_frame", "uint"), "argument 5 is not like"),
        (
            changed("void *state", "uint *state"),
            "add `PEERLANE_STATE(type);`",
        ),
        (
            changed("void *parameters", "float *parameters"),
            "add `PEERLANE_PARAMETERS(",
        ),
        (
            changed("PEERLANE_LAUNCH", "//"),
            "does not say how many work-items",
        ),
        (changed("= 4", "= 4, .items = 1"), "exactly one of"),
        (
            source_with("barrier(0);").replace("input_bytes_per_item", "items"),
            "4 work-items are no multiple of 256",
        ),
        (
            changed(
                "kernel",
                "kernel __attribute__((reqd_work_group_size(8, 8, 1)))",
            ),
            "[8, 8, 1]",
        ),
        (
            format!("{good}PEERLANE_STATE(char[1ul << 40]);"),
            "state is larger than the limit",
        ),
        ("\x7fELF\0".to_owned(), "this is not text"),
    ];
    for (source, expected) in cases {
        let message = refusal(&source, &[]);
        assert!(message.contains(expected), "{source}\n{message}");
    }
    assert!(refusal(&good, &["--clang", "no-such-clang"]).contains("no-such-clang: cannot run it"));
    assert!(refusal(&good, &["--libclc", "."]).contains("apt install clang-22 lld-22 libclc-22"));
    assert!(refusal(&good, &["--out", "k.cl"]).contains("it is the source"));
    assert!(refusal(&good, &["--out", "none/k.hsaco"]).contains("cannot write it"));
}

#[test]
fn a_source_builds_the_same_however_it_was_saved_or_named() {
    let scratch = TempDir::new().unwrap();
    fs::write(scratch.path().join("beside.h"), "#define FACTOR 3\n").unwrap();
    let text = format!(
        "#include \"beside.h\"\n// Größe\n{}",
        source_with("*out = FACTOR * *in;")
    );
    let build = |name: &str, bytes: Vec<u8>| {
        let path = scratch.path().join(name);
        fs::write(&path, bytes).unwrap();
        compiled(&path).0
    };
    let clean = build("k.cl", text.clone().into());
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(build("a \"b\" \\ é.txt", windows.into()) == clean);
    assert!(build("wide", utf16) == clean);
}

#[test]
fn the_installed_examples_are_those_of_their_sources() {
    let folder = built("kernels");
    for name in ["filter", "controller"] {
        let (file, said) = compiled(&root().join(format!("kernels/{name}.cl")));
        assert_eq!(said["kernel"], name);
        assert!(fs::read(folder.join(format!("{name}.hsaco"))).unwrap() == file);
    }
}

#[test]
fn the_code_that_is_checked_in_is_up_to_date() {
    let fresh = tempfile::tempdir().unwrap();
    output_of(Command::new(root().join("scripts/upkeep/build-shaders")).arg(fresh.path()));
    for stored in [
        "gpu-e9171/src/pipeline/copy.hsaco",
        "gpu-e9171/src/pipeline/resident/control.hsaco",
        "bring-up/src/selftest/kernel.hsaco",
        "gpu-cuda/src/echo.hsaco",
    ] {
        let [stored, fresh] = [root(), fresh.path()].map(|it| fs::read(it.join(stored)).unwrap());
        assert!(stored == fresh, "run scripts/upkeep/build-shaders");
    }
}
