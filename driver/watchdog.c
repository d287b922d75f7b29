// SPDX-License-Identifier: GPL-2.0
/* Ending an owner's GPU jobs, which have no timeout: when it goes, and when they hang or fault. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <drm/drm_device.h>
#include <drm/drm_file.h>
#include <drm/drm_ioctl.h>
#include <drm/gpu_scheduler.h>
#include <linux/dma-resv.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/notifier.h>
#include <linux/slab.h>

#include "internal.h"
#include "uapi/peerlane.h"

#define LOOKS_PER_LIMIT	4

/**
 * struct peerlane_watchdog - the watchdog of one owner's jobs
 * @node: in @watchdogs
 * @drm: the GPU's file. Its last close waits for the jobs, so it must come after the abort.
 * @control: every job lists its dma-buf, which therefore has their fences
 * @request: where the words lie in it
 * @limit: how long the jobs may stand still, in jiffies
 * @look: compares their progress with @progress
 * @progress: changes whenever the heartbeat does, or a job comes or goes
 * @since: when it last did
 * @reported: whether the GPU's driver has been told of this standstill
 * @faults: amdgpu's chain, once @on_fault is in it
 * @on_fault: sets the word at @fault_mark
 * @fault_mark: an offset in @control
 */
struct peerlane_watchdog {
	struct list_head node;
	struct file *drm;
	struct peerlane_control control;
	struct peerlane_guard request;
	unsigned long limit;
	struct delayed_work look;
	u64 progress;
	unsigned long since;
	bool reported;
	struct atomic_notifier_head *faults;
	struct notifier_block on_fault;
	u32 fault_mark;
};

static LIST_HEAD(watchdogs);
static DEFINE_MUTEX(watchdogs_lock);

/* The scheduler of an unfinished job. */
static struct drm_gpu_scheduler *scheduler_of(struct dma_fence *fence)
{
	struct drm_sched_fence *job = to_drm_sched_fence(fence);

	return job && !dma_fence_is_signaled(fence) ? job->sched : NULL;
}

/* Without the lock, which a blocked eviction may hold. A restart only repeats some fences. */
static void begin_fences(struct peerlane_watchdog *dog, struct dma_resv_iter *cursor)
{
	dma_resv_iter_begin(cursor, dog->control.buf->resv, DMA_RESV_USAGE_BOOKKEEP);
}

/* The driver then does what it would on a job's timeout. */
static void report_hang(struct peerlane_watchdog *dog)
{
	struct drm_gpu_scheduler *scheduler;
	struct dma_resv_iter cursor;
	struct dma_fence *fence;

	pr_err("the GPU's heartbeat has stopped for %u ms; resetting it\n", dog->request.limit_ms);
	peerlane_control_abort(&dog->control, PEERLANE_ABORT_HUNG);
	begin_fences(dog, &cursor);
	dma_resv_for_each_fence_unlocked(&cursor, fence) {
		scheduler = scheduler_of(fence);
		if (scheduler)
			drm_sched_fault(scheduler);
	}
	dma_resv_iter_end(&cursor);
}

static void look(struct work_struct *work)
{
	struct peerlane_watchdog *dog = container_of(work, struct peerlane_watchdog, look.work);
	struct dma_resv_iter cursor;
	struct dma_fence *fence;
	u64 jobs = 0, progress;

	begin_fences(dog, &cursor);
	dma_resv_for_each_fence_unlocked(&cursor, fence)
		jobs += scheduler_of(fence) ? fence->seqno : 0;
	dma_resv_iter_end(&cursor);

	progress = jobs << 32 | peerlane_control_read(&dog->control, dog->request.heartbeat);
	if (!jobs || progress != dog->progress) {
		dog->progress = progress;
		dog->since = jiffies;
		dog->reported = false;
	} else if (!dog->reported && time_after_eq(jiffies, dog->since + dog->limit)) {
		dog->reported = true;
		report_hang(dog);
	}
	schedule_delayed_work(&dog->look, DIV_ROUND_UP(dog->limit, LOOKS_PER_LIMIT));
}

/* A job that does not heed the word has no heartbeat either, so look() ends that. */
static void end_jobs(struct peerlane_watchdog *dog)
{
	peerlane_control_abort(&dog->control, PEERLANE_ABORT_NOW);
	if (!dma_resv_wait_timeout(dog->control.buf->resv, DMA_RESV_USAGE_BOOKKEEP, false,
				   2 * dog->limit + PEERLANE_JOB_LIMIT))
		pr_err("a GPU job does not end; is amdgpu.gpu_recovery 0?\n");
}

