//! Runs kernels and programs on a board's GPU, for `tests/tests/kernels`. A failure panics.
//!
//! Usage: `run_kernels GPU frames KERNEL FRAME_BYTES INPUT [PARAMETERS]`, which prints each frame's
//! error word and output, or `run_kernels GPU CHECK [KERNEL]`.
#![allow(clippy::unwrap_used, clippy::panic)]

mod checks;

use std::time::Duration;

use gpu_e9171::{Buffer, Gpu, Step};
use pcie::Size;
use peerlane::kernel::{ARGUMENT_BYTES, Bindings, Kernel, SEQUENCE_AT};

const LIMIT: Duration = Duration::from_secs(100);
/// So that the second frame's number needs 33 bits.
const FIRST_SEQUENCE: u64 = u32::MAX as u64;

fn vram(gpu: &mut Gpu, bytes: u64) -> Buffer {
    gpu.allocate_vram(Size(bytes.max(8).next_multiple_of(8)))
        .unwrap()
}

fn holding(gpu: &mut Gpu, bytes: &[u8]) -> Buffer {
    let buffer = vram(gpu, bytes.len() as u64);
    gpu.write(buffer.at(0), bytes).unwrap();
    buffer
}

/// A kernel with all its buffers.
struct Loaded {
    input: Buffer,
    output: Buffer,
    error: Buffer,
    block: Buffer,
    steps: [Step; 3],
}

fn load(gpu: &mut Gpu, kernel: &Kernel, input_bytes: u32, parameters: &[u8]) -> Loaded {
    let output_bytes = kernel.output_bytes(input_bytes).unwrap();
    let [input, output, state, error] =
        [input_bytes, output_bytes, kernel.state_bytes(), 8].map(|bytes| vram(gpu, bytes.into()));
    let block = vram(gpu, ARGUMENT_BYTES as u64);
    let bindings = Bindings {
        block: block.address(),
        input: input.address(),
        output: output.address(),
        parameters: holding(gpu, parameters).address(),
        state: state.address(),
        error: error.address(),
        input_bytes,
        sequence: 0,
    };
    gpu.write(block.at(0), &kernel.arguments(&bindings).unwrap())
        .unwrap();
    let shader = gpu.load(kernel.code()).unwrap();
    let steps = Step::launch(shader, block.at(0), kernel.groups(input_bytes));
    Loaded {
        input,
        output,
        error,
        block,
        steps,
    }
}

/// All frames pass through the same buffers in one job, so only our own flushes lie between them.
fn frames(gpu: &mut Gpu, kernel: &Kernel, input_bytes: u32, inputs: &[u8], parameters: &[u8]) {
    let Loaded {
        input,
        output,
        error,
        block,
        steps: run,
    } = load(gpu, kernel, input_bytes, parameters);
    let zeroes = gpu.allocate_zeroed_vram(output.size()).unwrap();
    let mut steps = Vec::new();
    let mut results = Vec::new();
    for (sequence, frame) in (FIRST_SEQUENCE..).zip(inputs.chunks(input_bytes as usize)) {
        let copy = |from: Buffer, to, len: Size| Step::Copy {
            from: from.at(0),
            to,
            len: len.0,
        };
        let (frame, result) = (holding(gpu, frame), vram(gpu, 8 + output.size().0));
        steps.extend([
            copy(frame, input.at(0), input.size()),
            copy(zeroes, output.at(0), output.size()),
            copy(
                holding(gpu, &sequence.to_le_bytes()),
                block.at(SEQUENCE_AT),
                Size(8),
            ),
            Step::Write {
                at: error.at(0),
                value: 0,
            },
        ]);
        steps.extend(run);
        steps.extend([
            copy(error, result.at(0), Size(8)),
            copy(output, result.at(8), output.size()),
        ]);
        results.push(result);
    }
    let program = gpu.assemble(&steps).unwrap();
    gpu.run(program).unwrap();
    gpu.finish(LIMIT).unwrap();

    for result in results {
        let mut bytes = vec![0; 8 + kernel.output_bytes(input_bytes).unwrap() as usize];
        gpu.read(result.at(0), &mut bytes).unwrap();
        let digits = bytes[8..].iter().flat_map(|byte| [byte >> 4, byte & 15]);
        let hex: String = digits
            .filter_map(|digit| char::from_digit(digit.into(), 16))
            .collect();
        println!("{} {hex}", u32::from_le_bytes(bytes.as_chunks().0[0]));
    }
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
    let gpu = &mut Gpu::open(arguments[0].parse().unwrap()).unwrap();
    let open = |path| Kernel::open(path).unwrap();
    match arguments[1..] {
        ["frames", path, frame_bytes, input, ref parameters @ ..] => {
            let kernel = open(path);
            let parameters = match parameters {
                [path] => peerlane::kernel::read_parameters(
                    path.as_ref(),
                    kernel.default_parameters().len(),
                )
                .unwrap(),
                _ => kernel.default_parameters().to_vec(),
            };
            let inputs = std::fs::read(input).unwrap();
            frames(
                gpu,
                &kernel,
                frame_bytes.parse().unwrap(),
                &inputs,
                &parameters,
            );
        }
        ["jumps"] => checks::jumps(gpu),
        ["failure", path] => checks::failure(gpu, &open(path)),
        _ => panic!("bad usage"),
    }
}
