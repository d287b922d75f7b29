use super::*;

const SIGNATURE: &str = "global const uint *in, global uint *out, global const void *parameters, \
    global void *state, global const peerlane_frame *frame";

fn hopper() -> Device {
    Device {
        capability: (9, 0),
        driver: (13, 0),
        ..Device::default()
    }
}

fn build(text: &str, groups: u32, declared: [usize; 2]) -> Result<(Alone, String), Error> {
    let source = Source {
        name: "k.cl".into(),
        folder: ".".into(),
        text: text.into(),
    };
    let (input_bytes, output_bytes) = (1024 * groups, 1024 * groups);
    let shape = Shape {
        input_bytes,
        output_bytes,
        groups,
        items: 256 * groups - u32::from(groups > 1),
        verifies: groups > 1,
    };
    let alone = source.alone(&hopper())?;
    let nvrtc::Compiled { code, ptx } = source.with_callers(&hopper(), &alone, shape, declared)?;
    assert!(code.starts_with(b"\x7fELF"));
    Ok((alone, ptx))
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_builds_the_examples_into_the_resident_kernel() {
    let (filter, _) = build(include_str!("../../../kernels/filter.cl"), 64, [44, 0]).unwrap();
    assert_eq!((&*filter.name, filter.group_size), ("filter", 256));
    let (controller, _) = build(
        include_str!("../../../kernels/controller.cl"),
        1,
        [32_776, 256],
    )
    .unwrap();
    assert_eq!(
        (&*controller.name, controller.group_size),
        ("controller", 32)
    );
    assert!(controller.needs_whole_groups && !filter.needs_whole_groups);
}

/// No card has been seen to need these, so only the code can show them.
#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_gives_every_flag_an_acquire() {
    let acquires = |ptx: &str| ptx.matches("ld.acquire.sys.global.u32").count();
    for groups in [1, 64] {
        let (_, ptx) = build(include_str!("../../../kernels/filter.cl"), groups, [44, 0]).unwrap();
        // The input's in both polls, the output's, the parameters' and GO.
        assert!(acquires(&ptx) >= 5, "{}", acquires(&ptx));
    }
    assert_ne!(acquires(&crate::plain::compile(&hopper()).unwrap().ptx), 0);
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_refuses_a_bad_kernel_with_its_line_or_its_fix() {
    let kernel = |name, body| format!("kernel void {name}({SIGNATURE}) {{\n{body}\n}}\n");
    for (text, said) in [
        (kernel("k", "out[0] = missing;"), "k.cl(2)"),
        (kernel("a", "") + &kernel("b", ""), "exactly one"),
        ("kernel void k(global int *in) {}".into(), "declare it as"),
        (
            kernel("k", "").replace("void *state", "int *state"),
            "add PEERLANE_STATE",
        ),
        ("\x7fELF\0".into(), "not text"),
    ] {
        let error = build(&text, 1, [0, 0]).err().unwrap();
        assert!(
            matches!(&error, Error::Source(why) if why.contains(said)),
            "{error}"
        );
    }
}

#[test]
fn only_pointers_lose_their_local() {
    let kept = "local int a[2 * N], b; int nonlocal = local_size * 2;";
    assert_eq!(without_local_pointers(kept), kept);
    assert_eq!(
        without_local_pointers("f(__local const int *p, local int (*q)[4]);"),
        "f(        const int *p,       int (*q)[4]);"
    );
}
