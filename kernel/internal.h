/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PEERLANE_INTERNAL_H
#define PEERLANE_INTERNAL_H

#include <linux/dma-buf.h>
#include <linux/kref.h>
#include <linux/miscdevice.h>
#include <linux/mutex.h>
#include <linux/pci.h>

/**
 * struct peerlane_function - a bound PCI function
 * @pdev: the function; not to be touched once @gone is set
 * @misc: its device node
 * @name: the node's name
 * @ref: one for the binding and one for the owner, which can outlive it
 * @lock: also guards the function's configuration space. Taken in
 *	page faults, so user memory must not be touched under it.
 * @gone: unbound, removed or shut down
 * @owner: the open file, if any
 * @pool_bus: where the function finds the pool, while it has an owner
 */
struct peerlane_function {
	struct pci_dev *pdev;
	struct miscdevice misc;
	char name[32];
	struct kref ref;
	struct mutex lock; /* for @gone, @owner and @pool_bus */
	bool gone;
	struct file *owner;
	dma_addr_t pool_bus;
};

/* function.c */
bool peerlane_function_usable(struct peerlane_function *fn);
int peerlane_function_start_dma(struct peerlane_function *fn);
int peerlane_function_stop_dma(struct peerlane_function *fn);
void peerlane_function_put(struct peerlane_function *fn);

/* owner.c */
extern const struct file_operations peerlane_owner_fops;

/* pool.c */
int peerlane_pool_find(void);
u64 peerlane_pool_size(void);
int peerlane_pool_claim(struct pci_dev *fpga, dma_addr_t *bus);
void peerlane_pool_release(struct pci_dev *fpga, dma_addr_t bus);
struct dma_buf *peerlane_pool_export(u64 offset, u64 size);

#endif
