// SPDX-License-Identifier: GPL-2.0
/* The reserved region: who holds it, where each device finds it, and its dma-bufs. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/dma-direct.h>
#include <linux/highmem.h>
#include <linux/module.h>
#include <linux/of.h>
#include <linux/of_reserved_mem.h>
#include <linux/slab.h>
#include <linux/swiotlb.h>

#include "internal.h"

static struct {
	phys_addr_t base;
	u64 size;
	/* The pool's own inbound window, on the claiming FPGA's controller or the plan's. */
	bool has_window;
	u64 window;
	int window_domain;
	/*
	 * The owner and each of its dma-bufs. An importer keeps a dma-buf until
	 * its last job has ended, so at zero no device can be using the pool.
	 */
	atomic_t holders;
} pool;

struct pool_part {
	u64 offset;
};

int __init peerlane_pool_find(void)
{
	struct device_node *node __free(device_node) =
		of_find_compatible_node(NULL, NULL, "peerlane,pool");
	struct reserved_mem *region = node ? of_reserved_mem_lookup(node) : NULL;
	int err;

	if (!region) {
		pr_err("no pool is reserved; boot the device tree from `peerlane plan`\n");
		return -ENODEV;
	}
	pool.base = region->base;
	pool.size = region->size;

	err = of_property_read_u64(node, "peerlane,bus-address", &pool.window);
	pool.has_window = !err;
	if ((err && err != -EINVAL) || pool.window + pool.size < pool.window ||
	    !PAGE_ALIGNED(pool.base | pool.size | pool.window)) {
		pr_err("%pOF: reg and peerlane,bus-address must be whole pages\n", node);
		return -EINVAL;
	}
	if (!page_is_ram(PHYS_PFN(pool.base)) ||
	    !page_is_ram(PHYS_PFN(pool.base + pool.size - 1))) {
		pr_err("%pOF is no-map or not in RAM; plan again with this board's RAM\n", node);
		return -EINVAL;
	}
	return 0;
}

u64 peerlane_pool_size(void)
{
	return pool.size;
}

static bool uses_window(struct device *dev)
{
	return pool.has_window && dev_is_pci(dev) &&
	       pci_domain_nr(to_pci_dev(dev)->bus) == pool.window_domain;
}

/*
 * A bounced mapping succeeds, and its device then works on a copy that nobody
 * updates. An unreachable one makes the DMA API warn. So look before mapping.
 */
static bool reaches_directly(struct device *dev, u64 offset, u64 size)
{
	if (uses_window(dev))
		return pool.window + offset + size - 1 <= dma_get_mask(dev);
	return !is_swiotlb_force_bounce(dev) &&
	       dma_capable(dev, phys_to_dma(dev, pool.base + offset), size, true);
}

static int map_for(struct device *dev, u64 offset, u64 size, dma_addr_t *bus)
{
	if (!reaches_directly(dev, offset, size)) {
		dev_err_ratelimited(dev, "cannot reach the pool at %pa without bouncing\n",
				    &pool.base);
		return -ERANGE;
	}
	if (uses_window(dev)) {
		*bus = pool.window + offset;
		return 0;
	}
	/* Several devices and the CPU use it at once, which is sound since DMA is coherent. */
	*bus = dma_map_page_attrs(dev, pfn_to_page(PHYS_PFN(pool.base + offset)), 0, size,
				  DMA_BIDIRECTIONAL, DMA_ATTR_SKIP_CPU_SYNC);
	return dma_mapping_error(dev, *bus);
}

static void unmap_for(struct device *dev, dma_addr_t bus, u64 size)
{
	if (!uses_window(dev))
		dma_unmap_page_attrs(dev, bus, size, DMA_BIDIRECTIONAL, DMA_ATTR_SKIP_CPU_SYNC);
}

/* Only for the owner of a claim. */
void peerlane_pool_hold(void)
{
	atomic_inc(&pool.holders);
}

/* Ordered, so that the next claim comes after all that this holder did. */
void peerlane_pool_let_go(void)
{
	atomic_dec_return_release(&pool.holders);
}

/* The domain of the controller that `peerlane plan` has marked, or -1. */
static int planned_domain(void)
{
	struct pci_bus *root = NULL;

	while ((root = pci_find_next_bus(root)))
		if (of_property_present(root->dev.of_node, "peerlane,hold-drivers"))
			return pci_domain_nr(root);
	return -1;
}

