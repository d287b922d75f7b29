//! The settings that all parts of a run go by, and the shape of the rings that follows from them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use config::design::{Mode, RegisterMap, Role, SCRATCH_SIZE, receive_buffer_size};
use config::{Config, Deadline, Route, SafeFrame};
use fpga_xilinx::{Direction, RING_MEMORY};
use pcie::Size;
use platform::{PAGE, Pulse};
use ring::{Layout, Limits, control};

use crate::error::Error;
use crate::helpers::Helpers;
use crate::report::Kind;

const SMALLEST_FRAME: Size = Size(4);
/// All copies of such a frame fit in one job of the GPU.
const LARGEST_FRAME: Size = Size::mib(128);
/// Where frames are taken one at a time, more would only make them wait.
const FEW_SLOTS: u32 = 8;
/// Otherwise, a ring this large lets the CPU sleep through many frames at once.
const USUAL_RING: Size = Size::mib(32);
const MOST_SLOTS: u32 = 1024;
/// A program may hold a file descriptor for each of these.
const MOST_READ_SLOTS: u32 = 256;
/// Recorded frames do not age, and with so many the threads of the files keep a kernel busy.
const MOST_REPLAYED_SLOTS: u32 = 64;
const MOST_LOOP_SLOTS: u32 = 256;

/// A safe frame of zeroes is sent from this much, or from one packet, again and again.
const ZEROES: Size = Size::kib(64);
/// After so many bytes, the 16-bit count that is sent through a loopback starts again.
const FEED_PERIOD: Size = Size::kib(128);
/// A sink has this long to take its safe frame, and the time that a slow link needs for it.
const SAFE_FRAME_WAIT: Duration = Duration::from_millis(100);
const SLOW_LINK_NANOSECONDS_PER_BYTE: u64 = 10;

/// For the short copies of a stream with no kernel.
const COPY_TIMEOUT: Duration = Duration::from_secs(2);

/// A workstation has memory to spare, and a link that takes more to fill.
const CUDA_RING: Size = Size::mib(64);
/// With a kernel a frame keeps its slots for longer, and the GPU must not wait for the source to get one back.
const CUDA_KERNEL_RING: Size = Size::mib(96);
/// One frame each can be filled, arrive, leave and be saved.
const LEAST_CUDA_SLOTS: u32 = 4;
/// A smaller ring of pages would stay in the caches of the cores that fill it, where the GPU reads slowly.
const MOST_CUDA_SLOTS: u32 = 8192;

#[derive(Clone)]
pub struct Spec {
    /// With only the tables that take part.
    pub config: Config,
    pub kind: Kind,
    pub is_cuda: bool,
    /// The threads that fill frames and check them.
    pub helpers: Helpers,
    /// The bytes that the kernel makes of a frame, if there is one.
    pub kernel_output: Option<Size>,
    pub verifies: bool,
    /// Whether a file or a program takes the results.
    pub takes_results: bool,
    /// What the safe frame repeats, once it has been read.
    pub safe_pattern: Option<Arc<[u8]>>,
}

/// A queue that never has to grow.
pub fn per_slot<T>() -> VecDeque<T> {
    VecDeque::with_capacity(MOST_SLOTS as usize)
}

/// The shape of the frame rings that this configuration gives, or why they do not fit the pool.
pub fn ring_layout(config: &Config) -> Result<Layout, Error> {
    Spec::of(config.clone()).layout(config.stream.route, Some(config.pool.size))
}

/// Refuses a size that no run takes.
pub fn check_frame_size(size: Size) -> Result<(), Error> {
    let (least, most) = (SMALLEST_FRAME, LARGEST_FRAME);
    match (least..=most).contains(&size) {
        true => Ok(()),
        false => Err(Error::FrameSize { size, least, most }),
    }
}

/// The length of frames whose size has been checked.
pub fn length(size: Size) -> u32 {
    u32::try_from(size.0).unwrap_or(u32::MAX)
}

impl Spec {
    /// A plain stream on the board.
    pub fn of(config: Config) -> Self {
        Self {
            config,
            kind: Kind::Stream,
            is_cuda: false,
            helpers: Helpers::default(),
            kernel_output: None,
            verifies: false,
            takes_results: false,
            safe_pattern: None,
        }
    }

