/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * /dev/peerlane-<PCI address>: one FPGA function and the frame pool.
 *
 * The open file is the owner. It ends when its last descriptor and its last
 * BAR mapping are gone. It starts with bus mastering off and a zeroed pool.
 *
 * open() never waits for another owner. It fails with:
 *   EBUSY      the function has an owner
 *   EAGAIN     the pool is still held, by a dma-buf or another function's owner
 *   ERANGE     the function cannot reach the pool, or only by bouncing
 *   ETIMEDOUT  the function has DMA requests that do not complete
 *   ENODEV     the function does not answer, or has lost its configuration
 *
 * After unbinding or removal, ioctls fail with ENODEV and BAR mappings raise
 * SIGBUS.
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

/**
 * struct peerlane_export - a part of the pool as a dma-buf
 * @offset: in: where it starts in the pool, a multiple of the page size
 * @size: in: a multiple of the page size, below 4 GiB
 * @bus_address: out: where the FPGA finds it; an importer gets its own address
 * @flags: in: must be 0
 * @fd: out: the dma-buf, close-on-exec
 *
 * An import fails with ERANGE if its device cannot reach the memory directly.
 */
struct peerlane_export {
	__u64 offset;
	__u64 size;
	__u64 bus_address;
	__u32 flags;
	__s32 fd;
};

#define PEERLANE_IOCTL_TYPE	0xb9

#define PEERLANE_GET_INFO	_IOR(PEERLANE_IOCTL_TYPE, 0, struct peerlane_info)
#define PEERLANE_EXPORT		_IOWR(PEERLANE_IOCTL_TYPE, 1, struct peerlane_export)
/* Turns bus mastering on. Clear the queues of earlier owners first. */
#define PEERLANE_ENABLE_DMA	_IO(PEERLANE_IOCTL_TYPE, 2)
/* Turns it off, and returns once no transfer is under way, or with ETIMEDOUT. */
#define PEERLANE_DISABLE_DMA	_IO(PEERLANE_IOCTL_TYPE, 3)

#endif
