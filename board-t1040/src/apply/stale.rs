//! The plan against the configuration, which may have been edited since.

use config::Config;
use itertools::{Itertools, chain};
use pcie::{Function, PciAddress};

use super::fabric::{Fabric, has_bars};
use crate::Finding;
use crate::atmu::Space;
use crate::plan::{Change, Plan, Request};

const PLAN_AGAIN: &str =
    "run `peerlane plan` again, install its plan.json and boot its board.dtb; or undo the edit";

impl Fabric {
    /// Whether going by the plan would drive another card than the one that `key` now means.
    fn is_misled(&self, plan: &Plan, request: &Request, key: &str) -> bool {
        let fpga = self.fpga(plan).ok().flatten();
        let is_elsewhere = |meant: Option<PciAddress>, found: Option<&Function>| {
            meant.is_some() && meant != found.map(|it| it.address)
        };
        match key {
            "board.controller" => true,
            "gpu.address" => is_elsewhere(request.gpu_address, self.gpu(plan).ok()),
            "fpga.address" => is_elsewhere(request.fpga_address, fpga),
            "fpga.bars" if request.fpga_address.is_none() => {
                let mut others = self.fpga_candidates(plan).into_iter();
                others.any(|it| Some(it) != fpga && has_bars(it, &request.fpga.bars))
            }
            _ => false,
        }
    }

    /// One finding for each key of `config` that the plan does not do justice to. It is an error
    /// where going on would reach the wrong card or the wrong memory.
    pub fn stale_keys(&self, plan: &Plan, config: &Config) -> Vec<Finding> {
        if config.board == config::Board::default() {
            // A program's own, which describes no board.
            return Vec::new();
        }
        let request = &Request::from(config);
        let stale = |key: String, is_wrong, cause: String| {
            let message = format!("the plan is stale: {key} is {cause}");
            match is_wrong {
                true => (key, Finding::error(message, PLAN_AGAIN)),
                false => (key, Finding::warning(message, PLAN_AGAIN)),
            }
        };
        let pool = plan.pool.place.bus_span();
        let short = request.cards().filter(|(_, it)| pool.end() > it.reach());
        let short = short.map(|(table, card)| {
            let cause = format!("{}, too few for the pool, {pool}", card.dma_bits);
            stale(format!("{table}.dma_bits"), true, cause)
        });
        let changed = plan.changed_keys(request).into_iter();
        let changed = changed.map(|(Change { key, value }, planned)| {
            let is_wrong = self.is_misled(plan, request, &key);
            stale(
                key,
                is_wrong,
                format!("{value}, and the plan has {planned}"),
            )
        });
        // The route finds this out for itself, and `auto` takes another.
        let mut high = plan
            .ranges
            .iter()
            .filter(|it| it.space == Space::Prefetchable);
        let is_beyond = high.any(|it| it.bus_span().end() > request.fpga.reach());
        let push = (request.fpga_reaches_vram && is_beyond).then(|| {
            let cause = "direct-push, and the plan has the VRAM BAR beyond fpga.dma_bits";
            stale("stream.route".into(), false, cause.into())
        });
        let all = chain!(short, changed, push).unique_by(|(key, _)| key.clone());
        all.map(|(_, finding)| finding).collect()
    }
}
