//! Recognising the example designs that Vivado generates.
//!
//! They have no id, so this goes by Xilinx's default ids and BARs. A design of the user's own may
//! have kept those, so nothing is written to its memory or its streams unless the user says so.

use config::Config;
use config::design::XDMA_BAR;
use fpga_xilinx::{Direction, Dma};
use pcie::lspci::XILINX;
use pcie::{Function, Size, Topology};
use peerlane::{Bitstream, Error};

/// One of those designs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Example {
    /// What people call it.
    pub name: &'static str,
    /// The tables that describe it.
    pub tables: &'static str,
    /// The largest frame that they allow.
    pub frame_size: Size,
}

const QDMA: Example = Example {
    name: "Xilinx's QDMA example",
    tables: include_str!("../../examples/xilinx-qdma-mm.toml"),
    frame_size: Size::kib(508),
};
const XDMA_MM: Example = Example {
    name: "Xilinx's XDMA example",
    tables: include_str!("../../examples/xilinx-xdma-mm.toml"),
    frame_size: Size::kib(4),
};
const XDMA_ST: Example = Example {
    name: "Xilinx's XDMA loopback example",
    tables: include_str!("../../examples/xilinx-xdma-st.toml"),
    frame_size: Size::mib(128),
};

impl Example {
    /// The one that a function looks like. An XDMA's is taken to be the memory-mapped one.
    pub fn like(fpga: &Function) -> Option<Self> {
        // Vivado makes the id of the family, the link's speed and its width.
        let has_default_ids = fpga.vendor == XILINX && (0x7000..0xa000).contains(&fpga.device);
        let sizes = Vec::from_iter(fpga.memory_bars().map(|it| it.size));
        match sizes[..] {
            _ if !has_default_ids => None,
            [Some(XDMA_BAR)] => Some(XDMA_MM),
            [Some(Size(0x2_0000 | 0x4_0000)), Some(Size(0x1000))] => Some(QDMA),
            _ => None,
        }
    }

    /// The one that the board's FPGA looks like. It reads no BAR but the DMA engine's.
    pub fn on_board(config: &Config) -> Result<Option<Self>, Error> {
        let Some(fpga) = peerlane::locate(config, true)?.fpga else {
            return Ok(None);
        };
        let topology = Topology::live().map_err(Error::Topology)?;
        let example = topology.get(fpga).ok().and_then(Self::like);
        if example != Some(XDMA_MM) {
            return Ok(example);
        }
        let dma = Dma::open(Bitstream::open(fpga, config)?.dma_registers()?)?;
        let is_streaming = dma.has_queue(0, Direction::FromCard, true);
        Ok(Some(if is_streaming { XDMA_ST } else { XDMA_MM }))
    }

    /// The same, unless `config` describes a design. Then gives it the example's tables, but those
    /// that write to the design only if it `may_write`.
    pub fn adopt(config: &mut Config, may_write: bool) -> Result<Option<Self>, Error> {
        let is_described = config.ports().next().is_some() || !config.looping.cards.is_empty();
        let found = (!is_described)
            .then(|| Self::on_board(config))
            .transpose()?;
        let Some(example) = found.flatten() else {
            return Ok(None);
        };
        let board = "board = { ram = 0, controller = '' }\nfpga.bars = []\n";
        let tables: Config = toml::from_str(&format!("{board}{}", example.tables))
            .map_err(|it| Error::Setting(it.to_string()))?;
        let looks = format!(
            "there is no [source] table, and the FPGA looks like {}",
            example.name
        );
        if may_write {
            log::info!("{looks}, so its tables are used");
            config.direct.scratch = config.direct.scratch.or(tables.direct.scratch);
        } else if example == XDMA_ST {
            log::warn!("{looks}; if it is that, --sink sends frames through it");
            return Ok(None);
        } else {
            log::info!("{looks}, so its memory is read; if it is that, --sink lets it be written");
        }
        config.source = tables.source;
        config.stream.frame_size = config.stream.frame_size.min(example.frame_size);
        Ok(Some(example))
    }
}
