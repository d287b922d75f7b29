//! `driver/uapi/peerlane.h`, under the same names.

use nix::sys::ioctl::ioctl_num_type;
use nix::{request_code_none, request_code_read, request_code_readwrite, request_code_write};

/// How many BARs a function can have.
pub const BARS: usize = 6;
pub const BAR_SHIFT: u32 = 40;
pub const EXPORT_READ_ONLY: u32 = 1;
pub const GUARD_MAX_MS: u32 = 60_000;
/// How many writes a run's stop lists can have in all.
pub const MOST_WRITES: usize = 256;

const TYPE: u8 = 0xb9;
pub const GET_INFO: ioctl_num_type = request_code_read!(TYPE, 0, size_of::<Info>());
pub const EXPORT: ioctl_num_type = request_code_readwrite!(TYPE, 1, size_of::<Export>());
pub const ENABLE_DMA: ioctl_num_type = request_code_none!(TYPE, 2);
pub const DISABLE_DMA: ioctl_num_type = request_code_none!(TYPE, 3);
pub const EXPORT_BAR: ioctl_num_type = request_code_readwrite!(TYPE, 4, size_of::<ExportBar>());
pub const PIN: ioctl_num_type = request_code_readwrite!(TYPE, 5, size_of::<Pin>());
pub const OPEN_CARD: ioctl_num_type = request_code_readwrite!(TYPE, 6, size_of::<Card>());
pub const GUARD: ioctl_num_type = request_code_write!(TYPE, 7, size_of::<Guard>());
pub const JOB_TIMEOUT: ioctl_num_type = request_code_read!(TYPE, 8, size_of::<u32>());
pub const MARK_FAULTS: ioctl_num_type = request_code_write!(TYPE, 9, size_of::<u32>());
pub const ARM: ioctl_num_type = request_code_write!(TYPE, 10, size_of::<Failsafe>());
pub const STOP: ioctl_num_type = request_code_none!(TYPE, 11);
pub const FLUSHED: ioctl_num_type = request_code_none!(TYPE, 12);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Info {
    pub pool_size: u64,
    pub bar_size: [u64; BARS],
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Export {
    pub offset: u64,
    pub size: u64,
    pub bus_address: u64,
    pub flags: u32,
    pub fd: i32,
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct ExportBar {
    pub offset: u64,
    pub size: u64,
    pub bus_address: u64,
    pub bar: u32,
    pub fd: i32,
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Pin {
    pub bus_address: u64,
    pub size: u64,
    pub fd: i32,
    pub peer_bus: u8,
    pub peer_devfn: u8,
    pub peer_bar: u8,
    pub flags: u8,
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Card {
    pub fd: i32,
    pub bus: u8,
    pub devfn: u8,
    pub flags: u16,
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Guard {
    pub drm_fd: i32,
    pub fd: i32,
    pub abort: u32,
    pub heartbeat: u32,
    pub limit_ms: u32,
    pub flags: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Write {
    pub offset: u64,
    pub fd: i32,
    pub bar: u32,
    pub value: u32,
    pub flags: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Failsafe {
    pub writes: u64,
    pub limit_us: u64,
    pub count: u32,
    pub sink_count: u32,
    pub fd: i32,
    pub abort: u32,
    pub pulse: u32,
    pub flags: u32,
}
