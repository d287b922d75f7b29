//! The controller to plan for, and what the rest of the board leaves it.

use itertools::Itertools;
use pcie::{CpuAddr, Size, Span};

use super::refusal::{Limit, Refusal};
use super::request::Request;
use crate::Finding;
use crate::atmu::{Outbound, Space};
use crate::check::{check, dma_offsets};
use crate::soc::{self, Pex};
use crate::tree::{AddressMap, Controller};

pub(super) struct Site {
    pub controller: Controller,
    pub pex: Pex,
    /// The base tree without this controller, and without an earlier plan.
    pub rest: AddressMap,
    /// CPU addresses that belong to others.
    pub taken: Vec<Span<CpuAddr>>,
    pub free_laws: u8,
    /// Whether the other controllers open a 64-bit DMA window, if any is enabled.
    pub others_use_offset: Option<bool>,
}

/// Whether `name` is that of a controller's `node`, or its name in the manual.
pub(super) fn is_called(node: &str, pex: Option<Pex>, name: &str) -> bool {
    let name = name.trim().trim_start_matches('/');
    node.eq_ignore_ascii_case(name)
        || pex.is_some_and(|pex| pex.to_string().eq_ignore_ascii_case(name))
}

impl Site {
    pub fn survey(map: &AddressMap, request: &Request) -> Result<Self, Refusal> {
        let unfit = |message: String| Refusal::new(Limit::Tree, "board.controller", message);
        let is_plannable = |it: &&Controller| it.pex.is_some() && !it.name.contains('/');
        let plannable = map.controllers.iter().filter(is_plannable).collect_vec();
        if plannable.is_empty() || !map.is_64_bit {
            return Err(unfit(
                "the base tree has no T1040 or T1042 PCIe controller; give such a board's tree"
                    .into(),
            ));
        }
        let found = plannable
            .iter()
            .find(|c| is_called(&c.name, c.pex, &request.controller));
        let Some((controller, pex)) = found.and_then(|&c| Some((c.clone(), c.pex?))) else {
            let message = format!(
                "the base tree has no controller {:?}; choose one of {}",
                request.controller,
                plannable.iter().map(|c| &c.name).join(", ")
            );
            return Err(Refusal::new(Limit::Value, "board.controller", message));
        };
        if !controller.is_enabled {
            return Err(unfit(format!(
                "{} is disabled in the base tree; enable it or choose another",
                controller.name
            )));
        }

        let mut rest = map.clone();
        rest.controllers
            .retain(|other| other.name != controller.name);
        rest.reserved.retain(|region| !region.is_planned);
        if let Some(other) = rest
            .controllers
            .iter()
            .find(|other| other.recorded_laws.is_some())
        {
            return Err(unfit(format!(
                "the base tree holds a plan for {}; start from the board's own tree",
                other.name
            )));
        }
        if let Err(fault) = Finding::only_warnings(check(&rest, request.ram)) {
            return Err(unfit(format!(
                "the base tree has a fault that a plan cannot mend: {fault}"
            )));
        }

        // U-Boot sets a controller's LAW even where the tree has it disabled.
        let others = Pex::ALL.into_iter().filter(|&other| other != pex);
        let mut taken = others.map(Pex::stock_memory).collect_vec();
        let ranges = rest.controllers.iter().flat_map(|other| &other.ranges);
        taken.extend(ranges.map(|range| range.cpu_span()));
        taken.extend(rest.devices.iter().map(|device| device.span));
        let others_use_offset = dma_offsets(&rest, request.ram)
            .next()
            .map(|(_, offset)| offset.is_some());
        let free_laws = request.free_laws.unwrap_or(soc::free_laws(request.ram));
        let site = Self {
            controller,
            pex,
            rest,
            taken,
            free_laws,
            others_use_offset,
        };
        if !site.is_free(pex.stock_io()) {
            return Err(unfit(format!(
                "the base tree gives away {pex}'s I/O range, {}; move what lies there",
                pex.stock_io()
            )));
        }
        Ok(site)
    }

    pub fn is_free(&self, span: Span<CpuAddr>) -> bool {
        !self.taken.iter().any(|taken| taken.overlaps(span))
    }

    /// Whether a new LAW may take `span`.
    pub fn is_spare(&self, span: Span<CpuAddr>) -> bool {
        soc::SPARE_SPACE.contains(span) && self.is_free(span)
    }

    /// The stock I/O range, which stays.
    pub fn io_range(&self) -> Outbound {
        let Span { start, size } = self.pex.stock_io();
        Outbound {
            space: Space::Io,
            cpu: start,
            bus: pcie::BusAddr(0),
            size,
        }
    }

    /// The spare places for a range of `size`, a GiB or more apart.
    pub fn places(&self, size: Size) -> impl Iterator<Item = Span<CpuAddr>> {
        let step = size.max(Size::gib(1)).0;
        let starts = (0..).map(move |index| soc::SPARE_SPACE.start.0 + index * step);
        let all = starts.take_while(|&start| start < soc::SPARE_SPACE.end());
        all.map(move |start| Span::at(start, size))
            .filter(|&span| self.is_spare(span))
    }
}
