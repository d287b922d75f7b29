//! A program's copies within VRAM. The command processor is slow at long ones, so a shader does those.

use compute::gcn::CodeObject;
use pcie::Size;
use ring::GpuError;

use crate::{Gpu, Place, Step, pm4};

/// Built from `copy.cl` by `scripts/upkeep/build-shaders`, so that building this needs no clang.
const CODE: &[u8] = include_bytes!("copy.hsaco");
const GROUPS: u32 = 64;
/// What a work-item moves at a time.
const UNIT: u64 = 16;
/// Beyond this, a copy is worth a shader's launch.
const SHORT_COPY: u64 = 16 << 10;

/// By default it has no shader.
#[derive(Clone, Copy, Default)]
pub struct Copier(Option<(Place, [Step; 3])>);

impl Copier {
    /// For copies of up to `longest` bytes.
    pub fn new(gpu: &mut Gpu, longest: u32) -> Result<Self, GpuError> {
        if u64::from(longest) <= SHORT_COPY {
            return Ok(Self(None));
        }
        let code = CodeObject::parse(CODE).map_err(|it| GpuError::Driver(it.into()))?;
        let block = code.argument_block(GROUPS);
        let arguments = gpu.allocate_vram(Size(block.len() as u64))?.at(0);
        gpu.write(arguments, &block)?;
        let launch = Step::launch(gpu.load(&code)?, arguments, GROUPS);
        Ok(Self(Some((arguments, launch))))
    }

    /// Both places lie at multiples of 16 bytes.
    pub fn copy(&self, from: Place, to: Place, len: u64) -> Vec<Step> {
        let (mut steps, done) = self.launch(from.address().0, to, len);
        let (from, to, len) = (from.plus(done), to.plus(done), len - done);
        steps.push(Step::Copy { from, to, len });
        steps
    }

    /// The same for zeroes, in whole words.
    pub fn zero(&self, at: Place, len: u64) -> Vec<Step> {
        let (mut steps, done) = self.launch(0, at, len);
        let (at, len) = (at.plus(done), len - done);
        steps.push(Step::Fill { at, byte: 0, len });
        steps
    }

    /// The shader's steps, and how many of the bytes they see to.
    fn launch(&self, from: u64, to: Place, len: u64) -> (Vec<Step>, u64) {
        let Some((arguments, launch)) = self.0.filter(|_| len > SHORT_COPY) else {
            return (Vec::new(), 0);
        };
        let values = [to.address().0, from, len / UNIT].map(pm4::halves);
        let write = |(offset, &value)| Step::Write {
            at: arguments.plus(offset),
            value,
        };
        let writes = (0..).step_by(4).zip(values.as_flattened()).map(write);
        (writes.chain(launch).collect(), len - len % UNIT)
    }
}
