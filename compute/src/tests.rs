//! Files that `peerlane compile` did not write, or that were damaged since.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::*;

const SOURCE: &str = "
PEERLANE_LAUNCH(.input_bytes_per_item = 8, .least_input_bytes = 16, .output_bytes_per_item = 3);
PEERLANE_PARAMETERS(ushort, 0x1234);
PEERLANE_STATE(double[5]);
extern constant uint elsewhere;
constant uint one = 1;
static constant uint *constant pointer = &one;
kernel void k(global const uint *in, global uint *out, constant ushort *parameters,
              global double *state, constant peerlane_frame *frame) { *out = VALUE; }
";

/// The unlinked file and the linked one.
fn build(options: &str) -> [Vec<u8>; 2] {
    let scratch = tempfile::tempdir().unwrap();
    fs::write(scratch.path().join("k.cl"), format!("{HEADER}{SOURCE}")).unwrap();
    let script = format!(
        "clang-22 -O2 --target=amdgcn-amd-amdhsa -mcpu=gfx803 -nogpulib -w \
         -mcode-object-version=4 -fvisibility=default -DVALUE=1 {options} -c k.cl && \
         ld.lld-22 -shared k.o -o k.hsaco"
    );
    let shell = Command::new("sh")
        .args(["-c", &script])
        .current_dir(&scratch)
        .status();
    assert!(shell.unwrap().success());
    ["k.o", "k.hsaco"].map(|name| fs::read(scratch.path().join(name)).unwrap())
}

/// What `peerlane compile` writes, if the kernel stores this.
fn compiled(value: &str) -> Vec<u8> {
    let source = tempfile::NamedTempFile::new().unwrap();
    fs::write(&source, SOURCE.replace("VALUE", value)).unwrap();
    Compiler::default().compile(source.path()).unwrap().file
}

fn parse(file: &[u8]) -> Result<Kernel, Error> {
    Kernel::parse(Path::new("k.hsaco"), file)
}

#[test]
fn other_files_are_refused_by_name() {
    let [unlinked, _] = build("");
    let linked = |options| build(options)[1].clone();
    let cases = [
        (unlinked, "has not been linked"),
        (linked("-mcpu=gfx900"), "built for gfx900"),
        (linked("-mcpu=gfx1100"), "built for gfx1100"),
        (linked("-DVALUE=elsewhere"), "undefined symbol `elsewhere`"),
        (
            linked("'-DVALUE=**(constant uint *constant volatile *)&pointer'"),
            "needs relocations",
        ),
        (
            linked("-mcode-object-version=5 '-DVALUE=__builtin_amdgcn_workgroup_size_x()'"),
            "arguments take 296 bytes",
        ),
        (fs::read("/bin/sh").unwrap(), "code for a CPU"),
        (SOURCE.into(), "not a compiled kernel"),
        (Vec::new(), "not a compiled kernel"),
    ];
    for (file, expected) in cases {
        let message = parse(&file).unwrap_err().to_string();
        assert!(
            message.starts_with("k.hsaco: ") && message.contains(expected),
            "{message}"
        );
    }
}

#[test]
fn every_truncation_is_refused_and_no_damage_panics() {
    let mut file = compiled("1");
    for len in 4..file.len() {
        let message = parse(&file[..len]).unwrap_err().cause;
        assert!(message.contains("truncated"), "{len}: {message}");
    }
    for at in 0..file.len() {
        file[at] ^= 0x81;
        if let Ok(kernel) = parse(&file) {
            let _ = (kernel.output_bytes(u32::MAX), kernel.parameters().values());
        }
        file[at] ^= 0x81;
    }
}

#[test]
fn a_kernel_that_would_notice_a_short_group_gets_none() {
    for value in ["(barrier(0), 1)", "get_local_size(0)"] {
        let kernel = parse(&compiled(value)).unwrap();
        assert_eq!(kernel.output_bytes(4096).unwrap(), 3 * 512);
        let refusal = kernel.output_bytes(4097).unwrap_err().cause;
        assert!(refusal.contains("513 work-items are no multiple of 256"));
    }
}

#[test]
fn a_file_of_the_first_version_keeps_its_whole_groups() {
    let stored = "/../peerlane/tests/fixtures/format-1/filter.hsaco";
    let kernel = Kernel::open(env!("CARGO_MANIFEST_DIR").to_owned() + stored).unwrap();
    assert_eq!(kernel.groups(4 * 257), 2.into());
    let refusal = kernel.parameters().clone().set(&[Setting::new("width", 1)]);
    assert!(refusal.unwrap_err().contains("compile it again"));
}

#[test]
fn parameters_are_laid_out_as_clang_does_it() {
    let source = tempfile::NamedTempFile::new().unwrap();
    let declared = "
        typedef struct { char c; struct { double d; short m[2][3]; } inner; float3 v; ulong big; } all;
        PEERLANE_PARAMETERS(all, DEFAULTS);";
    let with = |defaults: &str| {
        let text = SOURCE.replace("PEERLANE_PARAMETERS(ushort, 0x1234);", declared);
        fs::write(
            &source,
            text.replace("VALUE", "1").replace("DEFAULTS", defaults),
        )
        .unwrap();
        let compiled = Compiler::default().compile(source.path()).unwrap();
        compiled.kernel.parameters().clone()
    };
    let (mut block, due) = (
        with("0"),
        with("-128, { 0.1, { { 1, 2, 3 }, { 4, 9, -6 } } }, { 0.1f, -0.0f, 3 }, ~0ul"),
    );
    let settings = "c=-128 inner.d=.1 inner.m=1,2,3,4,5,-6 inner.m[1][1]=9 v=[0.1,-0,3] big=0xffffffffffffffff";
    block
        .set(&Vec::from_iter(
            settings.split(' ').map(|it| it.parse().unwrap()),
        ))
        .unwrap();
    assert_eq!(block, due);
    assert_eq!(block.values()[2].1.to_string(), "[0.1, -0.0, 3.0]");

    for wrong in [
        "c=128",
        "c=0.5",
        "v[0]=1e39",
        "v[3]=0",
        "v=1",
        "inner.d=nan",
        "inner.d=1e999",
        "big=-1",
        "c=",
        "c",
    ] {
        let setting = wrong.parse();
        let changed = setting.and_then(|it| block.set(&[Setting::new("c", 1), it]));
        assert!(changed.is_err() && block == due, "{wrong}");
    }
}

#[test]
fn sizes_and_parameters_follow_from_the_source() {
    let kernel = parse(&build("")[1]).unwrap();
    assert_eq!(
        (kernel.default_parameters(), kernel.state_bytes()),
        (&[0x34, 0x12][..], 40)
    );
    let groups = [2048, 2049].map(|bytes| kernel.groups(bytes));
    assert_eq!(
        groups.map(|it| (it.count, it.items(256), it.short(256))),
        [(1, 256, None), (2, 257, Some(1))]
    );
    assert_eq!(
        [16, 17].map(|bytes| kernel.output_bytes(bytes).unwrap()),
        [6, 9]
    );
    assert!(
        kernel
            .output_bytes(15)
            .unwrap_err()
            .cause
            .contains("at least 16 bytes")
    );

    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, [1, 2]).unwrap();
    assert_eq!(
        read_parameters(file.path(), kernel.default_parameters().len()).unwrap(),
        [1, 2]
    );
    fs::write(&file, "200\n").unwrap();
    assert!(
        read_parameters(file.path(), kernel.default_parameters().len())
            .unwrap_err()
            .cause
            .contains("has 4 bytes")
    );
}