    /// That of the source's frames, which come from a card, or of the sinks'.
    pub fn frame_size(&self, way: Direction) -> Size {
        let output = self.kernel_output.filter(|_| way == Direction::ToCard);
        output.unwrap_or(self.config.stream.frame_size)
    }

    /// Whether `[source]` or `[sink]` is one of its ends.
    pub fn uses_design(&self) -> bool {
        self.config.ports().next().is_some()
    }

    pub fn uses_fpga(&self) -> bool {
        self.uses_design() || !self.config.looping.cards.is_empty()
    }

    /// Those of the design's end or the card that has this role.
    pub fn registers(&self, role: Role) -> Option<&RegisterMap> {
        let port = if role == Role::Source {
            &self.config.source
        } else {
            &self.config.sink
        };
        let card = self.config.looping.card(role).map(|it| &it.registers);
        port.as_ref().map(|it| &it.registers).or(card)
    }

    /// Whether a card gets its results, and so perhaps a machine.
    pub fn feeds_a_card(&self) -> bool {
        let cards = &self.config.looping.cards;
        self.config.sink.is_some() || cards.iter().any(|it| it.role != Some(Role::Source))
    }

    pub fn limits(&self) -> Limits {
        let [source, sink] = [Role::Source, Role::Sink].map(|it| self.registers(it));
        // A card that is only written to waits behind `--output` too.
        let written_to = self
            .config
            .looping
            .cards
            .iter()
            .find(|it| it.role.is_none());
        let sink = sink.or(written_to.map(|it| &it.registers));
        let transfer = self.frame_size(Direction::ToCard).0 * SLOW_LINK_NANOSECONDS_PER_BYTE;
        Limits {
            silence: source.map_or(Duration::MAX, RegisterMap::longest_pause),
            source: source.map_or(Duration::MAX, |it| it.timeout),
            sink: sink.map_or(Duration::MAX, |it| it.timeout),
            deadline: self
                .config
                .stream
                .deadline
                .map_or(Duration::MAX, Deadline::get),
            safe_frame: SAFE_FRAME_WAIT + Duration::from_nanos(transfer),
        }
    }

    /// For how long the GPU's programs may stand still.
    pub fn gpu_timeout(&self) -> Duration {
        let kernel = self.config.stream.kernel_timeout;
        self.kernel_output.map_or(COPY_TIMEOUT, |_| kernel)
    }

    /// How the module can tell that whoever drives the run is still in control. A loop's GPU sees
    /// to a late kernel itself, so this is for one that hangs as a whole.
    pub fn pulse(&self) -> Pulse {
        let limits = self.limits();
        let (word, timeout) = match self.kind {
            Kind::Stream => (control::LEASE, limits.sink),
            Kind::Loop => (control::HEARTBEAT, self.config.stream.kernel_timeout),
        };
        let limit = match self.feeds_a_card() {
            true => timeout
                .min(limits.deadline)
                .saturating_add(limits.safe_frame),
            false => Duration::MAX,
        };
        Pulse { word, limit }
    }

    /// How many bytes of the safe frame are kept, if there is one. The rest repeats them.
    pub fn safe_pattern_size(&self) -> Option<Size> {
        let whole = self.frame_size(Direction::ToCard);
        let packet = match self.config.sink.as_ref().map(|it| it.mode) {
            Some(Mode::Streaming { packet_size }) => packet_size.into(),
            _ => 1,
        };
        match self.config.stream.safe_frame {
            _ if !self.feeds_a_card() => None,
            SafeFrame::None => None,
            SafeFrame::Zeroes => Some(whole.min(Size((ZEROES.0 - ZEROES.0 % packet).max(packet)))),
            SafeFrame::File(_) => Some(whole),
        }
    }

    /// How many bytes of a loopback's frames are kept, if the source is one. The rest repeats them.
    pub fn feed_size(&self) -> Option<Size> {
        let port = self.config.source.as_ref().filter(|it| it.loopback)?;
        let whole = self.frame_size(Direction::FromCard);
        match port.mode {
            Mode::Streaming { packet_size } if FEED_PERIOD.0.is_multiple_of(packet_size.into()) => {
                Some(whole.min(FEED_PERIOD))
            }
            _ => Some(whole),
        }
    }

    /// Whether frames come back from VRAM for the CPU to read.
    pub fn reads_back(&self) -> bool {
        self.takes_results || self.verifies && self.kind == Kind::Stream
    }

