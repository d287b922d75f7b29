//! Choosing a GPU by what it says of itself.

use std::cmp::Reverse;

use crate::Error;

/// The first with loads and stores that are ordered against the host's.
const OLDEST: (i32, i32) = (7, 0);

/// A GPU's attributes.
#[derive(Clone, Debug, Default)]
pub struct Device {
    pub(crate) handle: i32,
    /// The version of CUDA that its driver is for.
    pub(crate) driver: (i32, i32),
    /// Such as `NVIDIA H200`.
    pub name: String,
    /// As `lspci -D` prints it.
    pub address: String,
    /// Its compute capability.
    pub capability: (i32, i32),
    /// How many multiprocessors it has.
    pub multiprocessors: u32,
    /// Whether another PCIe device can reach its memory, by GPUDirect RDMA.
    pub rdma: bool,
    /// Whether a running kernel sees such a device's writes in their order.
    pub rdma_is_ordered: bool,
    /// Whether its memory can be exported as a dma-buf.
    pub dma_buf: bool,
    /// Whether its driver ends a kernel that runs for long.
    pub has_watchdog: bool,
    pub(crate) pins_host_memory: bool,
    pub(crate) launches_cooperatively: bool,
    pub(crate) is_prohibited: bool,
}

impl Device {
    /// Why it cannot keep a ring, if it cannot.
    pub fn obstacle(&self) -> Option<&'static str> {
        let needs = [
            (
                self.capability >= OLDEST,
                "has a compute capability below 7.0",
            ),
            (self.pins_host_memory, "cannot map the host's memory"),
            (self.launches_cooperatively, "has no cooperative launch"),
            (
                !self.is_prohibited,
                "is in a compute mode that forbids all work",
            ),
        ];
        needs.into_iter().find(|(met, _)| !met).map(|(_, why)| why)
    }

    /// Fails unless a kernel may stay on it.
    pub fn check_resident(&self) -> Result<(), Error> {
        match self.has_watchdog {
            true => Err(Error::Watchdog(self.name.clone())),
            false => Ok(()),
        }
    }
}

pub fn ranked(mut devices: Vec<Device>) -> Vec<Device> {
    devices.sort_by_key(|it| {
        let merits = Reverse((it.rdma, it.multiprocessors));
        (it.obstacle().is_some(), it.has_watchdog, merits)
    });
    devices
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fitness_counts_first_then_no_watchdog_then_rdma_then_size() {
        let device = |handle, major, has_watchdog, rdma, multiprocessors| Device {
            handle,
            capability: (major, 0),
            has_watchdog,
            rdma,
            multiprocessors,
            pins_host_memory: true,
            launches_cooperatively: true,
            ..Device::default()
        };
        let ranked = ranked(vec![
            device(4, 6, false, true, 200),
            device(3, 9, true, true, 200),
            device(2, 9, false, false, 200),
            device(1, 9, false, true, 10),
            device(0, 7, false, true, 20),
        ]);
        assert!(ranked.iter().map(|it| it.handle).eq(0..5));
    }
}
