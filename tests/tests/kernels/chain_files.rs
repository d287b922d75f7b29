//! What `peerlane compile` makes of a chain's file.

use std::fs;

use crate::chains::{KERNELS, chain, folder};
use crate::{compiled, compiler};

const HEAD: &str =
    "[parameters]\ngain = 2\n[buffers]\ndark = { file = 'dark.raw' }\nclean = { size = 80 }";
const STEPS: [&str; 2] = [
    "subtract 20,1 'in', 'dark', 'clean'",
    "reverse 20 'clean', 'out', { local = 80 }, 'gain', 1",
];

#[test]
fn a_mistake_is_refused_with_its_line_and_what_was_expected() {
    let good = chain(HEAD, &STEPS);
    #[rustfmt::skip]
    let cases = [
        ("'subtract'", "'substract'", 8, "has no kernel substract; choose among subtract, accumulate"),
        ("kernel = 'subtract'", "", 6, "has several kernels"),
        ("'k.cl'", "'none.cl'", 7, "none.cl: cannot read it"),
        ("'dark', ", "", 10, "args has 2, and subtract at k.cl:4 takes 3: global const uint* in, constant uint* dark"),
        ("'dark', ", "'drak', ", 10, "`constant uint* dark`, needs a buffer, and \"drak\" is none; the chain has in, out, clean, dark"),
        ("'clean']", "5]", 10, "argument 3 of subtract at k.cl:4, `global uint* out`, needs the name of a buffer"),
        ("'gain', 1", "'clean', 1", 16, "needs a parameter, and \"clean\" is none; the chain has gain"),
        ("'gain', 1", "'gain', 1.5", 16, "`short offset`, is short, and cannot be 1.5"),
        ("'gain', 1", "'gain', 40000", 16, "cannot be 40000"),
        ("'gain', 1", "'gain', [1, 2]", 16, "cannot be 2 values"),
        ("'gain', 1", "'gain', 'gain'", 16, "is short, and an earlier argument has made gain uint"),
        ("gain = 2", "gain = -2", 16, "is uint, and cannot be -2"),
        ("gain = 2", "gain = '2'", 2, "the parameter gain has \"2\" in place of a number"),
        ("gain = 2", "gain = 2\nspare = 1", 3, "no step has the parameter spare"),
        ("{ local = 80 }", "80", 16, "is given as { local = SIZE }"),
        ("{ local = 80 }", "{ local = '1 MiB' }", 16, "to 64 KiB"),
        ("size = 80", "size = 81", 10, "has elements of 4 bytes, and \"clean\" has 81"),
        ("size = 80", "size = 0", 5, "is no size of a buffer"),
        ("size = 80", "sise = 80", 5, "unknown field `sise`"),
        ("clean = ", "out = ", 5, "the name \"out\" is taken"),
        ("'dark.raw' }", "'dark.raw', size = 84 }", 4, "has 80 bytes, and its size is 84 bytes"),
        ("'dark.raw'", "'none.raw'", 4, "none.raw: cannot read it"),
        ("'clean', 'out'", "{ buffer = 'clean', offset = 80 }, 'out'", 16, "needs 84 bytes of \"clean\", which has 80"),
        ("'out'", "'clean'", 16, "no step can write \"out\""),
        ("[20,1]", "[20]", 9, "subtract calls get_global_id(1) at k.cl:6, and global = [20] lacks that dimension"),
        ("[20,1]", "[20,0]", 9, "is not one to three sizes"),
        ("[20,1]", "[65536,65536]", 9, "at most 2147483648 work-items"),
        ("global = [20]", "global = [20]\nlocal = [8]", 16, "work-groups of [8] do not divide"),
        ("global = [20]", "global = [2048]\nlocal = [2048]", 16, "at most 1024 work-items"),
        ("'clean']", "“clean”]", 10, "retype it in plain ASCII"),
    ];
    for (from, to, line, cause) in cases {
        assert!(good.contains(from), "{from}");
        let folder = folder(good.replacen(from, to, 1));
        let output = compiler()
            .current_dir(&folder)
            .arg("chain.toml")
            .output()
            .unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(2), "{to}: {message}");
        assert!(
            message.contains(&format!("chain.toml:{line}: ")) && message.contains(cause),
            "{to}: {message}"
        );
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 3);
    }
}

#[test]
fn a_chain_builds_the_same_however_it_was_saved_and_spares_its_inputs() {
    let text = chain(HEAD, &STEPS);
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes));
    let folders = [folder(text), folder(utf16)];
    let [clean, saved] = folders
        .each_ref()
        .map(|it| compiled(&it.path().join("chain.toml")));
    assert!(clean.0 == saved.0);
    assert_eq!(clean.1["steps"], serde_json::json!(["subtract", "reverse"]));
    assert_eq!(clean.1["cuda"], true);

    let mut command = compiler();
    let output = command
        .current_dir(&folders[0])
        .args(["chain.toml", "--out", "k.cl"])
        .output();
    assert_eq!(output.unwrap().status.code(), Some(2));
    assert_eq!(
        fs::read_to_string(folders[0].path().join("k.cl")).unwrap(),
        KERNELS
    );
}