    /// Where an outbound slot holds, behind a kernel's output, the input that the CPU is to verify.
    pub fn input_copy_at(&self) -> Option<u64> {
        let output = self
            .kernel_output
            .filter(|_| self.verifies && self.kind == Kind::Stream);
        output.map(|it| it.0.next_multiple_of(64))
    }

    /// The shape of its rings in a `pool` of this size, if that has one.
    pub fn layout(&self, route: Route, pool: Option<Size>) -> Result<Layout, Error> {
        let (config, is_loop) = (&self.config, self.kind == Kind::Loop);
        let [frame_size, output] =
            [Direction::FromCard, Direction::ToCard].map(|way| self.frame_size(way));
        check_frame_size(frame_size)?;
        check_frame_size(output)?;
        // The card may fill the last of a frame's receive buffers to its end.
        let granule = match config.source.as_ref().map(|source| source.mode) {
            Some(Mode::Streaming { packet_size }) => receive_buffer_size(packet_size).or(Some(64)),
            _ => None,
        };
        let input = frame_size.0.next_multiple_of(granule.unwrap_or(1).into());
        let room = Size(
            self.input_copy_at()
                .map_or(input.max(output.0), |at| at + input),
        );
        // Whichever direct route a loop takes, its cards pin their rings.
        let route = if is_loop && self.uses_fpga() {
            Route::DirectPush
        } else {
            route
        };

        let most = match is_loop {
            true => MOST_LOOP_SLOTS,
            false if self.is_cuda && self.kernel_output.is_none() && room.0 > PAGE.0 / 2 => {
                MOST_CUDA_SLOTS
            }
            false => MOST_SLOTS,
        };
        let fit = |slots| {
            let layout = Layout::new(slots, room).filter(|_| slots <= most);
            let layout = layout.ok_or(Error::Slots { slots, most })?;
            let need = self.pool_needed(layout, route);
            let fix = if self.is_cuda {
                "enlarge the pool"
            } else {
                "raise pool.size and plan again"
            };
            match pool {
                Some(have) if need > have => Err(Error::PoolTooSmall {
                    frame_size,
                    slots,
                    need,
                    have,
                    fix,
                }),
                _ => Ok(layout),
            }
        };
        // A pinned ring is aligned to the next power of two, and amdgpu uses some of the BAR itself.
        let can_pin = |layout: Layout| {
            route != Route::DirectPush || layout.frames_size().0 <= config.gpu.vram_bar.0 / 4
        };
        let within = |ring: Size| u32::try_from(ring.0 / room.0).unwrap_or(u32::MAX);
        let usual = match self.is_cuda {
            // This one stays in the cache that all cores share.
            true if self.kernel_output.is_none() && !self.takes_results => {
                within(USUAL_RING).clamp(LEAST_CUDA_SLOTS, most)
            }
            true if self.kernel_output.is_some() && !is_loop => {
                within(CUDA_KERNEL_RING).clamp(LEAST_CUDA_SLOTS, most)
            }
            true => {
                within(CUDA_RING).clamp(LEAST_CUDA_SLOTS, if is_loop { FEW_SLOTS } else { most })
            }
            false if self.kernel_output.is_some() && (is_loop || self.uses_fpga()) => FEW_SLOTS,
            false if self.kernel_output.is_some() => {
                within(USUAL_RING).clamp(FEW_SLOTS, MOST_REPLAYED_SLOTS)
            }
            false => within(USUAL_RING).clamp(
                FEW_SLOTS,
                if self.reads_back() {
                    MOST_READ_SLOTS
                } else {
                    most
                },
            ),
        };
        let most_that_fit = || (1..=usual).rfind(|&slots| fit(slots).is_ok_and(can_pin));
        fit(config.stream.slots.or_else(most_that_fit).unwrap_or(1))
    }