/* Every owner shares the one pool, so any of their jobs may be using any owned function. */
void peerlane_watchdog_abort_all(void)
{
	struct peerlane_watchdog *dog;

	guard(mutex)(&watchdogs_lock);
	list_for_each_entry(dog, &watchdogs, node)
		end_jobs(dog);
}

int peerlane_watchdog_start(struct peerlane_owner *owner, const struct peerlane_guard *request)
{
	struct file *drm __free(fput) = fget(request->drm_fd);
	struct peerlane_watchdog *new __free(kfree) = kzalloc(sizeof(*new), GFP_KERNEL);
	int err;

	lockdep_assert_held(owner->lock);
	if (!new)
		return -ENOMEM;
	if (owner->watchdog)
		return -EBUSY;
	/* Another kind of file could hold the owner in turn, and neither would ever end. */
	if (!drm || !S_ISCHR(file_inode(drm)->i_mode) || imajor(file_inode(drm)) != DRM_MAJOR)
		return -EBADF;
	if (!peerlane_control_has_word(request->heartbeat) || !request->limit_ms ||
	    request->limit_ms > PEERLANE_GUARD_MAX_MS)
		return -EINVAL;

	err = peerlane_control_get(&new->control, request->fd, request->abort);
	if (err) {
		peerlane_control_put(&new->control);
		return err;
	}

	new->drm = no_free_ptr(drm);
	new->request = *request;
	new->limit = msecs_to_jiffies(request->limit_ms);
	INIT_DELAYED_WORK(&new->look, look);
	schedule_delayed_work(&new->look, 0);
	scoped_guard(mutex, &watchdogs_lock)
		list_add(&new->node, &watchdogs);
	owner->watchdog = no_free_ptr(new);
	return 0;
}

/* amdgpu cuts its lockup_timeout parameter short as it parses it, so sysfs cannot tell. */
int peerlane_watchdog_job_timeout(struct peerlane_owner *owner, u32 *ms)
{
	struct drm_gpu_scheduler *scheduler;
	struct dma_resv_iter cursor;
	struct dma_fence *fence;
	long shortest = -1;

	lockdep_assert_held(owner->lock);
	if (!owner->watchdog)
		return -EINVAL;

	begin_fences(owner->watchdog, &cursor);
	dma_resv_for_each_fence_unlocked(&cursor, fence) {
		scheduler = scheduler_of(fence);
		if (scheduler && (shortest < 0 || scheduler->timeout < shortest))
			shortest = scheduler->timeout;
	}
	dma_resv_iter_end(&cursor);
	if (shortest < 0)
		return -ESRCH;

	*ms = shortest == MAX_SCHEDULE_TIMEOUT ? 0 : jiffies_to_msecs(shortest);
	return 0;
}

/* In amdgpu's interrupt handler. Anyone's fault counts: the GPU records only the first. */
static int mark_fault(struct notifier_block *block, unsigned long unused, void *gpu)
{
	struct peerlane_watchdog *dog = container_of(block, struct peerlane_watchdog, on_fault);
	struct drm_file *file = dog->drm->private_data;

	if (file->minor->dev->dev == gpu)
		peerlane_control_set(&dog->control, dog->fault_mark, 1);
	return NOTIFY_DONE;
}

int peerlane_watchdog_mark_faults(struct peerlane_owner *owner, u32 offset)
{
	struct peerlane_watchdog *dog = owner->watchdog;

	lockdep_assert_held(owner->lock);
	if (!dog || !peerlane_control_has_word(offset))
		return -EINVAL;
	if (dog->faults)
		return -EBUSY;

	dog->faults = symbol_get(amdgpu_gmc_v8_fault_chain);
	if (!dog->faults)
		return -EOPNOTSUPP;

	dog->fault_mark = offset;
	dog->on_fault.notifier_call = mark_fault;
	return atomic_notifier_chain_register(dog->faults, &dog->on_fault);
}

/* Before the function's DMA stops: a job may be waiting for that, or about to start it again. */
void peerlane_watchdog_end(struct peerlane_owner *owner)
{
	struct peerlane_watchdog *dog = owner->watchdog;

	lockdep_assert_held(owner->lock);
	if (!dog)
		return;

	end_jobs(dog);
	scoped_guard(mutex, &watchdogs_lock)
		list_del(&dog->node);
	cancel_delayed_work_sync(&dog->look);
	if (dog->faults) {
		atomic_notifier_chain_unregister(dog->faults, &dog->on_fault);
		symbol_put(amdgpu_gmc_v8_fault_chain);
	}
	peerlane_control_put(&dog->control);
	fput(dog->drm);
	kfree(dog);
	owner->watchdog = NULL;
}
