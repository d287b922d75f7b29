/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PEERLANE_INTERNAL_H
#define PEERLANE_INTERNAL_H

#include <linux/dma-buf.h>
#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/pci.h>

/* Longer than amdgpu's 10 s, after which it resets the GPU and ends its jobs. */
#define PEERLANE_JOB_LIMIT	(15 * HZ)

struct peerlane_failsafe;
struct peerlane_guard;
struct peerlane_pin;
struct peerlane_watchdog;

/* From the amdgpu-fault patch. Found by symbol_get(), so that we load without amdgpu. */
extern struct atomic_notifier_head amdgpu_gmc_v8_fault_chain;
/* The same, from an amdgpu-reset patch. */
extern struct blocking_notifier_head amdgpu_reset_chain;

/**
 * struct peerlane_function - a bound PCI function
 * @pdev: the function; not to be touched once @gone is set
 * @domain: its PCI domain
 * @minor: that of its device node
 * @name: the node's name
 * @ref: one each for the binding, the owner and the exported parts of BARs
 * @leaving: it is being unbound; under the failsafe's lock
 * @lock: also protects the function's configuration space. Taken in
 *	page faults, so user memory must not be touched under it.
 * @gone: unbound, removed or shut down
 * @cut_off: its DMA would not stop, so the port above it passes none on
 * @had_dma: bus mastering has been on since its pins were last released
 * @owner: the open file, if any
 * @pool_bus: where it finds the pool, while it has an owner and is not gone
 * @bar_parts: the dma-bufs of its BARs
 * @pins: the dma-bufs that its DMA may reach
 * @stand_ins: the pages that are mapped in place of its BARs once it is gone
 */
struct peerlane_function {
	struct pci_dev *pdev;
	int domain;
	u32 minor;
	char name[32];
	struct kref ref;
	bool leaving;
	struct mutex lock; /* for all that follows */
	bool gone;
	bool cut_off;
	bool had_dma;
	struct file *owner;
	dma_addr_t pool_bus;
	struct list_head bar_parts;
	struct list_head pins;
	struct list_head stand_ins;
};

/**
 * struct peerlane_owner - an open file, which holds the pool
 * @fn: its function, or NULL
 * @lock: that of @fn, so that unbinding misses no watchdog, or else @own_lock
 * @own_lock: see @lock
 * @watchdog: for its GPU jobs, if it asked for one
 */
struct peerlane_owner {
	struct peerlane_function *fn;
	struct mutex *lock;
	struct mutex own_lock; /* for @watchdog */
	struct peerlane_watchdog *watchdog;
};

/**
 * struct peerlane_control - a run's control block
 * @buf: a dma-buf of the pool
 * @page: its first page
 * @abort: the offset of the abort word in that
 */
struct peerlane_control {
	struct dma_buf *buf;
	struct page *page;
	u32 abort;
};

static inline bool peerlane_control_has_word(u32 offset)
{
	return offset < PAGE_SIZE && IS_ALIGNED(offset, sizeof(u32));
}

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

/* control.c */
int peerlane_control_get(struct peerlane_control *control, int fd, u32 abort);
void peerlane_control_put(struct peerlane_control *control);
u32 peerlane_control_read(const struct peerlane_control *control, u32 offset);
void peerlane_control_set(const struct peerlane_control *control, u32 offset, u8 bits);
void peerlane_control_abort(const struct peerlane_control *control, u8 why);

/* failsafe.c */
int peerlane_failsafe_arm(const struct peerlane_owner *owner,
			  const struct peerlane_failsafe *request);
void peerlane_failsafe_stop(const struct peerlane_owner *owner);
void peerlane_failsafe_leave(struct peerlane_function *fn);
void peerlane_failsafe_forget(struct peerlane_function *fn);
void peerlane_failsafe_init(void);
void peerlane_failsafe_exit(void);

/* function.c */
bool peerlane_function_usable(struct peerlane_function *fn);
int peerlane_function_start_dma(struct peerlane_function *fn);
int peerlane_function_stop_dma(struct peerlane_function *fn);
struct peerlane_function *peerlane_function_get(int domain, u8 bus, u8 devfn);
void peerlane_function_put(struct peerlane_function *fn);

/* node.c */
int peerlane_node_add(struct peerlane_function *fn);
void peerlane_node_remove(struct peerlane_function *fn);
struct peerlane_function *peerlane_node_function(struct inode *inode);
int peerlane_node_init(void);
void peerlane_node_exit(void);

/* owner.c */
extern const struct file_operations peerlane_owner_fops;

/* pin.c */
int peerlane_pin_add(struct peerlane_function *fn, struct peerlane_pin *request);
void peerlane_pin_flushed(struct peerlane_function *fn);
void peerlane_pin_release_all(struct peerlane_function *fn);
void peerlane_pin_init(void);
void peerlane_pin_exit(void);

/* pool.c */
int peerlane_pool_find(void);
u64 peerlane_pool_size(void);
int peerlane_pool_claim(struct pci_dev *fpga, dma_addr_t *bus);
int peerlane_pool_join(struct pci_dev *card, dma_addr_t *bus);
void peerlane_pool_unmap(struct pci_dev *pdev, dma_addr_t bus);
void peerlane_pool_hold(void);
void peerlane_pool_let_go(void);
struct dma_buf *peerlane_pool_export(u64 offset, u64 size, bool read_only);
bool peerlane_pool_has(const struct dma_buf *buf);
struct page *peerlane_pool_writable_page(struct dma_buf *buf);

/* watchdog.c */
int peerlane_watchdog_start(struct peerlane_owner *owner, const struct peerlane_guard *request);
int peerlane_watchdog_job_timeout(struct peerlane_owner *owner, u32 *ms);
int peerlane_watchdog_mark_faults(struct peerlane_owner *owner, u32 offset);
void peerlane_watchdog_abort_all(void);
void peerlane_watchdog_end(struct peerlane_owner *owner);

#endif
