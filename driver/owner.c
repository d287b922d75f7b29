// SPDX-License-Identifier: GPL-2.0
/* The open file that owns the pool, and perhaps a function. See uapi/peerlane.h. */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "internal.h"
#include "uapi/peerlane.h"

/* Readies the function for a new owner. */
static int prepare(struct peerlane_function *fn)
{
	int err;

	lockdep_assert_held(&fn->lock);
	if (fn->owner)
		return -EBUSY;
	if (!peerlane_function_usable(fn))
		return -ENODEV;

	/* If the last owner's DMA did not drain, the pool is not reused until it has. */
	err = peerlane_function_stop_dma(fn);
	if (!err)
		peerlane_pin_release_all(fn);
	return err;
}

/* An owner of @fn, which is locked or NULL, whom @take_pool gives the pool. */
static struct peerlane_owner *owner_new(struct peerlane_function *fn,
					int (*take_pool)(struct pci_dev *, dma_addr_t *))
{
	struct peerlane_owner *owner __free(kfree) = kzalloc(sizeof(*owner), GFP_KERNEL);
	int err;

	if (!owner)
		return ERR_PTR(-ENOMEM);
	if (fn)
		err = prepare(fn) ?: take_pool(fn->pdev, &fn->pool_bus);
	else
		err = take_pool(NULL, NULL);
	if (err)
		return ERR_PTR(err);

	mutex_init(&owner->own_lock);
	owner->lock = fn ? &fn->lock : &owner->own_lock;
	owner->fn = fn;
	return_ptr(owner);
}

static void owner_free(struct peerlane_owner *owner)
{
	struct peerlane_function *fn = owner->fn;

	if (fn && !fn->gone)
		peerlane_pool_unmap(fn->pdev, fn->pool_bus);
	peerlane_pool_let_go();
	kfree(owner);
}

static bool is_gone(struct peerlane_owner *owner)
{
	lockdep_assert_held(owner->lock);
	return owner->fn && owner->fn->gone;
}

static int owner_open(struct inode *inode, struct file *file)
{
	struct peerlane_function *fn = peerlane_node_function(inode);

	if (IS_ERR(fn))
		return PTR_ERR(fn);
	if (!fn) {
		file->private_data = owner_new(NULL, peerlane_pool_claim);
		return PTR_ERR_OR_ZERO(file->private_data);
	}

	/* The last owner may be waiting, with the lock, for its GPU jobs to end. */
	file->private_data = ERR_PTR(-EINTR);
	if (!mutex_lock_killable(&fn->lock)) {
		file->private_data = owner_new(fn, peerlane_pool_claim);
		if (!IS_ERR(file->private_data))
			fn->owner = file;
		mutex_unlock(&fn->lock);
	}
	if (IS_ERR(file->private_data))
		peerlane_function_put(fn);
	return PTR_ERR_OR_ZERO(file->private_data);
}

/* Runs however the process ends, once no descriptor or BAR mapping is left. */
static int owner_release(struct inode *inode, struct file *file)
{
	struct peerlane_owner *owner = file->private_data;
	struct peerlane_function *fn = owner->fn;

	peerlane_failsafe_stop(owner);
	if (!fn) {
		scoped_guard(mutex, owner->lock)
			peerlane_watchdog_end(owner);
		owner_free(owner);
		return 0;
	}

	scoped_guard(mutex, &fn->lock) {
		peerlane_watchdog_end(owner);
		/* Otherwise the pins stay, until the next open or the unbinding. */
		if (peerlane_function_stop_dma(fn) != -ETIMEDOUT)
			peerlane_pin_release_all(fn);
		owner_free(owner);
		fn->owner = NULL;
	}
	peerlane_function_put(fn);
	return 0;
}

static int owner_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct peerlane_owner *owner = file->private_data;

	return owner->fn ? peerlane_bar_mmap(owner->fn, vma) : -EINVAL;
}

