//! From `peerlane.toml` to a request.

use config::{Config, Route};
use pcie::{Bar, Link};

use super::request::{Device, FPGA, Request, SwitchControl};

/// What a configuration asks of the planner.
impl From<&Config> for Request {
    fn from(config: &Config) -> Self {
        let device = |name: &str, bars: &[Bar], dma_bits: Option<u8>| Device {
            name: name.to_owned(),
            bars: bars.to_vec(),
            dma_bits: dma_bits.unwrap_or(64),
        };
        Self {
            ram: config.board.ram,
            controller: config.board.controller.clone(),
            free_laws: config.board.free_laws,
            link: config.board.link.unwrap_or(Link::GEN2_X1),
            pool_size: config.pool.size,
            pool_address: config.pool.address,
            pool_bus_address: config.pool.bus_address,
            switch_bars: config.switch.bars.clone(),
            switch_control: SwitchControl {
                clear_redirect: config.switch.clear_redirect,
                match_payload: config.switch.match_payload,
            },
            vram_bar: config.gpu.vram_bar,
            gpu_address: config.gpu.address,
            fpga: device(FPGA, &config.fpga.bars, config.fpga.dma_bits),
            fpga_address: config.fpga.address,
            fpga_loaded_late: config.fpga.loaded_late,
            fpga_reaches_vram: config.stream.route == Route::DirectPush,
            devices: config
                .devices
                .iter()
                .map(|d| device(&d.name, &d.bars, d.dma_bits))
                .collect(),
            frame_size: config.stream.frame_size,
            frame_rate: config.stream.frame_rate,
            link_crossings: match config.stream.route {
                // Bounce is what auto may come to.
                Route::Auto | Route::Bounce => 1 + u8::from(config.sink.is_some()),
                Route::DirectPull | Route::DirectPush => 0,
            },
        }
    }
}
