use std::path::Path;

use super::*;

fn hopper() -> Device {
    Device {
        capability: (9, 0),
        driver: (13, 0),
        ..Device::default()
    }
}

fn example(name: &str) -> Kernel {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../kernels")
        .join(name);
    compute::Compiler::default().compile(&path).unwrap().kernel
}

fn stored(name: &str) -> Kernel {
    let folder = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../peerlane/tests/fixtures/format-1"
    );
    Kernel::open(Path::new(folder).join(name)).unwrap()
}

/// The callers' PTX.
fn build(kernel: &Kernel, input_bytes: u32, is_loop: bool) -> Result<String, Error> {
    let shape = Shape::of(kernel, input_bytes, is_loop.then_some(input_bytes > 1024))?;
    let marks = Marks {
        begun: 4096,
        ..Marks::default()
    };
    let nvrtc::Compiled { code, ptx } = compile(kernel, &shape, marks, &hopper())?;
    assert!(code.starts_with(b"\x7fELF"));
    Ok(ptx)
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_builds_the_examples_and_a_chain_into_their_callers() {
    assert!(
        build(&example("controller.cl"), 256, true)
            .unwrap()
            .contains("bar.sync 1")
    );
    assert!(
        build(&stored("chain.hsaco"), 1 << 20, false)
            .unwrap()
            .contains("pl_compute_0")
    );
    let refusal = build(&stored("filter.hsaco"), 256, false)
        .unwrap_err()
        .to_string();
    assert!(refusal.contains("compile it again"), "{refusal}");
}

/// No card has been seen to need these, so only the code can show them.
#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_gives_every_flag_an_acquire() {
    let acquires = |ptx: &str| ptx.matches("ld.acquire.sys.global.u32").count();
    let filter = example("filter.cl");
    for input_bytes in [1024, 65_532] {
        let ptx = build(&filter, input_bytes, true).unwrap();
        // The input's in both polls, the output's, the parameters' and GO.
        assert!(acquires(&ptx) >= 5, "{}", acquires(&ptx));
    }
    assert_ne!(acquires(&crate::plain::compile(&hopper()).unwrap().ptx), 0);
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_counts_arrivals_at_a_barrier_in_part_of_a_warp() {
    for is_loop in [false, true] {
        let ptx = build(&stored("chain.hsaco"), 80, is_loop).unwrap();
        assert!(ptx.contains("pl_look") && !ptx.contains("bar.sync 1"));
    }
}
