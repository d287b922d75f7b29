// SPDX-License-Identifier: GPL-2.0
/*
 * A peer's dma-bufs, pinned inside its BAR for the function to read and write.
 *
 * When the function's DMA has stopped, its last writes may still be in the switch. Only a later
 * read of its own is sure to follow them, so its pins are kept until its next owner has made one.
 */
#include <linux/dma-resv.h>
#include <linux/slab.h>

#include "internal.h"
#include "uapi/peerlane.h"

/**
 * struct pin - a pinned dma-buf
 * @node: in its function's list, and later in @kept
 * @writer: the function, which may be unbound or removed once the pin is kept
 * @peer: whose BAR shows the buffer
 * @attachment: @writer's
 * @table: its mapping, until the pin is kept
 */
struct pin {
	struct list_head node;
	struct pci_dev *writer;
	struct pci_dev *peer;
	struct dma_buf_attachment *attachment;
	struct sg_table *table;
};

/* The pins of owners that have ended. */
static LIST_HEAD(kept);
static DEFINE_MUTEX(kept_lock);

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

static void unmap(struct pin *pin)
{
	dma_buf_unmap_attachment_unlocked(pin->attachment, pin->table, DMA_BIDIRECTIONAL);
}

static void unpin(struct pin *pin)
{
	struct dma_buf *buf = pin->attachment->dmabuf;

	dma_resv_lock(buf->resv, NULL);
	dma_buf_unpin(pin->attachment);
	dma_resv_unlock(buf->resv);
	dma_buf_detach(buf, pin->attachment);
	dma_buf_put(buf);
	pci_dev_put(pin->writer);
	pci_dev_put(pin->peer);
	list_del(&pin->node);
	kfree(pin);
}

/*
 * Ends the kept pins that @matches picks, and says whether there were any.
 *
 * Not every caller can wait for the function's own read. The answer to our last read of the
 * function pushed its writes into the switch, and this read pushes them out, provided that the
 * switch keeps PCIe's order across its ports.
 */
static bool unpin_kept(bool (*matches)(const struct pin *, const void *), const void *what)
{
	struct pin *pin, *next;
	bool found = false;

	guard(mutex)(&kept_lock);
	list_for_each_entry_safe(pin, next, &kept, node) {
		if (matches && !matches(pin, what))
			continue;
		pci_device_is_present(pin->peer);
		unpin(pin);
		found = true;
	}
	return found;
}

static bool is_in_peer(const struct pin *pin, const void *peer)
{
	return pin->peer == peer;
}

/* By address, since a rescan gives the function a new pci_dev. */
static bool shares_path_with_any(const struct pin *pin, const void *pins)
{
	const struct pin *other;

	list_for_each_entry(other, (const struct list_head *)pins, node)
		if (other->peer == pin->peer &&
		    pci_dev_id(other->writer) == pci_dev_id(pin->writer))
			return true;
	return false;
}

/* The table of a BAR holds CPU addresses, since nothing here translates them. */
static int locate(struct sg_table *table, struct pci_dev *peer, struct peerlane_pin *request)
{
	dma_addr_t start = sg_dma_address(table->sgl), end = start;
	resource_size_t bar = pci_resource_start(peer, request->peer_bar);
	struct scatterlist *sg;
	int i;

	request->bus_address = start;
	for_each_sgtable_dma_sg(table, sg, i) {
		if (sg_dma_address(sg) != end)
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
	if (pin->table == ERR_PTR(-ENOMEM) && unpin_kept(is_in_peer, peer))
		pin->table = pin_and_map(pin->attachment);
	err = PTR_ERR_OR_ZERO(pin->table);
	if (err)
		goto detach;

	pin->writer = pci_dev_get(fn->pdev);
	pin->peer = pci_dev_get(peer);
	list_add(&pin->node, &fn->pins);
	/* The pool's window may be at any bus address, even that which the BAR has for the CPU. */
	err = locate(pin->table, peer, request) ?: peerlane_pool_has(buf) ? -EXDEV : 0;
	if (err) {
		unmap(pin);
		unpin(pin);
	}
	pin = NULL;
	return err;

detach:
	dma_buf_detach(buf, pin->attachment);
put:
	dma_buf_put(buf);
	return err;
}

/* The function has read from the peers of its present pins. */
void peerlane_pin_flushed(struct peerlane_function *fn)
{
	guard(mutex)(&fn->lock);
	unpin_kept(shares_path_with_any, &fn->pins);
}

/* Only once the function's DMA has stopped. */
void peerlane_pin_release_all(struct peerlane_function *fn)
{
	struct pin *pin, *next;

	lockdep_assert_held(&fn->lock);
	list_for_each_entry(pin, &fn->pins, node)
		unmap(pin);
	if (fn->had_dma) {
		/* If no owner ever reports a read, they must not pile up. */
		unpin_kept(shares_path_with_any, &fn->pins);
		scoped_guard(mutex, &kept_lock)
			list_splice_init(&fn->pins, &kept);
	}
	list_for_each_entry_safe(pin, next, &fn->pins, node)
		unpin(pin);
	fn->had_dma = false;
}

static int before_unbinding(struct notifier_block *block, unsigned long action, void *dev)
{
	if (action == BUS_NOTIFY_UNBIND_DRIVER)
		unpin_kept(is_in_peer, to_pci_dev((struct device *)dev));
	return NOTIFY_DONE;
}

static struct notifier_block unbind_block = { .notifier_call = before_unbinding };

void peerlane_pin_init(void)
{
	bus_register_notifier(&pci_bus_type, &unbind_block);
}

void peerlane_pin_exit(void)
{
	bus_unregister_notifier(&pci_bus_type, &unbind_block);
	unpin_kept(NULL, NULL);
}