static int get_info(struct peerlane_owner *owner, struct peerlane_info __user *user)
{
	struct peerlane_info info = { .pool_size = peerlane_pool_size() };
	int bar;

	scoped_guard(mutex, owner->lock) {
		if (is_gone(owner))
			return -ENODEV;
		for (bar = 0; owner->fn && bar < PEERLANE_BARS; bar++)
			info.bar_size[bar] = peerlane_bar_size(owner->fn->pdev, bar);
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

static int export(struct peerlane_owner *owner, struct peerlane_export __user *user)
{
	struct peerlane_export request;
	struct dma_buf *buf;

	if (copy_from_user(&request, user, sizeof(request)))
		return -EFAULT;
	if (request.flags & ~PEERLANE_EXPORT_READ_ONLY)
		return -EINVAL;

	scoped_guard(mutex, owner->lock)
		if (is_gone(owner))
			return -ENODEV;
	buf = peerlane_pool_export(request.offset, request.size,
				   request.flags & PEERLANE_EXPORT_READ_ONLY);
	return hand_over(buf, owner->fn ? owner->fn->pool_bus + request.offset : 0,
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
	struct peerlane_owner *owner;
	struct file *file;

	guard(mutex)(&card->lock);
	owner = owner_new(card, peerlane_pool_join);
	if (IS_ERR(owner))
		return ERR_CAST(owner);

	/* With an inode of its own, since revoking a BAR unmaps all that its inode has. */
	file = anon_inode_create_getfile(card->name, &peerlane_owner_fops, owner, O_RDWR, NULL);
	if (IS_ERR(file)) {
		owner_free(owner);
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

static int start_watchdog(struct peerlane_owner *owner, struct peerlane_guard __user *user)
{
	struct peerlane_guard request;

	if (copy_from_user(&request, user, sizeof(request)))
		return -EFAULT;
	if (request.flags)
		return -EINVAL;

	guard(mutex)(owner->lock);
	return is_gone(owner) ? -ENODEV : peerlane_watchdog_start(owner, &request);
}

static int job_timeout(struct peerlane_owner *owner, __u32 __user *user)
{
	int err;
	u32 ms;

	mutex_lock(owner->lock);
	err = is_gone(owner) ? -ENODEV : peerlane_watchdog_job_timeout(owner, &ms);
	mutex_unlock(owner->lock);
	return err ?: put_user(ms, user);
}

static int mark_faults(struct peerlane_owner *owner, __u32 __user *user)
{
	u32 offset;

	if (get_user(offset, user))
		return -EFAULT;

	guard(mutex)(owner->lock);
	return is_gone(owner) ? -ENODEV : peerlane_watchdog_mark_faults(owner, offset);
}

static int arm_failsafe(struct peerlane_owner *owner, struct peerlane_failsafe __user *user)
{
	struct peerlane_failsafe request;

	if (copy_from_user(&request, user, sizeof(request)))
		return -EFAULT;
	return peerlane_failsafe_arm(owner, &request);
}

static int set_dma(struct peerlane_function *fn, bool on)
{
	guard(mutex)(&fn->lock);
	return on ? peerlane_function_start_dma(fn) : peerlane_function_stop_dma(fn);
}

static long function_ioctl(struct peerlane_function *fn, unsigned int command, void __user *arg)
{
	switch (command) {
	case PEERLANE_EXPORT_BAR:
		return export_bar(fn, arg);
	case PEERLANE_PIN:
		return pin(fn, arg);
	case PEERLANE_FLUSHED:
		peerlane_pin_flushed(fn);
		return 0;
	case PEERLANE_OPEN_CARD:
		return open_card(fn, arg);
	case PEERLANE_ENABLE_DMA:
		return set_dma(fn, true);
	case PEERLANE_DISABLE_DMA:
		return set_dma(fn, false);
	default:
		return -ENOTTY;
	}
}

static long owner_ioctl(struct file *file, unsigned int command, unsigned long address)
{
	struct peerlane_owner *owner = file->private_data;
	void __user *arg = (void __user *)address;

	/* Read access alone must not be enough to write the pool or start DMA. */
	if (!(file->f_mode & FMODE_WRITE))
		return -EBADF;

	switch (command) {
	case PEERLANE_GET_INFO:
		return get_info(owner, arg);
	case PEERLANE_EXPORT:
		return export(owner, arg);
	case PEERLANE_GUARD:
		return start_watchdog(owner, arg);
	case PEERLANE_JOB_TIMEOUT:
		return job_timeout(owner, arg);
	case PEERLANE_MARK_FAULTS:
		return mark_faults(owner, arg);
	case PEERLANE_ARM:
		return arm_failsafe(owner, arg);
	case PEERLANE_STOP:
		peerlane_failsafe_stop(owner);
		return 0;
	default:
		return owner->fn ? function_ioctl(owner->fn, command, arg) : -ENOTTY;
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
