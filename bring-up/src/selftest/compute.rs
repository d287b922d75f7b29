//! The GPU's compute ring and shaders, with the installed example of a controller.

use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use gpu_e9171::{Buffer, Error as GpuError, Gpu, Label, Program, Step, Test};
use pcie::{Le32, Size};

use super::gpu::JOB_LIMIT;
use super::path::Reachable;
use super::record::{Checked, Halt, Notes};
use peerlane::device::{Device, PAGE, PoolBuffer};
use peerlane::kernel::{Bindings, Kernel};

const EXAMPLE: &str = "/usr/share/peerlane/kernels/controller.hsaco";
/// By default each of its channels is a PI controller with these gains.
const CHANNELS: u32 = 32;
const PROPORTIONAL: f64 = 0.5;
const INTEGRAL: f64 = 0.125;
const FRAME_BYTES: u32 = 8 * CHANNELS;
const FRAMES: u32 = 4;
/// Ample time for a program that does not wait to end.
const PAUSE: Duration = Duration::from_millis(5);
const SEND_IT: &str = "send us the report; streams without a kernel are not affected";

pub fn run(cards: &Reachable, notes: &mut Notes) -> Checked {
    if !Path::new(EXAMPLE).exists() {
        return Err(Halt::ruled_out(
            format!("no kernel was run, as {EXAMPLE} is not installed"),
            "make it from kernels/controller.cl with `peerlane compile`",
        ));
    }
    let kernel = Kernel::open(EXAMPLE).map_err(Halt::of)?;
    let device = Device::open(cards.fpga().address)?;
    let words = device.export(0, PAGE)?;
    let mut gpu = Gpu::open(cards.gpu().address)?;
    notes.saw("GPU's timestamp clock, in Hz", gpu.clock_hz()?);

    let result = notes
        .prove(
            "a program waits and branches on words in the pool",
            steer(&mut gpu, &words),
        )
        .and_then(|()| {
            let what = "FP64, local memory and the GPU's cache flushes work";
            notes.prove(what, control(&mut gpu, &kernel))
        });
    if result.is_err() && matches!(gpu.finish(PAUSE), Err(GpuError::Timeout(_))) {
        // Compute jobs have no timeout, and closing would wait before the failure is on record.
        std::mem::forget(gpu);
    }
    result.map(|()| format!("{FRAMES} frames of {} were exact", kernel.name()))
}

fn finish(gpu: &mut Gpu) -> Checked<()> {
    gpu.finish(JOB_LIMIT).map_err(|error| match error {
        GpuError::Timeout(limit) => Halt::failed(
            format!("a program on the compute ring did not end within {limit:?}"),
            "send us the report; cycle the power, as this process and a reboot would wait for it",
        ),
        error => error.into(),
    })
}

/// The GPU is to pass one word by a loop and the next by a wait, each only once the CPU has set it.
fn steer(gpu: &mut Gpu, words: &PoolBuffer) -> Checked<()> {
    let (pool, memory) = (gpu.import(words)?, words.mapping());
    let (gate, passed, again) = (pool.at(0), pool.at(64), Label(0));
    let pass = |value| Step::Write { at: passed, value };
    let program = gpu.assemble(&[
        Step::Label(again),
        Step::JumpIf {
            at: gate,
            test: Test::Equal(0),
            to: again,
        },
        pass(1),
        Step::Wait {
            at: gate,
            until: Test::Equal(2),
        },
        pass(2),
    ])?;
    gpu.run(program)?;
    let mut seen = Vec::new();
    for value in [1, 2] {
        sleep(PAUSE);
        seen.push(memory.load::<Le32>(64)?.get() >= value);
        memory.store(0, Le32::new(value))?;
    }
    finish(gpu)?;
    let fault = match (&seen[..], memory.load::<Le32>(64)?.get()) {
        ([false, false], 2) => return Ok(()),
        (_, 2) => "a program did not wait for a word in the pool",
        _ => "a program's last write did not reach the pool",
    };
    Err(Halt::failed(fault, SEND_IT))
}

/// Gives the program for one frame, and its input and output.
fn set_up(gpu: &mut Gpu, kernel: &Kernel) -> Checked<(Program, Buffer, Buffer)> {
    let parameters = kernel.default_parameters();
    let mut vram = |bytes: u64| gpu.allocate_zeroed_vram(Size(bytes).max(PAGE));
    let (input, output, block, error) = (vram(0)?, vram(0)?, vram(0)?, vram(0)?);
    let settings = vram(parameters.len() as u64)?;
    let state = vram(kernel.state_bytes().into())?;
    let arguments = kernel.arguments(&Bindings {
        block: block.address(),
        input: input.address(),
        output: output.address(),
        parameters: settings.address(),
        state: state.address(),
        error: error.address(),
        input_bytes: FRAME_BYTES,
        sequence: 0,
    });
    gpu.write(block.at(0), &arguments.map_err(Halt::of)?)?;
    gpu.write(settings.at(0), parameters)?;
    let shader = gpu.load(kernel.code())?;
    let steps = Step::launch(shader, block.at(0), kernel.groups(FRAME_BYTES));
    Ok((gpu.assemble(&steps)?, input, output))
}

/// Every frame uses the same memory, so a cache that is not flushed gives an earlier frame's data.
fn control(gpu: &mut Gpu, kernel: &Kernel) -> Checked<()> {
    let (program, input, output) = set_up(gpu, kernel)?;
    let mut sums = [0.0; CHANNELS as usize];
    for frame in 1..=FRAMES {
        // Exact in FP64, and too fine for FP32.
        let value = |channel| f64::from(frame * channel) / 16.0 - 3.0 + 2f64.powi(-40);
        let inputs = Vec::from_iter((0..CHANNELS).map(value));
        let bytes = Vec::from_iter(inputs.iter().flat_map(|it| it.to_le_bytes()));
        gpu.write(input.at(0), &bytes)?;
        gpu.run(program)?;
        finish(gpu)?;
        let mut outputs = [[0; 8]; CHANNELS as usize];
        gpu.read(output.at(0), outputs.as_flattened_mut())?;
        for ((input, sum), found) in inputs.iter().zip(&mut sums).zip(outputs) {
            let due = PROPORTIONAL * input + INTEGRAL * *sum;
            let found = f64::from_le_bytes(found);
            if found != due {
                return Err(Halt::failed(
                    format!("in frame {frame}, {EXAMPLE} gave {found} where {due} was due"),
                    format!("if that file is as Peerlane installs it, {SEND_IT}"),
                ));
            }
            *sum += input;
        }
    }
    Ok(())
}