/* Gives the pool, zeroed, to the owner of @fpga, or with NULL to one that has no function. */
int peerlane_pool_claim(struct pci_dev *fpga, dma_addr_t *bus)
{
	unsigned long pfn;
	int err;

	if (atomic_cmpxchg(&pool.holders, 0, 1))
		return -EAGAIN;

	pool.window_domain = fpga ? pci_domain_nr(fpga->bus) : planned_domain();
	err = fpga ? map_for(&fpga->dev, 0, pool.size, bus) : 0;
	if (err) {
		peerlane_pool_let_go();
		return err;
	}

	for (pfn = PHYS_PFN(pool.base); pfn < PHYS_PFN(pool.base + pool.size); pfn++) {
		clear_highpage(pfn_to_page(pfn));
		cond_resched();
	}
	return 0;
}

/* Lets a further card share a claim, as the owner of that claim asks. */
int peerlane_pool_join(struct pci_dev *card, dma_addr_t *bus)
{
	int err = map_for(&card->dev, 0, pool.size, bus);

	if (!err)
		peerlane_pool_hold();
	return err;
}

void peerlane_pool_unmap(struct pci_dev *pdev, dma_addr_t bus)
{
	unmap_for(&pdev->dev, bus, pool.size);
}

static struct sg_table *part_map(struct dma_buf_attachment *attachment,
				 enum dma_data_direction direction)
{
	struct pool_part *part = attachment->dmabuf->priv;
	size_t size = attachment->dmabuf->size;
	struct sg_table *table;
	int err;

	/* An importer's flags must not overtake its frames, here or at a peer. */
	if (dev_is_pci(attachment->dev))
		pcie_capability_clear_word(to_pci_dev(attachment->dev), PCI_EXP_DEVCTL,
					   PCI_EXP_DEVCTL_RELAX_EN);

	table = kzalloc(sizeof(*table), GFP_KERNEL);
	if (!table)
		return ERR_PTR(-ENOMEM);
	err = sg_alloc_table(table, 1, GFP_KERNEL);
	if (err)
		goto free;
	err = map_for(attachment->dev, part->offset, size, &sg_dma_address(table->sgl));
	if (err)
		goto free_table;

	sg_set_page(table->sgl, pfn_to_page(PHYS_PFN(pool.base + part->offset)), size, 0);
	sg_dma_len(table->sgl) = size;
	return table;

free_table:
	sg_free_table(table);
free:
	kfree(table);
	return ERR_PTR(err);
}

static void part_unmap(struct dma_buf_attachment *attachment, struct sg_table *table,
		       enum dma_data_direction direction)
{
	unmap_for(attachment->dev, sg_dma_address(table->sgl), attachment->dmabuf->size);
	sg_free_table(table);
	kfree(table);
}

/* Cached, like Linux's own view: DMA is coherent on these SoCs. */
static int part_mmap(struct dma_buf *buf, struct vm_area_struct *vma)
{
	struct pool_part *part = buf->priv;

	if (!(vma->vm_flags & VM_MAYSHARE))
		return -EINVAL;
	return remap_pfn_range(vma, vma->vm_start,
			       PHYS_PFN(pool.base + part->offset) + vma->vm_pgoff,
			       vma->vm_end - vma->vm_start, vma->vm_page_prot);
}

static void part_release(struct dma_buf *buf)
{
	kfree(buf->priv);
	peerlane_pool_let_go();
}

static const struct dma_buf_ops part_ops = {
	.map_dma_buf = part_map,
	.unmap_dma_buf = part_unmap,
	.mmap = part_mmap,
	.release = part_release,
};

/* Only for the owner of a claim. */
struct dma_buf *peerlane_pool_export(u64 offset, u64 size, bool read_only)
{
	DEFINE_DMA_BUF_EXPORT_INFO(info);
	struct pool_part *part;
	struct dma_buf *buf;

	if (!peerlane_is_exportable(offset, size, pool.size))
		return ERR_PTR(-EINVAL);

	part = kmalloc(sizeof(*part), GFP_KERNEL);
	if (!part)
		return ERR_PTR(-ENOMEM);
	part->offset = offset;

	info.ops = &part_ops;
	info.size = size;
	/* For a read-only file, Linux refuses a writable mapping, and mprotect() too. */
	info.flags = read_only ? O_RDONLY : O_RDWR;
	info.priv = part;
	buf = dma_buf_export(&info);
	if (IS_ERR(buf))
		kfree(part);
	else
		peerlane_pool_hold();
	return buf;
}

bool peerlane_pool_has(const struct dma_buf *buf)
{
	return buf->ops == &part_ops;
}

/* The first page of @buf, or NULL unless that is a writable part of the pool. */
struct page *peerlane_pool_writable_page(struct dma_buf *buf)
{
	struct pool_part *part = buf->priv;

	if (!peerlane_pool_has(buf) || !(buf->file->f_mode & FMODE_WRITE))
		return NULL;
	return pfn_to_page(PHYS_PFN(pool.base + part->offset));
}
