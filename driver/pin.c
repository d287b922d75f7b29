// SPDX-License-Identifier: GPL-2.0
/* A peer's dma-bufs, pinned inside its BAR for the function to read and write. */
#include <linux/delay.h>
#include <linux/dma-resv.h>
#include <linux/slab.h>

#include "internal.h"
#include "uapi/peerlane.h"

/* PCIe's longest default completion timeout: a request held up for longer is a fault. */
#define PEER_WRITE_LIMIT_MS	50

struct pin {
	struct list_head node;
	struct dma_buf_attachment *attachment;
	struct sg_table *table;
};

/* Pinning may move the buffer, before we know its address. Nothing else can. */
static void pin_moved(struct dma_buf_attachment *attachment)
{
}

static const struct dma_buf_attach_ops pin_ops = {
	.allow_peer2peer = true,
	.move_notify = pin_moved,
};

static struct sg_table *pin_and_map(struct dma_buf_attachment *attachment)
{
	struct dma_resv *resv = attachment->dmabuf->resv;
	struct sg_table *table;
	long result;

	/* Without this, pinning would move the buffer to system memory. */
	if (!attachment->peer2peer)
		return ERR_PTR(-EOPNOTSUPP);

	result = dma_resv_lock_interruptible(resv, NULL);
	if (result)
		return ERR_PTR(result);
	result = dma_buf_pin(attachment);
	if (result) {
		dma_resv_unlock(resv);
		return ERR_PTR(result);
	}

	/* The buffer's move, or its clearing, may only have been queued. */
	result = dma_resv_wait_timeout(resv, DMA_RESV_USAGE_KERNEL, true, PEERLANE_JOB_LIMIT);
	table = result > 0 ? dma_buf_map_attachment(attachment, DMA_BIDIRECTIONAL) :
			     ERR_PTR(result ?: -ETIME);
	if (IS_ERR(table))
		dma_buf_unpin(attachment);
	dma_resv_unlock(resv);
	return table;
}

static void unpin(struct pin *pin)
{
	struct dma_buf *buf = pin->attachment->dmabuf;

	dma_resv_lock(buf->resv, NULL);
	dma_buf_unmap_attachment(pin->attachment, pin->table, DMA_BIDIRECTIONAL);
	dma_buf_unpin(pin->attachment);
	dma_resv_unlock(buf->resv);
	dma_buf_detach(buf, pin->attachment);
	dma_buf_put(buf);
	kfree(pin);
}

/* A table without pages holds CPU addresses, since nothing here translates them. */
static int locate(struct sg_table *table, struct pci_dev *peer, struct peerlane_pin *request)
{
	dma_addr_t start = sg_dma_address(table->sgl), end = start;
	resource_size_t bar = pci_resource_start(peer, request->peer_bar);
	struct scatterlist *sg;
	int i;

	request->bus_address = start;
	for_each_sgtable_dma_sg(table, sg, i) {
		if (sg_page(sg) || sg_dma_address(sg) != end)
			return -EXDEV;
		end += sg_dma_len(sg);
	}
	if (start < bar || end > bar + peerlane_bar_size(peer, request->peer_bar))
		return -EXDEV;

	request->bus_address = pci_bus_address(peer, request->peer_bar) + (start - bar);
	request->size = end - start;
	return 0;
}

int peerlane_pin_add(struct peerlane_function *fn, struct peerlane_pin *request)
{
	struct pci_dev *peer __free(pci_dev_put) =
		pci_get_domain_bus_and_slot(fn->domain, request->peer_bus, request->peer_devfn);
	struct pin *pin __free(kfree) = kzalloc(sizeof(*pin), GFP_KERNEL);
	struct dma_buf *buf;
	int err;

	if (!pin)
		return -ENOMEM;
	if (!peer || peer == fn->pdev || !peerlane_bar_size(peer, request->peer_bar))
		return -ENXIO;

	guard(mutex)(&fn->lock);
	if (fn->gone)
		return -ENODEV;
	buf = dma_buf_get(request->fd);
	if (IS_ERR(buf))
		return PTR_ERR(buf);

	pin->attachment = dma_buf_dynamic_attach(buf, &fn->pdev->dev, &pin_ops, NULL);
	err = PTR_ERR_OR_ZERO(pin->attachment);
	if (err)
		goto put;
	pin->table = pin_and_map(pin->attachment);
	err = PTR_ERR_OR_ZERO(pin->table);
	if (err)
		goto detach;

	err = locate(pin->table, peer, request);
	if (err)
		unpin(no_free_ptr(pin));
	else
		list_add(&no_free_ptr(pin)->node, &fn->pins);
	return err;

detach:
	dma_buf_detach(buf, pin->attachment);
put:
	dma_buf_put(buf);
	return err;
}

/* Only once the function's DMA has stopped. */
void peerlane_pin_release_all(struct peerlane_function *fn)
{
	struct pin *pin, *next;

	lockdep_assert_held(&fn->lock);
	if (list_empty(&fn->pins))
		return;

	/* Its last writes may still be in the switch, where no read of ours can flush them. */
	msleep(PEER_WRITE_LIMIT_MS);
	list_for_each_entry_safe(pin, next, &fn->pins, node)
		unpin(pin);
	INIT_LIST_HEAD(&fn->pins);
}
