//! The decoder against LLVM's.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::names::{self, Family};
use super::{decode, length};

fn piped(program: &str, arguments: &[&str], input: Vec<u8>) -> Vec<u8> {
    let mut child = Command::new(program)
        .args(arguments)
        .current_dir(root())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap_or_else(|error| panic!("{program}: {error}; scripts/setup installs it"));
    let mut stdin = child.stdin.take().unwrap();
    std::thread::spawn(move || stdin.write_all(&input));
    let output = child.wait_with_output().unwrap();
    assert!(
        !output.stdout.is_empty(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    output.stdout
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Each instruction's text and words.
fn objdump(object: Vec<u8>) -> Vec<(String, Vec<u32>)> {
    let listing = String::from_utf8(piped("llvm-objdump-22", &["-d", "-"], object)).unwrap();
    let instruction = |line: &str| {
        let (text, rest) = line.split_once("// ")?;
        let words = rest
            .split(' ')
            .skip(1)
            .map_while(|word| u32::from_str_radix(word, 16).ok());
        Some((text.trim().to_owned(), words.collect()))
    };
    listing.lines().filter_map(instruction).collect()
}

fn ours(words: &[u32]) -> Result<String, String> {
    assert_eq!(length(words[0]), size_of_val(words) as u64, "{words:08x?}");
    decode([words[0], *words.get(1).unwrap_or(&0)]).map(|instruction| instruction.to_string())
}

#[test]
fn the_decoder_agrees_with_llvm_objdump_on_every_kernel() {
    let options = ["kernels/clang.options", "kernels/gcn.options"]
        .map(|path| fs::read_to_string(root().join(path)).unwrap())
        .concat();
    let options = options.lines().filter(|line| !line.starts_with('#'));
    let mut options: Vec<_> = options.flat_map(str::split_whitespace).collect();
    let libclc = "-Xclang -mlink-builtin-bitcode -Xclang /usr/lib/clc/amdgcn-amd-amdhsa.bc";
    options.extend(libclc.split(' '));
    options.extend("-O2 -c -Ikernels -include peerlane_kernel.h -o - -".split(' '));

    let files = ["kernels", "tests/tests/kernels", "tests/judge/own"]
        .map(|folder| fs::read_dir(root().join(folder)).unwrap());
    let files = files
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path());
    let sources: Vec<_> = files
        .filter(|path| path.extension().is_some_and(|end| end == "cl"))
        .collect();
    assert!(sources.len() >= 8);
    let (mut count, mut differences) = (0, Vec::new());
    for source in &sources {
        let listing = objdump(piped("clang-22", &options, fs::read(source).unwrap()));
        assert!(
            listing.iter().any(|(text, _)| text == "s_endpgm"),
            "{source:?}"
        );
        count += listing.len();
        let both = listing
            .into_iter()
            .map(|(theirs, words)| (ours(&words), Ok(theirs)));
        differences.extend(both.filter(|(ours, theirs)| ours != theirs));
    }
    assert!(differences.is_empty(), "{differences:#?}");
    println!("{count} instructions of {} kernels agree", sources.len());
}

#[test]
fn every_opcode_has_llvms_name_whether_it_runs_or_is_refused() {
    // The operands are register 0. Few instructions insist on a vector register.
    let encodings = |family, opcode: u32| match family {
        Family::Sop2 => vec![[0x8000_0000 | opcode << 23, 0]],
        Family::Sopk => vec![[0xb000_0000 | opcode << 23, 0]],
        Family::Sop1 => vec![[0xbe80_0000 | opcode << 8, 0]],
        Family::Sopc => vec![[0xbf00_0000 | opcode << 16, 0]],
        Family::Sopp => vec![[0xbf80_0000 | opcode << 16, 0]],
        Family::Smem => vec![[0xc000_0000 | opcode << 18, 0]],
        Family::Ds => [0, 1 << 16]
            .map(|gds| [0xd800_0000 | opcode << 17 | gds, 0])
            .to_vec(),
        Family::Flat => vec![[0xdc00_0000 | opcode << 18, 0]],
        Family::Mubuf => vec![[0xe000_0000 | opcode << 18, 0]],
        Family::Vector => [0x100, 0]
            .map(|source| match opcode {
                ..0x100 => [0x7c00_0000 | opcode << 17 | source, 0],
                0x100..0x140 => [(opcode - 0x100) << 25 | source, 0],
                0x140..0x1c0 => [0x7e00_0000 | (opcode - 0x140) << 9 | source, 0],
                _ => [0xd000_0000 | opcode << 16, source],
            })
            .to_vec(),
    };
    let all = names::all();
    // An s_nop takes up what is left of an instruction that LLVM finds illegal.
    let lines = all
        .iter()
        .flat_map(|&(family, opcode, _)| encodings(family, opcode));
    let source: String = lines
        .map(|[first, second]| format!(".long {first}, {second}, 0xbf800000\n"))
        .collect();
    let assembler = [
        "-triple=amdgcn-amd-amdhsa",
        "-mcpu=gfx803",
        "-filetype=obj",
        "-o",
        "-",
    ];
    let listing = objdump(piped("llvm-mc-22", &assembler, source.into()));

    let name_in = |text: &str| {
        text.split(' ')
            .next()
            .unwrap()
            .replace("_e32", "")
            .replace("_e64", "")
    };
    let mut runnable = 0;
    for (family, opcode, name) in &all {
        let firsts: Vec<_> = encodings(*family, *opcode)
            .iter()
            .map(|words| words[0])
            .collect();
        let (theirs, words) = (listing.iter())
            .find(|(text, words)| firsts.contains(&words[0]) && !text.starts_with('.'))
            .unwrap_or_else(|| panic!("LLVM knows no {name}"));
        let ours = ours(words);
        runnable += usize::from(ours.is_ok());
        assert_eq!(
            name_in(&ours.unwrap_or_else(|refused| refused)),
            name_in(theirs)
        );
    }
    println!("{runnable} of {} opcodes run", all.len());
}
