//! The keys of the configuration that a plan is made from.

use derive_more::Display;
use itertools::chain;
use pcie::Bar;
use serde::Serialize;

use super::request::{Device, Request};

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
