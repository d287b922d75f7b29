// SPDX-License-Identifier: GPL-2.0
/* Ending an owner's GPU jobs, which have no timeout: when it goes, and when they hang or fault. */
#include <drm/drm_device.h>
#include <drm/drm_file.h>
#include <drm/drm_ioctl.h>
#include <drm/gpu_scheduler.h>
#include <linux/dma-resv.h>
#include <linux/file.h>
#include <linux/highmem.h>
#include <linux/module.h>
#include <linux/notifier.h>
#include <linux/slab.h>

#include "internal.h"
#include "uapi/peerlane.h"

#define LOOKS_PER_LIMIT	4

/**
 * struct watch - the watch over one owner's jobs
 * @node: in @watches
 * @dev: the function, for messages
 * @drm: the GPU's file. Its last close waits for the jobs, so it must come after the abort.
 * @buf: the dma-buf that every job lists, and which therefore has their fences
 * @page: its first page
 * @request: where the words lie in that page
 * @limit: how long the jobs may stand still, in jiffies
 * @look: compares their progress with @progress
 * @progress: changes whenever the heartbeat does, or a job comes or goes
 * @since: when it last did
 * @reported: whether the GPU's driver has been told of this standstill
 * @faults: amdgpu's chain, once @on_fault is in it
 * @on_fault: sets the word at @fault_mark
 * @fault_mark: an offset in @page
 */
struct watch {
	struct list_head node;
	struct device *dev;
	struct file *drm;
	struct dma_buf *buf;
	struct page *page;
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

static LIST_HEAD(watches);
static DEFINE_MUTEX(watches_lock);

static void write_word(struct watch *watch, u32 offset, u32 value)
{
	void *words = kmap_local_page(watch->page);

	WRITE_ONCE(*(__le32 *)(words + offset), cpu_to_le32(value));
	kunmap_local(words);
	/* The GPU must find the word before anything that we do to it next. */
	mb();
}

static u32 read_heartbeat(struct watch *watch)
{
	void *words = kmap_local_page(watch->page);
	u32 beat = le32_to_cpu(READ_ONCE(*(__le32 *)(words + watch->request.heartbeat)));

	kunmap_local(words);
	return beat;
}

/* The scheduler of an unfinished job. */
static struct drm_gpu_scheduler *scheduler_of(struct dma_fence *fence)
{
	struct drm_sched_fence *job = to_drm_sched_fence(fence);

