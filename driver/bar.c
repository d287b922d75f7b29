// SPDX-License-Identifier: GPL-2.0
/* The function's BARs: mapped for its owner, and in parts as dma-bufs for a peer. */
#include <linux/dma-mapping.h>
#include <linux/dma-resv.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "internal.h"
#include "uapi/peerlane.h"

#define BAR_PAGE_SHIFT	(PEERLANE_BAR_SHIFT - PAGE_SHIFT)
#define BAR_PAGE_MASK	GENMASK(BAR_PAGE_SHIFT - 1, 0)

struct bar_part {
	struct list_head node;
	struct peerlane_function *fn;
	struct dma_buf *buf;
	/* Not from dma_map_resource(), which would give the CPU's address. */
	pci_bus_addr_t bus;
	bool revoked; /* under the dma-buf's reservation lock */
};

static int part_attach(struct dma_buf *buf, struct dma_buf_attachment *attachment)
{
	struct bar_part *part = buf->priv;
	struct device *dev = attachment->dev;

	/* Only a dynamic importer can ask for this, and only that can be revoked. */
	if (!attachment->peer2peer)
		return -EOPNOTSUPP;
	/* Behind another controller, the same bus address is something else. */
	if (!dev_is_pci(dev) || pci_domain_nr(to_pci_dev(dev)->bus) != part->fn->domain ||
	    part->bus + buf->size - 1 > dma_get_mask(dev))
		return -ERANGE;
	return 0;
}

/* A BAR never moves. Having these makes the exporter dynamic. */
static int part_pin(struct dma_buf_attachment *attachment)
{
	return 0;
}

static void part_unpin(struct dma_buf_attachment *attachment)
{
}

static struct sg_table *part_map(struct dma_buf_attachment *attachment,
				 enum dma_data_direction direction)
{
	struct bar_part *part = attachment->dmabuf->priv;
	struct sg_table *table;

	if (part->revoked)
		return ERR_PTR(-ENODEV);

	table = kzalloc(sizeof(*table), GFP_KERNEL);
	if (!table || sg_alloc_table(table, 1, GFP_KERNEL)) {
		kfree(table);
		return ERR_PTR(-ENOMEM);
	}
	sg_dma_address(table->sgl) = part->bus;
	sg_dma_len(table->sgl) = attachment->dmabuf->size;
	return table;
}

static void part_unmap(struct dma_buf_attachment *attachment, struct sg_table *table,
		       enum dma_data_direction direction)
{
	sg_free_table(table);
	kfree(table);
}

static void part_release(struct dma_buf *buf)
{
	struct bar_part *part = buf->priv;

	scoped_guard(mutex, &part->fn->lock)
		list_del(&part->node);
	peerlane_function_put(part->fn);
	peerlane_pool_let_go();
	kfree(part);
}

static const struct dma_buf_ops part_ops = {
	.attach = part_attach,
	.pin = part_pin,
	.unpin = part_unpin,
	.map_dma_buf = part_map,
	.unmap_dma_buf = part_unmap,
	.release = part_release,
};

/* A BAR that shares a page would give away another device's registers. */
u64 peerlane_bar_size(struct pci_dev *pdev, unsigned long bar)
{
	if (bar >= PCI_STD_NUM_BARS || !(pci_resource_flags(pdev, bar) & IORESOURCE_MEM) ||
	    !PAGE_ALIGNED(pci_resource_start(pdev, bar) | pci_resource_len(pdev, bar)))
		return 0;
	return pci_resource_len(pdev, bar);
}

