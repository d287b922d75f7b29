//! Running a dispatch: one work-group after another in a seeded order, and its waves in turn.

use std::collections::VecDeque;

use super::cache::{ByAddress, Front};
use super::execute::Alu;
use super::isa::{self, Action, Instruction};
use super::launch::Launch;
use super::memory::Port;
use super::wave::{GARBAGE, Wave};
use crate::gpu::Gpu;
use crate::rule::{Broken, Checked, broken};
use crate::sim::Nanos;

const LAUNCH_TIME: Nanos = 1_000;
/// A SIMD takes four clocks for a wave's instruction.
const INSTRUCTION_TIME: Nanos = 4;
/// Four in each of eight compute units.
const SIMDS: u64 = 32;
/// The instructions in a wave's time slice.
const SLICE: u64 = 1_000;
/// A work-group that runs more instructions has probably hung. From then on each slice takes long,
/// so that waiting for a watchdog costs the host little.
const HUNG_AFTER: u64 = 1 << 22;
const HUNG_SLICE_TIME: Nanos = 10_000_000;

enum Stop {
    TurnOver,
    Barrier,
    End,
}

struct Runner<'a> {
    gpu: &'a Gpu,
    port: Port<'a>,
    alu: Alu,
    decoded: ByAddress<Instruction>,
    local: Vec<u8>,
    /// In this work-group.
    instructions: u64,
}

impl Gpu {
    pub(super) async fn run_dispatch(&self, launch: &Launch) -> Checked {
        let mut runner = Runner {
            gpu: self,
            port: Port::new(self, launch.vmid),
            alu: Alu::new(),
            decoded: ByAddress::default(),
            local: Vec::new(),
            instructions: 0,
        };
        self.sim().sleep(LAUNCH_TIME).await;
        // A stride that shares no factor with their number comes to each once, and needs no list.
        let count = u64::from(launch.groups);
        let [first, mut stride] = [(); 2].map(|()| self.compute.order.borrow_mut().u64(0..=count));
        while num_integer::gcd(stride, count) > 1 && count > 0 {
            stride += 1;
        }
        for group in (0..count).map(|it| ((first + it * stride) % count) as u32) {
            runner.run_group(launch, group).await?;
        }
        self.compute.dispatches.add(1);
        Ok(())
    }
}

impl Runner<'_> {
    async fn run_group(&mut self, launch: &Launch, group: u32) -> Checked {
        let at_once = SIMDS.min(u64::from(launch.groups) * launch.waves_in(0) as u64);
        self.local = GARBAGE.to_le_bytes().repeat(launch.local_bytes / 4);
        self.instructions = 0;
        let mut ready: VecDeque<_> = (0..launch.waves_in(group))
            .map(|index| launch.wave(group, index))
            .collect();
        let mut at_barrier = VecDeque::new();
        while let Some(mut wave) = ready.pop_front() {
            let before = self.instructions;
            let stop = self
                .run_slice(&mut wave)
                .await
                .map_err(|Broken { rule, detail }| Broken {
                    rule,
                    detail: format!("{detail}, in work-group {group} at {:#x}", wave.pc),
                })?;
            match stop {
                Stop::TurnOver => ready.push_back(wave),
                Stop::Barrier => at_barrier.push_back(wave),
                Stop::End => {}
            }
            if ready.is_empty() {
                ready.append(&mut at_barrier);
            }

            let done = self.instructions - before;
            self.gpu.compute.instructions.add(done as usize);
            let time = match self.instructions {
                ..HUNG_AFTER => (done * INSTRUCTION_TIME).div_ceil(at_once),
                _ => done * HUNG_SLICE_TIME / SLICE,
            };
            self.gpu
                .sim()
                .sleep(time + std::mem::take(&mut self.port.owed))
                .await;
        }
        Ok(())
    }

    async fn run_slice(&mut self, wave: &mut Wave) -> Checked<Stop> {
        let slice_ends = self.instructions + SLICE;
        while self.instructions < slice_ends {
            let Some(instruction) = self.decoded.get(&wave.pc) else {
                let instruction = self.fetch(wave.pc).await?;
                self.decoded.insert(wave.pc, instruction);
                continue;
            };
            wave.check(instruction, matches!(instruction.action, Action::Memory(_)))?;
            self.instructions += 1;
            if let Action::Memory(access) = instruction.action {
                self.port
                    .access(wave, &mut self.local, instruction, access)
                    .await?;
            }
            wave.pc += instruction.len;
            match instruction.action {
                Action::End => return Ok(Stop::End),
                Action::Barrier => return Ok(Stop::Barrier),
                Action::InvalidateVectorCache => {
                    self.gpu.caches().borrow_mut().front[Front::Vector as usize].clear()
                }
                _ => self.alu.execute(wave, instruction)?,
            }
        }
        Ok(Stop::TurnOver)
    }

    async fn fetch(&mut self, pc: u64) -> Checked<Instruction> {
        let mut words = [[0; 4]; 2];
        self.port
            .load(Front::Instruction, pc, &mut words[0], false)
            .await?;
        if isa::length(u32::from_le_bytes(words[0])) == 8 {
            self.port
                .load(Front::Instruction, pc.wrapping_add(4), &mut words[1], false)
                .await?;
        }
        let words = words.map(u32::from_le_bytes);
        isa::decode(words).map_err(|name| {
            broken!(
                "GPU instruction",
                "the model cannot run {name} ({:#010x})",
                words[0]
            )
        })
    }
}
