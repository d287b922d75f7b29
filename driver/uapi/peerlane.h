/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * /dev/peerlane-<PCI address>: one FPGA function and the frame pool.
 * /dev/peerlane: the pool alone. It has no BARs, and the calls that need a
 * function fail with ENOTTY.
 *
 * The open file is the owner. It ends when its last descriptor and its last
 * BAR mapping are gone. It starts with bus mastering off and a zeroed pool.
 *
 * open() waits only for an owner that is ending. It fails with:
 *   EBUSY      the function has an owner
 *   EAGAIN     the pool is still held, by a dma-buf or another owner
 *   ERANGE     the function cannot reach the pool, or only by bouncing
 *   ETIMEDOUT  the function has DMA requests that do not complete
 *   ENODEV     the function does not answer, or has lost its configuration
 *
 * After unbinding or removal, ioctls fail with ENODEV, and BAR mappings show
 * memory that is full of ones in place of the card.
 */
#ifndef _UAPI_PEERLANE_H
#define _UAPI_PEERLANE_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define PEERLANE_BARS		6

/* mmap() with MAP_SHARED at this offset maps a BAR, uncached. */
#define PEERLANE_BAR_SHIFT	40
#define PEERLANE_BAR_OFFSET(bar) ((__u64)(bar) << PEERLANE_BAR_SHIFT)

/**
 * struct peerlane_info - what the owner can map
 * @pool_size: in bytes
 * @bar_size: in bytes; 0 unless the BAR is memory and fills whole pages
 */
struct peerlane_info {
	__u64 pool_size;
	__u64 bar_size[PEERLANE_BARS];
};

#define PEERLANE_EXPORT_READ_ONLY 1

/**
 * struct peerlane_export - a part of the pool as a dma-buf
 * @offset: in: where it starts in the pool, a multiple of the page size
 * @size: in: a multiple of the page size, below 4 GiB
 * @bus_address: out: where the function finds it, or 0; an importer gets its own
 * @flags: in: 0 or PEERLANE_EXPORT_READ_ONLY
 * @fd: out: the dma-buf, close-on-exec
 *
 * An import fails with ERANGE if its device cannot reach the memory directly.
 *
 * A read-only dma-buf is O_RDONLY, so the CPU can never map it writable. Linux
 * does not hold devices to that: whoever imports it must.
 */
struct peerlane_export {
	__u64 offset;
	__u64 size;
	__u64 bus_address;
	__u32 flags;
	__s32 fd;
};

/**
 * struct peerlane_export_bar - a part of a BAR as a dma-buf
 * @offset: in: where it starts in the BAR, a multiple of the page size
 * @size: in: a multiple of the page size, below 4 GiB
 * @bus_address: out: where a peer finds it
 * @bar: in: the BAR's number
 * @fd: out: the dma-buf, close-on-exec; the CPU cannot map it
 *
 * The importer must allow peer-to-peer access (EOPNOTSUPP), and be a function
 * of the same PCI domain that can address the BAR (ERANGE). Whether the fabric
 * routes its requests is for the caller to check.
 *
 * The dma-buf holds the pool, as one of the pool's does. Unbinding revokes it.
 */
struct peerlane_export_bar {
	__u64 offset;
	__u64 size;
	__u64 bus_address;
	__u32 bar;
	__s32 fd;
};

/**
 * struct peerlane_pin - a peer's dma-buf, fixed in place for the function's DMA
 * @bus_address: out: where the function finds it; with EXDEV, where it began
 * @size: out: its length
 * @fd: in: the dma-buf
 * @peer_bus: in: the bus of the peer, which is in the function's PCI domain
 * @peer_devfn: in: its device and function
 * @peer_bar: in: the BAR that must show the buffer
 * @flags: in: must be 0
 *
 * It stays pinned until the owner has ended and the function's DMA has stopped.
 * If DMA was ever on, it stays beyond that: see PEERLANE_FLUSHED.
 * Whether the fabric routes requests to it is for the caller to check.
 *
 * Besides the exporter's errors, the call fails with:
 *   EXDEV       the buffer is not one run inside that BAR
 *   EOPNOTSUPP  the exporter refuses peer-to-peer access
 *   ENXIO       there is no such peer or BAR
 *   ETIME       the buffer did not come to rest within 15 s
 */
struct peerlane_pin {
	__u64 bus_address;
	__u64 size;
	__s32 fd;
	__u8 peer_bus;
	__u8 peer_devfn;
	__u8 peer_bar;
	__u8 flags;
};

/**
 * struct peerlane_card - a further function that works on the owner's frames
 * @fd: out: its owner, close-on-exec, which takes every call that this one does
 * @bus: in: its bus, in the owner's PCI domain
 * @devfn: in: its device and function
 * @flags: in: must be 0
 *
 * It shares the pool as it is. The call fails as open() does, or with ENXIO
 * unless the function is bound to this driver.
 */
struct peerlane_card {
	__s32 fd;
	__u8 bus;
	__u8 devfn;
	__u16 flags;
};

/* The module writes only this byte of an abort word, and only sets these bits in it. */
#define PEERLANE_ABORT_BYTE	1
#define PEERLANE_ABORT_NOW	1
#define PEERLANE_ABORT_HUNG	2
#define PEERLANE_ABORT_STALLED	4
#define PEERLANE_ABORT_RESET	8

#define PEERLANE_GUARD_MAX_MS	60000