/* Only for the function's owner. */
struct dma_buf *peerlane_bar_export(struct peerlane_function *fn, u32 bar, u64 offset, u64 size,
				    u64 *bus)
{
	DEFINE_DMA_BUF_EXPORT_INFO(info);
	struct bar_part *part;
	struct dma_buf *buf;

	guard(mutex)(&fn->lock);
	if (!peerlane_function_usable(fn))
		return ERR_PTR(-ENODEV);
	if (!peerlane_is_exportable(offset, size, peerlane_bar_size(fn->pdev, bar)))
		return ERR_PTR(-EINVAL);

	part = kzalloc(sizeof(*part), GFP_KERNEL);
	if (!part)
		return ERR_PTR(-ENOMEM);
	part->fn = fn;
	part->bus = pci_bus_address(fn->pdev, bar) + offset;

	info.ops = &part_ops;
	info.size = size;
	info.flags = O_RDWR;
	info.priv = part;
	buf = dma_buf_export(&info);
	if (IS_ERR(buf)) {
		kfree(part);
		return buf;
	}
	part->buf = buf;
	list_add(&part->node, &fn->bar_parts);
	kref_get(&fn->ref);
	/* No new owner starts while an importer could still write to the card. */
	peerlane_pool_hold();
	*bus = part->bus;
	return buf;
}

/* Takes the BARs from their importers, before the addresses can go to another device. */
void peerlane_bar_revoke_all(struct peerlane_function *fn)
{
	struct bar_part *part;

	lockdep_assert_held(&fn->lock);
	list_for_each_entry(part, &fn->bar_parts, node) {
		struct dma_resv *resv = part->buf->resv;

		dma_resv_lock(resv, NULL);
		part->revoked = true;
		dma_buf_move_notify(part->buf);
		dma_resv_unlock(resv);
		if (!dma_resv_wait_timeout(resv, DMA_RESV_USAGE_BOOKKEEP, false,
					   PEERLANE_JOB_LIMIT))
			pci_err(fn->pdev, "a job that uses a BAR does not end; reset its GPU\n");
	}
}

/* All ones, as from a card that does not answer. A signal would leave its owner no last word. */
static vm_fault_t stand_in(struct peerlane_function *fn, struct vm_fault *vmf)
{
	struct page *page = alloc_page(GFP_KERNEL_ACCOUNT);

	if (!page)
		return VM_FAULT_OOM;
	memset(page_address(page), 0xff, PAGE_SIZE);
	list_add(&page->lru, &fn->stand_ins);
	/* Cached, like Linux's own view of it. */
	return vmf_insert_pfn_prot(vmf->vma, vmf->address, page_to_pfn(page),
				   vm_get_page_prot(vmf->vma->vm_flags));
}

/* Pages are mapped on demand, under the lock, so that none slips past a removal. */
static vm_fault_t bar_fault(struct vm_fault *vmf)
{
	struct peerlane_function *fn = vmf->vma->vm_private_data;
	unsigned long bar = vmf->pgoff >> BAR_PAGE_SHIFT;
	unsigned long page = vmf->pgoff & BAR_PAGE_MASK;

	guard(mutex)(&fn->lock);
	if (fn->gone)
		return stand_in(fn, vmf);
	if (page >= PHYS_PFN(peerlane_bar_size(fn->pdev, bar)))
		return VM_FAULT_SIGBUS;
	return vmf_insert_pfn(vmf->vma, vmf->address,
			      PHYS_PFN(pci_resource_start(fn->pdev, bar)) + page);
}

static const struct vm_operations_struct bar_vm_ops = {
	.fault = bar_fault,
};

/* The mapping holds the owner's file, and that holds @fn. */
int peerlane_bar_mmap(struct peerlane_function *fn, struct vm_area_struct *vma)
{
	unsigned long bar = vma->vm_pgoff >> BAR_PAGE_SHIFT;
	unsigned long end = (vma->vm_pgoff & BAR_PAGE_MASK) + vma_pages(vma);

	guard(mutex)(&fn->lock);
	if (fn->gone)
		return -ENODEV;
	if (!(vma->vm_flags & VM_MAYSHARE) || end > PHYS_PFN(peerlane_bar_size(fn->pdev, bar)))
		return -EINVAL;

	vm_flags_set(vma, VM_IO | VM_PFNMAP | VM_DONTEXPAND | VM_DONTDUMP);
	vma->vm_page_prot = pgprot_noncached(vma->vm_page_prot);
	vma->vm_private_data = fn;
	vma->vm_ops = &bar_vm_ops;
	return 0;
}