    /// `auto` is held to bounce, which it may come to.
    fn pool_needed(&self, layout: Layout, route: Route) -> Size {
        let (records, whole) = (layout.first_frame(), layout.size().0);
        let returns = self.reads_back() || self.config.sink.is_some();
        let bounced = if returns { 2 * whole } else { whole };
        if self.is_cuda {
            return Size(bounced);
        }
        let probed = 2 * SCRATCH_SIZE.0 + records + if self.reads_back() { whole } else { records };
        let safe = self
            .safe_pattern_size()
            .filter(|_| self.kind == Kind::Stream);
        Size(
            control::SIZE.0
                + self
                    .feed_size()
                    .map_or(0, |it| RING_MEMORY.0 + it.0.next_multiple_of(PAGE.0))
                + safe.map_or(0, |it| it.0.next_multiple_of(PAGE.0))
                + match route {
                    Route::Auto | Route::Bounce => 2 * RING_MEMORY.0 + bounced,
                    Route::DirectPull => probed,
                    Route::DirectPush => 3 * RING_MEMORY.0 + probed,
                },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout_of(stream: &str, packet_size: u32, frames_return: bool) -> Result<Layout, Error> {
        layout_on(Route::Bounce, stream, packet_size, frames_return)
    }

    fn layout_on(
        route: Route,
        stream: &str,
        packet_size: u32,
        frames_return: bool,
    ) -> Result<Layout, Error> {
        let config = format!(
            "board = {{ ram = '2G', controller = '' }}\nfpga.bars = []\n[stream]\n{stream}
             [source]\nqueue = 0\nmode = 'st'\npacket_size = {packet_size}"
        );
        let mut spec = Spec::of(toml::from_str(&config).unwrap());
        spec.takes_results = frames_return;
        spec.layout(route, Some(spec.config.pool.size))
    }

    #[test]
    fn the_pool_is_given_as_many_slots_as_fit() {
        let slots = |size, returns| layout_of(&format!("frame_size = '{size}'"), 4096, returns);
        assert_eq!(slots("64", false).unwrap().slots(), 1024);
        assert_eq!(slots("64", true).unwrap().slots(), 256);
        assert_eq!(slots("1M", true).unwrap().slots(), 31);
        assert_eq!(slots("8M", true).unwrap().slots(), 3);
        assert_eq!(slots("8M", false).unwrap().slots(), 7);
        assert!(matches!(
            slots("32M", true),
            Err(Error::PoolTooSmall { slots: 1, .. })
        ));
    }

    #[test]
    fn a_direct_route_is_limited_by_the_vram_bar_and_by_what_the_cpu_reads() {
        let slots = |route, inspects| {
            let layout = layout_on(route, "frame_size = '16M'", 4096, inspects);
            layout.unwrap().slots()
        };
        assert_eq!(slots(Route::DirectPull, false), 8);
        assert_eq!(slots(Route::DirectPush, false), 4);
        assert_eq!(slots(Route::DirectPush, true), 3);
    }

    #[test]
    fn a_card_that_is_only_written_to_does_not_wait_for_ever() {
        let config = "board = { ram = '2G', controller = '' }\nfpga.bars = []
            [[loop.card]]\nname = 'fpga'\nregister_bar = 2\ntimeout_seconds = 3";
        let spec = Spec::of(toml::from_str(config).unwrap());
        assert_eq!(spec.limits().sink, Duration::from_secs(3));
    }

    #[test]
    fn a_slot_holds_all_of_the_last_receive_buffer() {
        assert_eq!(
            layout_of("frame_size = 4000", 3000, true).unwrap().stride(),
            Size(8192)
        );
    }

    #[test]
    fn impossible_rings_are_bad_input() {
        for stream in [
            "slots = 0",
            "slots = 1025\nframe_size = 64",
            "slots = 32",
            "frame_size = 3",
        ] {
            assert!(
                layout_of(stream, 4096, true).unwrap_err().is_bad_input(),
                "{stream}"
            );
        }
    }

    #[test]
    fn with_cuda_the_slots_follow_the_frame_and_the_callers_pool() {
        let slots = |size, pool| {
            let mut spec = Spec::of(Config::default());
            (
                spec.config.stream.frame_size,
                spec.takes_results,
                spec.is_cuda,
            ) = (size, true, true);
            spec.layout(Route::Bounce, pool).map(Layout::slots)
        };
        assert_eq!(slots(Size(64), None).unwrap(), 1024);
        assert_eq!(slots(Size(4096), None).unwrap(), 8192);
        assert_eq!(slots(Size::mib(8), None).unwrap(), 8);
        assert_eq!(slots(Size::mib(128), None).unwrap(), 4);
        assert_eq!(slots(Size::mib(1), Some(Size::mib(8))).unwrap(), 3);
        assert!(
            slots(Size::mib(1), Some(Size::mib(2)))
                .unwrap_err()
                .is_bad_input()
        );
    }
}