/**
 * struct peerlane_guard - a watchdog for GPU jobs that have no timeout
 * @drm_fd: the GPU's file, through which the jobs are submitted
 * @fd: a writable dma-buf of the pool, which every one of them lists
 * @abort: the offset of a little-endian 32-bit word in its first page
 * @heartbeat: that of another, which the jobs keep changing
 * @limit_ms: how long it may stand still while a job is unfinished
 * @flags: must be 0
 *
 * When the owner ends, when it or one of its cards is unbound, and before a
 * reboot, the module sets PEERLANE_ABORT_NOW and waits for the jobs. It holds
 * the GPU's file, so the order in which a process closes files does not matter.
 *
 * When the heartbeat stops, it sets PEERLANE_ABORT_HUNG and has the GPU's
 * driver treat the jobs as timed out. An owner has one watchdog at most (EBUSY).
 */
struct peerlane_guard {
	__s32 drm_fd;
	__s32 fd;
	__u32 abort;
	__u32 heartbeat;
	__u32 limit_ms;
	__u32 flags;
};

#define PEERLANE_MOST_WRITES	256

/**
 * struct peerlane_write - one write to a little-endian 32-bit register
 * @offset: where it lies in the BAR
 * @fd: the owner of its function
 * @bar: the BAR's number
 * @value: what to write
 * @flags: must be 0
 */
struct peerlane_write {
	__u64 offset;
	__s32 fd;
	__u32 bar;
	__u32 value;
	__u32 flags;
};

/**
 * struct peerlane_failsafe - the writes that stop a run's cards
 * @writes: the address of @count struct peerlane_write, in their order
 * @limit_us: how long the pulse may stand still, or 0 for ever
 * @count: at most PEERLANE_MOST_WRITES
 * @sink_count: how many of them, at the start, stop sinks
 * @fd: a writable dma-buf of the pool
 * @abort: the offset of a little-endian 32-bit word in its first page
 * @pulse: that of another, which whoever is in control keeps changing
 * @flags: must be 0
 *
 * The module makes all the writes within 1 ms when the calling process begins
 * to end, even if a child of it keeps the owner. So it does when the owner
 * ends, when one of its functions is unbound, before a reboot and in a panic.
 * But for the owner's end and a panic, it sets PEERLANE_ABORT_NOW first.
 *
 * When the pulse stops, it sets PEERLANE_ABORT_STALLED and stops the sinks.
 *
 * Before amdgpu resets a GPU, it sets PEERLANE_ABORT_RESET and holds the reset
 * back until the writes are made. After 500 ms it acts as if the pulse had stopped.
 *
 * Only one can be armed at a time (EBUSY). The writes may be made repeatedly.
 */
struct peerlane_failsafe {
	__u64 writes;
	__u64 limit_us;
	__u32 count;
	__u32 sink_count;
	__s32 fd;
	__u32 abort;
	__u32 pulse;
	__u32 flags;
};

#define PEERLANE_IOCTL_TYPE	0xb9

#define PEERLANE_GET_INFO	_IOR(PEERLANE_IOCTL_TYPE, 0, struct peerlane_info)
#define PEERLANE_EXPORT		_IOWR(PEERLANE_IOCTL_TYPE, 1, struct peerlane_export)
/* Turns bus mastering on. Clear the queues of earlier owners first. */
#define PEERLANE_ENABLE_DMA	_IO(PEERLANE_IOCTL_TYPE, 2)
/*
 * Turns it off, and returns once no transfer is under way. After ETIMEDOUT the
 * port above the function passes none of its requests on, until it is idle.
 */
#define PEERLANE_DISABLE_DMA	_IO(PEERLANE_IOCTL_TYPE, 3)
#define PEERLANE_EXPORT_BAR	_IOWR(PEERLANE_IOCTL_TYPE, 4, struct peerlane_export_bar)
#define PEERLANE_PIN		_IOWR(PEERLANE_IOCTL_TYPE, 5, struct peerlane_pin)
#define PEERLANE_OPEN_CARD	_IOWR(PEERLANE_IOCTL_TYPE, 6, struct peerlane_card)
#define PEERLANE_GUARD		_IOW(PEERLANE_IOCTL_TYPE, 7, struct peerlane_guard)
/* The driver's own timeout for the watchdog's jobs in ms, or 0; ESRCH if none is unfinished. */
#define PEERLANE_JOB_TIMEOUT	_IOR(PEERLANE_IOCTL_TYPE, 8, __u32)
/*
 * Takes the offset of a further word in the watchdog's page. The module sets it
 * to 1 on any page fault of that GPU, before amdgpu clears the fault's status
 * register. A job that reads the register and then the word misses no fault.
 * EOPNOTSUPP if amdgpu lacks the patch for this; EBUSY the second time.
 */
#define PEERLANE_MARK_FAULTS	_IOW(PEERLANE_IOCTL_TYPE, 9, __u32)
#define PEERLANE_ARM		_IOW(PEERLANE_IOCTL_TYPE, 10, struct peerlane_failsafe)
/* Makes the writes of this owner's failsafe, if it has one, and disarms it. */
#define PEERLANE_STOP		_IO(PEERLANE_IOCTL_TYPE, 11)
/*
 * Says that the function has read from each peer in which this owner has a pin.
 * Its writes under earlier owners have then landed, and their pins end.
 *
 * Without this they end when the next owner's pins take their place, when the
 * peer's BAR is full, when the peer is unbound, or when the module is unloaded.
 */
#define PEERLANE_FLUSHED	_IO(PEERLANE_IOCTL_TYPE, 12)

#endif
