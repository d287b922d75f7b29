//! Makes writes, reads them back, and can take them all back.

use std::io;

use super::error::Error;
use super::fabric::Fabric;
use super::hardware::{ConfigValue, HELD, Hardware, Write};
use crate::Finding;
use crate::plan::Plan;
use crate::registers::RegisterWrite;

pub(super) struct Journal<'a, H> {
    pub hardware: &'a mut H,
    /// Every write that was made.
    pub done: Vec<Write>,
    /// What puts back each register that was written.
    earlier_values: Vec<Write>,
    /// Whether Linux may have laid out the switch anew.
    was_rescanned: bool,
}

/// Whether a register reads back otherwise than it must.
fn differs(written: &Write, read: &Write) -> bool {
    let (Write::Config(written), Write::Config(read)) = (written, read) else {
        return written != read;
    };
    match (written.value, read.value) {
        // The low four bits of each half of a window register say how wide it is.
        (ConfigValue::Word(a), ConfigValue::Word(b)) => (a ^ b) & 0xfff0_fff0 != 0,
        (a, b) => a != b,
    }
}

impl<'a, H: Hardware> Journal<'a, H> {
    pub fn new(hardware: &'a mut H) -> Self {
        Self {
            hardware,
            done: Vec::new(),
            earlier_values: Vec::new(),
            was_rescanned: false,
        }
    }

    /// What the register that `write` is for holds now, as a write.
    fn read_back(&self, write: &Write) -> io::Result<Option<Write>> {
        Ok(match write {
            Write::Register(register) => Some(Write::Register(RegisterWrite {
                value: self.hardware.read(register.offset)?,
                ..register.clone()
            })),
            Write::Config(config) => Some(Write::Config(config.current(self.hardware)?)),
            _ => None,
        })
    }

    pub fn perform(&mut self, writes: impl IntoIterator<Item = Write>) -> Result<(), Error> {
        for write in writes {
            let doing = format!("write `{write}`");
            let failed = Error::io(&doing);
            log::debug!("{write}");
            self.earlier_values
                .extend(self.read_back(&write).map_err(failed)?);
            self.was_rescanned |= matches!(write, Write::Remove(_) | Write::Rescan(_));
            self.hardware.perform(&write).map_err(failed)?;
            let read = self.read_back(&write).map_err(failed)?;
            if let Some(read) = read.filter(|read| differs(&write, read)) {
                let message = format!("wrote `{write}` and read back `{read}`");
                return Err(
                    Finding::error(message, "send us the output of `peerlane status`").into(),
                );
            }
            self.done.push(write);
        }
        Ok(())
    }

    fn perform_all(&mut self, writes: impl IntoIterator<Item = Write>) -> Result<(), Error> {
        for write in writes {
            let result = self.hardware.perform(&write);
            result.map_err(Error::io(&format!("write `{write}`")))?;
        }
        Ok(())
    }

    /// Takes every function from its driver and holds it, as Linux does at boot.
    fn hold(&mut self, plan: &Plan) -> Result<Fabric, Error> {
        let fabric = Fabric::read(self.hardware, plan)?;
        for function in fabric.below.iter().rev() {
            self.perform_all([Write::Override(function.address, Some(HELD.into()))])?;
            if function.driver.is_some() {
                self.perform_all([Write::Unbind(function.address)])?;
            }
        }
        Ok(fabric)
    }

    /// Puts back the switch and then the SoC's registers, so that no driver outlives its LAW.
    pub fn undo(&mut self, plan: &Plan, before: &Fabric) -> Result<(), Error> {
        let earlier = std::mem::take(&mut self.earlier_values);
        let (registers, config): (Vec<_>, Vec<_>) = earlier
            .into_iter()
            .rev()
            .partition(|write| matches!(write, Write::Register(_)));
        let root = before.root.address;
        if self.was_rescanned {
            if Fabric::read(self.hardware, plan)?.below.is_empty() {
                self.perform_all([Write::Rescan(root)])?;
            }
            let now = self.hold(plan)?;
            // The old values go in under Linux's feet, so it has to look again.
            let exists = |write: &Write| matches!(write, Write::Config(config) if now.get(config.function).is_some());
            self.perform_all(config.into_iter().filter(exists))?;
            let tops = now.children(&now.root);
            self.perform_all(tops.map(|top| Write::Remove(top.address)))?;
            self.perform_all([Write::Rescan(root)])?;
            let now = self.hold(plan)?;
            self.perform_all(now.restore_acs(before))?;
        } else {
            self.perform_all(config)?;
            let now = Fabric::read(self.hardware, plan)?;
            let changed = before.below.iter().filter(|old| {
                now.get(old.address)
                    .is_some_and(|new| new.driver_override != old.driver_override)
            });
            self.perform_all(
                changed.map(|old| Write::Override(old.address, old.driver_override.clone())),
            )?;
        }
        self.perform_all(registers)
    }
}
