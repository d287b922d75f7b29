// SPDX-License-Identifier: GPL-2.0
/* The open file that owns a function and the pool. See uapi/peerlane.h. */
#include <linux/file.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#include "internal.h"
#include "uapi/peerlane.h"

#define BAR_PAGE_SHIFT	(PEERLANE_BAR_SHIFT - PAGE_SHIFT)
#define BAR_PAGE_MASK	GENMASK(BAR_PAGE_SHIFT - 1, 0)

static struct peerlane_function *function_of(struct file *file)
{
	return container_of(file->private_data, struct peerlane_function, misc);
}

static int owner_open(struct inode *inode, struct file *file)
{
	struct peerlane_function *fn = function_of(file);
	int err;

	guard(mutex)(&fn->lock);
	if (fn->owner)
		return -EBUSY;
	if (!peerlane_function_usable(fn))
		return -ENODEV;

	/* If the last owner's DMA did not drain, the pool is not reused until it has. */
	err = peerlane_function_stop_dma(fn);
	if (err)
		return err;
	err = peerlane_pool_claim(fn->pdev, &fn->pool_bus);
	if (err)
		return err;

	fn->owner = file;
	kref_get(&fn->ref);
	return 0;
}

/* Runs however the process ends, once no descriptor or BAR mapping is left. */
static int owner_release(struct inode *inode, struct file *file)
{
	struct peerlane_function *fn = function_of(file);

	scoped_guard(mutex, &fn->lock) {
		peerlane_function_stop_dma(fn);
		peerlane_pool_release(fn->pdev, fn->pool_bus);
		fn->owner = NULL;
	}
	peerlane_function_put(fn);
	return 0;
}

/* A BAR that shares a page would give away another device's registers. */
static u64 mappable_bar_size(struct pci_dev *pdev, unsigned long bar)
{
	if (bar >= PEERLANE_BARS || !(pci_resource_flags(pdev, bar) & IORESOURCE_MEM) ||
	    !PAGE_ALIGNED(pci_resource_start(pdev, bar) | pci_resource_len(pdev, bar)))
		return 0;
	return pci_resource_len(pdev, bar);
}

/* Pages are mapped on demand, under the lock, so that none slips past a removal. */
static vm_fault_t bar_fault(struct vm_fault *vmf)
{
	struct peerlane_function *fn = function_of(vmf->vma->vm_file);
	unsigned long bar = vmf->pgoff >> BAR_PAGE_SHIFT;
	unsigned long page = vmf->pgoff & BAR_PAGE_MASK;

	guard(mutex)(&fn->lock);
	if (fn->gone || page >= PHYS_PFN(mappable_bar_size(fn->pdev, bar)))
		return VM_FAULT_SIGBUS;
	return vmf_insert_pfn(vmf->vma, vmf->address,
			      PHYS_PFN(pci_resource_start(fn->pdev, bar)) + page);
}

static const struct vm_operations_struct bar_vm_ops = {
	.fault = bar_fault,
};

static int owner_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct peerlane_function *fn = function_of(file);
	unsigned long bar = vma->vm_pgoff >> BAR_PAGE_SHIFT;
	unsigned long end = (vma->vm_pgoff & BAR_PAGE_MASK) + vma_pages(vma);

	guard(mutex)(&fn->lock);
	if (fn->gone)
		return -ENODEV;
	if (!(vma->vm_flags & VM_MAYSHARE) || end > PHYS_PFN(mappable_bar_size(fn->pdev, bar)))
		return -EINVAL;

	vm_flags_set(vma, VM_IO | VM_PFNMAP | VM_DONTEXPAND | VM_DONTDUMP);
	vma->vm_page_prot = pgprot_noncached(vma->vm_page_prot);
	vma->vm_ops = &bar_vm_ops;
	return 0;
}

static int get_info(struct peerlane_function *fn, struct peerlane_info __user *user)
{
	struct peerlane_info info = { .pool_size = peerlane_pool_size() };
	int bar;

	scoped_guard(mutex, &fn->lock) {
		if (fn->gone)
			return -ENODEV;
		for (bar = 0; bar < PEERLANE_BARS; bar++)
			info.bar_size[bar] = mappable_bar_size(fn->pdev, bar);
	}
	return copy_to_user(user, &info, sizeof(info)) ? -EFAULT : 0;
}

static int export(struct peerlane_function *fn, struct peerlane_export __user *user)
{
	struct peerlane_export request;
	struct dma_buf *buf;
	int err;

	if (copy_from_user(&request, user, sizeof(request)))
		return -EFAULT;
	if (request.flags)
		return -EINVAL;

	scoped_guard(mutex, &fn->lock) {
		if (fn->gone)
			return -ENODEV;
		request.bus_address = fn->pool_bus + request.offset;
	}
	buf = peerlane_pool_export(request.offset, request.size);
	if (IS_ERR(buf))
		return PTR_ERR(buf);

	request.fd = get_unused_fd_flags(O_CLOEXEC);
	if (request.fd < 0) {
		err = request.fd;
		goto put_buf;
	}
	if (copy_to_user(user, &request, sizeof(request))) {
		err = -EFAULT;
		goto put_fd;
	}
	fd_install(request.fd, buf->file);
	return 0;

put_fd:
	put_unused_fd(request.fd);
put_buf:
	dma_buf_put(buf);
	return err;
}

static int set_dma(struct peerlane_function *fn, bool on)
{
	guard(mutex)(&fn->lock);
	return on ? peerlane_function_start_dma(fn) : peerlane_function_stop_dma(fn);
}

static long owner_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	struct peerlane_function *fn = function_of(file);

	/* Read access alone must not be enough to write the pool or start DMA. */
	if (!(file->f_mode & FMODE_WRITE))
		return -EBADF;

	switch (command) {
	case PEERLANE_GET_INFO:
		return get_info(fn, (void __user *)arg);
	case PEERLANE_EXPORT:
		return export(fn, (void __user *)arg);
	case PEERLANE_ENABLE_DMA:
		return set_dma(fn, true);
	case PEERLANE_DISABLE_DMA:
		return set_dma(fn, false);
	default:
		return -ENOTTY;
	}
}

const struct file_operations peerlane_owner_fops = {
	.owner = THIS_MODULE,
	.open = owner_open,
	.release = owner_release,
	.mmap = owner_mmap,
	.unlocked_ioctl = owner_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};
