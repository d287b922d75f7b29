//! A plan's record of its keys, and which of them have changed since.

use std::collections::BTreeMap;

use itertools::{Itertools, chain};

use super::keys::Change;
use super::planned::Plan;
use super::request::Request;
use super::site::is_called;

impl Plan {
    /// Notes the configuration that this plan is good for.
    pub fn record(&mut self, request: &Request) {
        let keys = request.keys().into_iter();
        self.keys = BTreeMap::from_iter(keys.map(|it| (it.key, it.value)));
        // It has several names, and the plan shows which it is.
        self.keys.remove("board.controller");
    }

    /// The keys as far as the plan itself shows them. Where `request` leaves the planner a choice,
    /// or has another name for the same thing, they agree with it.
    fn evident_keys(&self, request: &Request) -> Vec<Change> {
        let is_same = is_called(&self.controller, Some(self.pex), &request.controller);
        let was_grown = self.findings.iter().any(|it| it.fix.contains("vram_bar"));
        let mut evident = Request {
            ram: self.ram,
            link: self.traffic.link,
            pool_size: self.pool.place.size,
            pool_address: request.pool_address.and(Some(self.pool.place.cpu)),
            pool_bus_address: self.pool.own_window().map(|it| it.bus),
            switch_control: self.switch,
            gpu_address: self.gpu.address,
            fpga_address: self.fpga.address,
            fpga_loaded_late: self.fpga.loaded_late,
            ..request.clone()
        };
        evident.fpga.bars.clone_from(&self.fpga.bars);
        if !is_same {
            evident.controller.clone_from(&self.controller);
        }
        if !was_grown {
            evident.vram_bar = self.gpu.vram_bar;
        }
        let hidden = ["free_laws", "switch.bars", "dma_bits", "device"];
        let mut keys = evident.keys();
        keys.retain(|it| !hidden.iter().any(|name| it.key.contains(name)));
        keys
    }

    /// Each key that `request` has otherwise than the plan, and the plan's value.
    ///
    /// It may agree with the record or with what is evident: an option can stand in for a key, and
    /// plans of earlier releases have no record.
    pub fn changed_keys(&self, request: &Request) -> Vec<(Change, String)> {
        let evident = self.evident_keys(request);
        let changed = |now: Change| {
            let shown = evident.iter().find(|it| it.key == now.key);
            let known = chain(shown.map(|it| &it.value), self.keys.get(&now.key)).collect_vec();
            let planned = known.first().filter(|_| !known.contains(&&now.value))?;
            Some((now, planned.to_string()))
        };
        request.keys().into_iter().filter_map(changed).collect()
    }
}
