//! The keys of the configuration that a plan is made from, and which of them have changed since.

use std::collections::BTreeMap;

use derive_more::Display;
use itertools::{Itertools, chain};
use pcie::Bar;
use serde::Serialize;

use super::planned::Plan;
use super::request::{Device, Request};
use super::site::is_called;

/// One key, with a value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Display)]
#[display("{key} = {value}")]
pub struct Change {
    /// The key in the configuration.
    pub key: String,
    /// Its new value, in TOML.
    pub value: String,
}

fn plain(key: &str, value: Option<impl ToString>) -> Change {
    Change {
        key: key.to_owned(),
        value: value.map_or("(left out)".into(), |it| it.to_string()),
    }
}

fn quoted(key: &str, value: Option<impl ToString>) -> Change {
    plain(key, value.map(|it| format!("{:?}", it.to_string())))
}

fn bars(key: &str, bars: &[Bar]) -> Change {
    let texts = Vec::from_iter(bars.iter().map(Bar::to_string));
    plain(key, Some(format!("{texts:?}")))
}

impl Request {
    /// The FPGA and each further device, with the name of its table.
    pub(crate) fn cards(&self) -> impl Iterator<Item = (String, &Device)> {
        let devices = self.devices.iter().enumerate();
        let devices = devices.map(|(index, it)| (format!("device.{index}"), it));
        chain([("fpga".to_owned(), &self.fpga)], devices)
    }

    /// All that a plan is made from but `[stream]`, which a run may set as it likes.
    pub(super) fn keys(&self) -> Vec<Change> {
        let switch = self.switch_control;
        let mut keys = vec![
            quoted("board.ram", Some(self.ram)),
            quoted("board.controller", Some(&self.controller)),
            quoted("board.link", Some(self.link)),
            plain("board.free_laws", self.free_laws),
            quoted("pool.size", Some(self.pool_size)),
            quoted("pool.address", self.pool_address),
            quoted("pool.bus_address", self.pool_bus_address),
            quoted("gpu.vram_bar", Some(self.vram_bar)),
            quoted("gpu.address", self.gpu_address),
            bars("switch.bars", &self.switch_bars),
            plain("switch.clear_redirect", Some(switch.clear_redirect)),
            plain("switch.match_payload", Some(switch.match_payload)),
            quoted("fpga.address", self.fpga_address),
            plain("fpga.loaded_late", Some(self.fpga_loaded_late)),
            plain("the number of [[device]]", Some(self.devices.len())),
        ];
        for (table, card) in self.cards() {
            keys.push(bars(&format!("{table}.bars"), &card.bars));
            keys.push(plain(&format!("{table}.dma_bits"), Some(card.dma_bits)));
        }
        keys
    }
}

impl Plan {
    /// Notes the configuration that this plan is good for.
    pub fn record(&mut self, request: &Request) {
        let keys = request.keys().into_iter();
        self.keys = BTreeMap::from_iter(keys.map(|it| (it.key, it.value)));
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
