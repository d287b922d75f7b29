//! Changing the FPGA's bitstream without a reboot.

use std::time::{Duration, Instant};
use std::{io, thread};

use crate::Finding;
use crate::apply::{self, Fabric, fpga};
use embedded_hal::delay::DelayNs;
use embedded_hal::digital::{OutputPin, PinState};
use linux_embedded_hal::gpio_cdev::{Chip, LineRequestFlags};
use linux_embedded_hal::{CdevPin, Delay};
use pcie::PciAddress;

use super::{Board, SetupError};
use config::ResetLine;
use platform::Device;

const RESET_MS: u32 = 10;
/// PCIe gives a device this long after a reset before it need answer.
const RECOVERY_MS: u32 = 100;
const BETWEEN_SCANS: Duration = Duration::from_millis(100);

/// Resets a card through a pin, and waits until it may be spoken to.
fn pulse_reset<P: OutputPin>(
    pin: &mut P,
    active: PinState,
    delay: &mut impl DelayNs,
) -> Result<(), P::Error> {
    pin.set_state(active)?;
    delay.delay_ms(RESET_MS);
    pin.set_state(!active)?;
    delay.delay_ms(RECOVERY_MS);
    Ok(())
}

fn pulse(reset: &ResetLine) -> io::Result<()> {
    let line = Chip::new(&reset.chip).and_then(|mut chip| chip.get_line(reset.line));
    let handle = line.and_then(|line| {
        line.request(
            LineRequestFlags::OUTPUT,
            (!reset.active_high).into(),
            "peerlane",
        )
    });
    let mut pin = handle.and_then(CdevPin::new).map_err(io::Error::other)?;
    pulse_reset(&mut pin, reset.active_high.into(), &mut Delay).map_err(io::Error::other)
}

impl Board {
    /// Stops the FPGA's DMA and takes it off the bus. `None` if it was gone already. Only with
    /// `force` is it taken from a program that has it open.
    pub fn detach_fpga(&mut self, force: bool) -> Result<Option<PciAddress>, SetupError> {
        let _lock = Self::lock()?;
        let fabric = Fabric::read(&self.hardware, &self.plan)?;
        let opened = fabric
            .fpga(&self.plan)?
            .filter(|_| !force)
            .map(|fpga| Device::open(fpga.address));
        if let Some(Err(platform::Error::Busy(address))) = opened {
            return Err(Finding::error(
                format!("a program is using the FPGA {address}"),
                "stop it, or give --force, which makes it fail",
            )
            .into());
        }
        drop(opened);
        Ok(fpga::detach(&mut self.hardware, &self.plan)?)
    }

    /// Resets a detached FPGA if there is a line for it, and looks for it until `timeout` ends.
    pub fn attach_fpga(
        &mut self,
        reset: Option<&ResetLine>,
        timeout: Duration,
    ) -> Result<PciAddress, SetupError> {
        let _lock = Self::lock()?;
        let is_detached = self.state()?.fabric.fpga(&self.plan)?.is_none();
        if let Some(reset) = reset.filter(|_| is_detached) {
            let doing = format!(
                "pulse line {} of {} (check fpga.reset, and that Linux has CONFIG_GPIO_CDEV_V1)",
                reset.line,
                reset.chip.display()
            );
            pulse(reset).map_err(apply::Error::io(&doing))?;
        }
        let start = Instant::now();
        loop {
            if let Some(address) = fpga::attach(&mut self.hardware, &self.plan)? {
                return Ok(address);
            }
            if start.elapsed() >= timeout {
                let message = format!("no FPGA answered within {} s", timeout.as_secs());
                return Err(Finding::error(message, "load its bitstream first; a card that needs a reset after that takes fpga.reset").into());
            }
            thread::sleep(BETWEEN_SCANS);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::convert::Infallible;

    use embedded_hal::digital::ErrorType;

    use super::*;

    /// A pin and a clock that write to one log.
    struct Probe<'a>(&'a RefCell<Vec<String>>);

    impl ErrorType for Probe<'_> {
        type Error = Infallible;
    }

    impl OutputPin for Probe<'_> {
        fn set_low(&mut self) -> Result<(), Infallible> {
            self.0.borrow_mut().push("low".into());
            Ok(())
        }

        fn set_high(&mut self) -> Result<(), Infallible> {
            self.0.borrow_mut().push("high".into());
            Ok(())
        }
    }

    impl DelayNs for Probe<'_> {
        fn delay_ns(&mut self, ns: u32) {
            self.0.borrow_mut().push(format!("{} ms", ns / 1_000_000));
        }
    }

    #[test]
    fn a_reset_is_released_and_the_card_given_its_time() {
        for (active, levels) in [
            (PinState::Low, ["low", "high"]),
            (PinState::High, ["high", "low"]),
        ] {
            let log = RefCell::default();
            pulse_reset(&mut Probe(&log), active, &mut Probe(&log)).unwrap();
            assert_eq!(log.take(), [levels[0], "10 ms", levels[1], "100 ms"]);
        }
    }
}
