//! Which sources, routes, kernels, sinks and GPUs run together, and why the others cannot.

use config::Route;

use crate::report::Kind;

/// Where frames come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceKind {
    /// A design that leaves them in card memory.
    Memory,
    /// A design that sends packets.
    Packets,
    /// A card that keeps the ring.
    Card,
    /// A thread of the host.
    Host,
}

/// Which card takes the results. A file may take them too, in every run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SinkKind {
    /// No card.
    None,
    /// A design that takes them from card memory.
    Memory,
    /// A design that takes packets.
    Packets,
    /// A card that keeps the ring.
    Card,
}

/// What a run is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it")]
pub struct Combination {
    pub source: SourceKind,
    pub route: Route,
    pub has_kernel: bool,
    pub sink: SinkKind,
    pub kind: Kind,
    pub is_cuda: bool,
}

impl Combination {
    /// Why it cannot run, with the fix. `auto` runs if any route could.
    pub fn refusal(self) -> Option<&'static str> {
        let Self {
            source,
            route,
            sink,
            ..
        } = self;
        let (is_loop, is_host) = (self.kind == Kind::Loop, source == SourceKind::Host);
        let has_card = source == SourceKind::Card || sink == SinkKind::Card;
        let has_design = matches!(source, SourceKind::Memory | SourceKind::Packets)
            || matches!(sink, SinkKind::Memory | SinkKind::Packets);
        let table = [
            (
                self.is_cuda && !is_host,
                "--gpu cuda has no FPGA or card; give it an input, and no [source]",
            ),
            (
                is_host && sink != SinkKind::None,
                "recorded frames go to no card, which may drive a machine; save them with --output",
            ),
            (
                is_host && matches!(route, Route::DirectPull | Route::DirectPush),
                "it needs an FPGA, and these frames come from the host; leave --route out",
            ),
            (
                !is_loop && has_card,
                "only the GPU keeps a ring with a [[loop.card]]; use `peerlane loop`, or add [source]",
            ),
            (is_loop && !self.has_kernel, "a loop needs a kernel"),
            (
                is_loop && has_design && route == Route::Bounce,
                "the loop needs a direct route, since the GPU itself must reach the FPGA's doorbells \
                 and registers, and bounce is none; `peerlane stream --kernel` also works through DDR",
            ),
            (
                source == SourceKind::Packets && route == Route::DirectPull,
                "the source moves packets, which no BAR shows; use direct-push",
            ),
            (
                sink == SinkKind::Packets && route == Route::DirectPull,
                "the sink moves packets, which no BAR shows; use direct-push",
            ),
        ];
        table.into_iter().find(|row| row.0).map(|row| row.1)
    }
}
