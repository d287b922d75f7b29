/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PEERLANE_INTERNAL_H
#define PEERLANE_INTERNAL_H

#include <linux/dma-buf.h>
#include <linux/kref.h>
#include <linux/miscdevice.h>
#include <linux/mutex.h>
#include <linux/pci.h>

/* Longer than amdgpu's 10 s, after which it resets the GPU and ends its jobs. */
#define PEERLANE_JOB_LIMIT	(15 * HZ)

struct peerlane_guard;
struct peerlane_pin;
struct watch;

/* From the amdgpu-fault patch. Found by symbol_get(), so that we load without amdgpu. */
extern struct atomic_notifier_head amdgpu_gmc_v8_fault_chain;

/**
 * struct peerlane_function - a bound PCI function
 * @pdev: the function; not to be touched once @gone is set
 * @domain: its PCI domain
 * @misc: its device node
 * @name: the node's name
 * @ref: one each for the binding, the owner and the exported parts of BARs
 * @lock: also guards the function's configuration space. Taken in
 *	page faults, so user memory must not be touched under it.
 * @gone: unbound, removed or shut down
 * @cut_off: its DMA would not stop, so the port above it passes none on
 * @owner: the open file, if any
 * @pool_bus: where the function finds the pool, while it has an owner
 * @bar_parts: the dma-bufs of its BARs
 * @pins: the dma-bufs that its DMA may reach
 * @stand_ins: the pages that are mapped in place of its BARs once it is gone
 * @watch: over the GPU jobs of its owner, if that asked for one
 */
struct peerlane_function {
	struct pci_dev *pdev;
	int domain;
	struct miscdevice misc;
	char name[32];
	struct kref ref;
	struct mutex lock; /* for all that follows */
	bool gone;
	bool cut_off;
	struct file *owner;
	dma_addr_t pool_bus;
	struct list_head bar_parts;
	struct list_head pins;
	struct list_head stand_ins;
	struct watch *watch;
};

/* Whole pages within @limit, and few enough for a scatterlist entry's 32-bit length. */
static inline bool peerlane_is_exportable(u64 offset, u64 size, u64 limit)
{
	return size && size <= U32_MAX && PAGE_ALIGNED(offset | size) &&
	       size <= limit && offset <= limit - size;
}

/* bar.c */
u64 peerlane_bar_size(struct pci_dev *pdev, unsigned long bar);
struct dma_buf *peerlane_bar_export(struct peerlane_function *fn, u32 bar, u64 offset, u64 size,
				    u64 *bus);
void peerlane_bar_revoke_all(struct peerlane_function *fn);
int peerlane_bar_mmap(struct peerlane_function *fn, struct vm_area_struct *vma);

/* function.c */
bool peerlane_function_usable(struct peerlane_function *fn);
int peerlane_function_start_dma(struct peerlane_function *fn);
int peerlane_function_stop_dma(struct peerlane_function *fn);
struct peerlane_function *peerlane_function_get(int domain, u8 bus, u8 devfn);
void peerlane_function_put(struct peerlane_function *fn);

/* guard.c */
int peerlane_guard_start(struct peerlane_function *fn, const struct peerlane_guard *request);
int peerlane_guard_job_timeout(struct peerlane_function *fn, u32 *ms);
int peerlane_guard_mark_faults(struct peerlane_function *fn, u32 offset);
void peerlane_guard_abort_all(void);
void peerlane_guard_end(struct peerlane_function *fn);

/* owner.c */
extern const struct file_operations peerlane_owner_fops;

/* pin.c */
int peerlane_pin_add(struct peerlane_function *fn, struct peerlane_pin *request);
void peerlane_pin_release_all(struct peerlane_function *fn);

/* pool.c */
int peerlane_pool_find(void);
u64 peerlane_pool_size(void);
int peerlane_pool_claim(struct pci_dev *fpga, dma_addr_t *bus);
int peerlane_pool_join(struct pci_dev *card, dma_addr_t *bus);
void peerlane_pool_release(struct pci_dev *fpga, dma_addr_t bus);
void peerlane_pool_hold(void);
void peerlane_pool_let_go(void);
struct dma_buf *peerlane_pool_export(u64 offset, u64 size);
struct page *peerlane_pool_first_page(struct dma_buf *buf);

#endif
