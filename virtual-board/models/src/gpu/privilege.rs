//! A packet's access to a register. Most registers are refused to a user's job.

use std::rc::Rc;

use super::queue::Packet;
use super::{Gpu, reg};
use crate::rule::Checked;
use crate::sim::Nanos;

const USER_CONFIG_REGISTERS: u32 = 0xc000;
const ACCESS_TIME: Nanos = 200;

impl Gpu {
    /// amdgpu enables the interrupt for a refusal on the graphics ring alone, so a queue just hangs.
    async fn admits(&self, packet: Packet<'_>, register: u32) -> bool {
        if packet.vmid == 0 {
            return true;
        }
        self.sim().sleep(ACCESS_TIME).await;
        let is_allowed = register >= USER_CONFIG_REGISTERS
            || packet.is_privileged && !self.options.gpu_ignores_privilege;
        if !is_allowed && !self.options.gpu_drops_refused {
            std::future::pending::<()>().await;
        }
        is_allowed
    }

    pub(super) async fn packet_reads(&self, packet: Packet<'_>, register: u32) -> u32 {
        match self.admits(packet, register).await {
            true => self.read_register(register),
            false => 0,
        }
    }

    pub(super) async fn packet_writes(
        self: &Rc<Self>,
        packet: Packet<'_>,
        register: u32,
        value: u32,
    ) -> Checked {
        if !self.admits(packet, register).await {
            return Ok(());
        }
        match register {
            _ if packet.vmid == 0 => self.write_register(register, value)?,
            reg::HDP_DEBUG0 if self.options.gpu_ignores_hdp_invalidate => {}
            reg::GPU_HDP_FLUSH_REQ | reg::HDP_MEM_COHERENCY_FLUSH_CNTL
                if self.options.gpu_ignores_hdp_flush =>
            {
                self.set(reg::GPU_HDP_FLUSH_DONE, u32::MAX)
            }
            _ => self.write_register(register, value)?,
        }
        Ok(())
    }
}