	return job && !dma_fence_is_signaled(fence) ? job->sched : NULL;
}

/* Without the lock, which a blocked eviction may hold. A restart only repeats some fences. */
static void begin_fences(struct watch *watch, struct dma_resv_iter *cursor)
{
	dma_resv_iter_begin(cursor, watch->buf->resv, DMA_RESV_USAGE_BOOKKEEP);
}

/* The driver then does what it would on a job's timeout. */
static void report_hang(struct watch *watch)
{
	struct drm_gpu_scheduler *scheduler;
	struct dma_resv_iter cursor;
	struct dma_fence *fence;

	dev_err(watch->dev, "the GPU's heartbeat has stopped for %u ms; resetting it\n",
		watch->request.limit_ms);
	write_word(watch, watch->request.abort, PEERLANE_ABORT_HUNG);
	begin_fences(watch, &cursor);
	dma_resv_for_each_fence_unlocked(&cursor, fence) {
		scheduler = scheduler_of(fence);
		if (scheduler)
			drm_sched_fault(scheduler);
	}
	dma_resv_iter_end(&cursor);
}

static void look(struct work_struct *work)
{
	struct watch *watch = container_of(work, struct watch, look.work);
	struct dma_resv_iter cursor;
	struct dma_fence *fence;
	u64 jobs = 0, progress;

	begin_fences(watch, &cursor);
	dma_resv_for_each_fence_unlocked(&cursor, fence)
		jobs += scheduler_of(fence) ? fence->seqno : 0;
	dma_resv_iter_end(&cursor);

	progress = jobs << 32 | read_heartbeat(watch);
	if (!jobs || progress != watch->progress) {
		watch->progress = progress;
		watch->since = jiffies;
		watch->reported = false;
	} else if (!watch->reported && time_after_eq(jiffies, watch->since + watch->limit)) {
		watch->reported = true;
		report_hang(watch);
	}
	schedule_delayed_work(&watch->look, DIV_ROUND_UP(watch->limit, LOOKS_PER_LIMIT));
}

/* A job that does not heed the word has no heartbeat either, so look() ends that. */
static void end_jobs(struct watch *watch)
{
	write_word(watch, watch->request.abort, PEERLANE_ABORT_NOW);
	if (!dma_resv_wait_timeout(watch->buf->resv, DMA_RESV_USAGE_BOOKKEEP, false,
				   2 * watch->limit + PEERLANE_JOB_LIMIT))
		dev_err(watch->dev, "a GPU job does not end; is amdgpu.gpu_recovery 0?\n");
}

/* Every owner shares the one pool, so any of their jobs may be using any owned function. */
void peerlane_guard_abort_all(void)
{
	struct watch *watch;

	guard(mutex)(&watches_lock);
	list_for_each_entry(watch, &watches, node)
		end_jobs(watch);
}

static bool is_word_of_page(u32 offset)
{
	return offset < PAGE_SIZE && IS_ALIGNED(offset, sizeof(u32));
}

int peerlane_guard_start(struct peerlane_function *fn, const struct peerlane_guard *request)
{
	struct file *drm __free(fput) = fget(request->drm_fd);
	struct watch *new __free(kfree) = kzalloc(sizeof(*new), GFP_KERNEL);

	lockdep_assert_held(&fn->lock);
	if (!new)
		return -ENOMEM;
	if (fn->watch)
		return -EBUSY;
	/* Another kind of file could hold the owner in turn, and neither would ever end. */
	if (!drm || !S_ISCHR(file_inode(drm)->i_mode) || imajor(file_inode(drm)) != DRM_MAJOR)
		return -EBADF;
	if (!is_word_of_page(request->abort) || !is_word_of_page(request->heartbeat) ||
	    !request->limit_ms || request->limit_ms > PEERLANE_GUARD_MAX_MS)
		return -EINVAL;

	new->buf = dma_buf_get(request->fd);
	if (IS_ERR(new->buf))
		return PTR_ERR(new->buf);
	new->page = peerlane_pool_first_page(new->buf);
	if (!new->page) {
		dma_buf_put(new->buf);
		return -EINVAL;
	}

	new->dev = &fn->pdev->dev;
	new->drm = no_free_ptr(drm);
	new->request = *request;
	new->limit = msecs_to_jiffies(request->limit_ms);
	INIT_DELAYED_WORK(&new->look, look);
	schedule_delayed_work(&new->look, 0);
	scoped_guard(mutex, &watches_lock)
		list_add(&new->node, &watches);
	fn->watch = no_free_ptr(new);
	return 0;
}

/* amdgpu cuts its lockup_timeout parameter short as it parses it, so sysfs cannot tell. */
int peerlane_guard_job_timeout(struct peerlane_function *fn, u32 *ms)
{
	struct drm_gpu_scheduler *scheduler;
	struct dma_resv_iter cursor;
	struct dma_fence *fence;
	long shortest = -1;

	lockdep_assert_held(&fn->lock);
	if (!fn->watch)
		return -EINVAL;

	begin_fences(fn->watch, &cursor);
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
	struct watch *watch = container_of(block, struct watch, on_fault);
	struct drm_file *file = watch->drm->private_data;

	if (file->minor->dev->dev == gpu)
		write_word(watch, watch->fault_mark, 1);
	return NOTIFY_DONE;
}

int peerlane_guard_mark_faults(struct peerlane_function *fn, u32 offset)
{
	struct watch *watch = fn->watch;

	lockdep_assert_held(&fn->lock);
	if (!watch || !is_word_of_page(offset))
		return -EINVAL;
	if (watch->faults)
		return -EBUSY;

	watch->faults = symbol_get(amdgpu_gmc_v8_fault_chain);
	if (!watch->faults)
		return -EOPNOTSUPP;

	watch->fault_mark = offset;
	watch->on_fault.notifier_call = mark_fault;
	return atomic_notifier_chain_register(watch->faults, &watch->on_fault);
}

/* Before the function's DMA stops: a job may be waiting for that, or about to start it again. */
void peerlane_guard_end(struct peerlane_function *fn)
{
	struct watch *watch = fn->watch;

	lockdep_assert_held(&fn->lock);
	if (!watch)
		return;

	end_jobs(watch);
	scoped_guard(mutex, &watches_lock)
		list_del(&watch->node);
	cancel_delayed_work_sync(&watch->look);
	if (watch->faults) {
		atomic_notifier_chain_unregister(watch->faults, &watch->on_fault);
		symbol_put(amdgpu_gmc_v8_fault_chain);
	}
	dma_buf_put(watch->buf);
	fput(watch->drm);
	kfree(watch);
	fn->watch = NULL;
}
