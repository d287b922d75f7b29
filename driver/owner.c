// SPDX-License-Identifier: GPL-2.0
/* The open file that owns a function and the pool. See uapi/peerlane.h. */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#include "internal.h"
#include "uapi/peerlane.h"

static struct peerlane_function *function_of(struct file *file)
{
	return container_of(file->private_data, struct peerlane_function, misc);
}

/* Readies the function for a new owner, whom @take_pool gives the pool. */
static int take(struct peerlane_function *fn, int (*take_pool)(struct pci_dev *, dma_addr_t *))
{
	int err;

	lockdep_assert_held(&fn->lock);
	if (fn->owner)
		return -EBUSY;
	if (!peerlane_function_usable(fn))
		return -ENODEV;

	/* If the last owner's DMA did not drain, the pool is not reused until it has. */
	err = peerlane_function_stop_dma(fn);
	if (err)
		return err;
	peerlane_pin_release_all(fn);
	return take_pool(fn->pdev, &fn->pool_bus);
}

static int owner_open(struct inode *inode, struct file *file)
{
	struct peerlane_function *fn = function_of(file);
	int err;

	guard(mutex)(&fn->lock);
	err = take(fn, peerlane_pool_claim);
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
		peerlane_guard_end(fn);
		/* Otherwise the pins stay, until the next open or the unbinding. */
		if (peerlane_function_stop_dma(fn) != -ETIMEDOUT)
			peerlane_pin_release_all(fn);
		peerlane_pool_release(fn->pdev, fn->pool_bus);
		fn->owner = NULL;
	}
	peerlane_function_put(fn);
	return 0;
}

static int owner_mmap(struct file *file, struct vm_area_struct *vma)
{
	return peerlane_bar_mmap(function_of(file), vma);
}

static int get_info(struct peerlane_function *fn, struct peerlane_info __user *user)
{
	struct peerlane_info info = { .pool_size = peerlane_pool_size() };
	int bar;

	scoped_guard(mutex, &fn->lock) {
		if (fn->gone)
			return -ENODEV;
		for (bar = 0; bar < PEERLANE_BARS; bar++)
			info.bar_size[bar] = peerlane_bar_size(fn->pdev, bar);
	}
	return copy_to_user(user, &info, sizeof(info)) ? -EFAULT : 0;
}

/* Gives @buf to user space, or drops it. */
static int hand_over(struct dma_buf *buf, u64 bus, __u64 __user *user_bus, __s32 __user *user_fd)
{
	int fd;

	if (IS_ERR(buf))
		return PTR_ERR(buf);

	fd = get_unused_fd_flags(O_CLOEXEC);
	if (fd >= 0 && (put_user(bus, user_bus) || put_user(fd, user_fd))) {
		put_unused_fd(fd);
		fd = -EFAULT;
	}
	if (fd < 0) {
		dma_buf_put(buf);
		return fd;
	}
	fd_install(fd, buf->file);
	return 0;
}

static int export(struct peerlane_function *fn, struct peerlane_export __user *user)
{
	struct peerlane_export request;

	if (copy_from_user(&request, user, sizeof(request)))
		return -EFAULT;
	if (request.flags)
		return -EINVAL;

	scoped_guard(mutex, &fn->lock) {
		if (fn->gone)
			return -ENODEV;
		request.bus_address = fn->pool_bus + request.offset;
	}
	return hand_over(peerlane_pool_export(request.offset, request.size), request.bus_address,
			 &user->bus_address, &user->fd);
}

static int export_bar(struct peerlane_function *fn, struct peerlane_export_bar __user *user)
{
	struct peerlane_export_bar request;
	struct dma_buf *buf;

	if (copy_from_user(&request, user, sizeof(request)))
		return -EFAULT;

	buf = peerlane_bar_export(fn, request.bar, request.offset, request.size,
				  &request.bus_address);
	return hand_over(buf, request.bus_address, &user->bus_address, &user->fd);
}

static int pin(struct peerlane_function *fn, struct peerlane_pin __user *user)
{
	struct peerlane_pin request;
	int err;

	if (copy_from_user(&request, user, sizeof(request)))
		return -EFAULT;
	if (request.flags)
		return -EINVAL;

	/* A refusal also has an answer: the address that was not direct. */
	err = peerlane_pin_add(fn, &request);
	return copy_to_user(user, &request, sizeof(request)) ? -EFAULT : err;
}

static struct file *own_card(struct peerlane_function *card)
{
	struct file *file;
	int err;

	guard(mutex)(&card->lock);
	err = take(card, peerlane_pool_join);
	if (err)
		return ERR_PTR(err);

	/* With an inode of its own, since revoking a BAR unmaps all that its inode has. */
	file = anon_inode_create_getfile(card->name, &peerlane_owner_fops, &card->misc, O_RDWR,
					 NULL);
	if (IS_ERR(file)) {
		peerlane_pool_release(card->pdev, card->pool_bus);
		return file;
	}
	card->owner = file;
	kref_get(&card->ref);
	return file;
}

static int open_card(struct peerlane_function *fn, struct peerlane_card __user *user)
{
	CLASS(get_unused_fd, fd)(O_CLOEXEC);
	struct peerlane_function *card;
	struct peerlane_card request;
	struct file *file;

	if (fd < 0)
		return fd;
	if (copy_from_user(&request, user, sizeof(request)) || put_user(fd, &user->fd))
		return -EFAULT;
	if (request.flags)
		return -EINVAL;

	card = peerlane_function_get(fn->domain, request.bus, request.devfn);
	if (!card)
		return -ENXIO;
	file = own_card(card);
	peerlane_function_put(card);
	if (IS_ERR(file))
		return PTR_ERR(file);

	fd_install(take_fd(fd), file);
	return 0;
}

static int start_guard(struct peerlane_function *fn, struct peerlane_guard __user *user)
{
	struct peerlane_guard request;

	if (copy_from_user(&request, user, sizeof(request)))
		return -EFAULT;
	if (request.flags)
		return -EINVAL;

	guard(mutex)(&fn->lock);
	return fn->gone ? -ENODEV : peerlane_guard_start(fn, &request);
}

static int job_timeout(struct peerlane_function *fn, __u32 __user *user)
{
	int err;
	u32 ms;

	mutex_lock(&fn->lock);
	err = fn->gone ? -ENODEV : peerlane_guard_job_timeout(fn, &ms);
	mutex_unlock(&fn->lock);
	return err ?: put_user(ms, user);
}

static int mark_faults(struct peerlane_function *fn, __u32 __user *user)
{
	u32 offset;

	if (get_user(offset, user))
		return -EFAULT;

	guard(mutex)(&fn->lock);
	return fn->gone ? -ENODEV : peerlane_guard_mark_faults(fn, offset);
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
	case PEERLANE_EXPORT_BAR:
		return export_bar(fn, (void __user *)arg);
	case PEERLANE_PIN:
		return pin(fn, (void __user *)arg);
	case PEERLANE_OPEN_CARD:
		return open_card(fn, (void __user *)arg);
	case PEERLANE_GUARD:
		return start_guard(fn, (void __user *)arg);
	case PEERLANE_JOB_TIMEOUT:
		return job_timeout(fn, (void __user *)arg);
	case PEERLANE_MARK_FAULTS:
		return mark_faults(fn, (void __user *)arg);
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
