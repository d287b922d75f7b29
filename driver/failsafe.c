// SPDX-License-Identifier: GPL-2.0
/*
 * Writing a run's stop lists, however it ends. There is one pool, so there is one run.
 *
 * A dying process closes its files only after its core dump and the end of its memory, and a
 * child of it may keep them open. So a timer looks at the process itself.
 */
#include <linux/completion.h>
#include <linux/file.h>
#include <linux/hrtimer.h>
#include <linux/io.h>
#include <linux/module.h>
#include <linux/panic_notifier.h>
#include <linux/reboot.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "internal.h"
#include "uapi/peerlane.h"

/* Leaves a quarter of the promised millisecond for the interrupt and the writes. */
#define LOOK_INTERVAL_NS	(750 * NSEC_PER_USEC)
/* Time for the process to send its safe frame. */
#define RESET_DELAY		(HZ / 2)

struct stop_write {
	/* Only compared. */
	const struct peerlane_function *fn;
	/* NULL once @fn has gone. */
	void __iomem *address;
	u32 value;
};

/**
 * struct failsafe - an armed stop list
 * @owner: who armed it
 * @process: a thread of the process that did
 * @control: the control block
 * @request: what was asked for
 * @look: watches @process and the pulse
 * @pulse: the pulse's last value
 * @since: when it last changed
 * @has_ended: @look has found that @process is ending
 * @resets: amdgpu's chain, once @on_reset is in it
 * @on_reset: holds a reset back until @stopped
 * @stopped: all of @writes have been made
 * @count: how many of @writes are mapped
 * @writes: the list
 */
struct failsafe {
	const struct peerlane_owner *owner;
	struct task_struct *process;
	struct peerlane_control control;
	struct peerlane_failsafe request;
	struct hrtimer look;
	u32 pulse;
	ktime_t since;
	bool has_ended;
	struct blocking_notifier_head *resets;
	struct notifier_block on_reset;
	struct completion stopped;
	u32 count;
	struct stop_write writes[];
};

static struct failsafe *armed;
static DEFINE_MUTEX(armed_lock);
/* Keeps the registers mapped for a reset's stop, which the holder of armed_lock may wait for. */
static DEFINE_MUTEX(mapped_lock);

/* Stores alone: to a card that has gone, only a load is a machine check. */
static void stop(struct failsafe *safe, u32 count, u8 why)
{
	u32 i;

	if (why)
		peerlane_control_abort(&safe->control, why);
	for (i = 0; i < count; i++)
		if (safe->writes[i].address)
			writel(safe->writes[i].value, safe->writes[i].address);
}

static enum hrtimer_restart look(struct hrtimer *timer)
{
	struct failsafe *safe = container_of(timer, struct failsafe, look);
	u32 pulse = peerlane_control_read(&safe->control, safe->request.pulse);
	ktime_t now = hrtimer_cb_get_time(timer);

	/* Set as a fatal signal is sent, and before a core dump. */
	if (READ_ONCE(safe->process->signal->flags) & SIGNAL_GROUP_EXIT) {
		stop(safe, safe->count, PEERLANE_ABORT_NOW);
		/* On another core it runs until the signal arrives, and may yet start a card. */
		if (safe->has_ended)
			return HRTIMER_NORESTART;
		safe->has_ended = true;
	} else if (pulse != safe->pulse) {
		safe->pulse = pulse;
		safe->since = now;
	} else if (safe->request.limit_us &&
		   ktime_us_delta(now, safe->since) > safe->request.limit_us) {
		safe->request.limit_us = 0;
		stop(safe, safe->request.sink_count, PEERLANE_ABORT_STALLED);
	}
	hrtimer_forward(timer, now, LOOK_INTERVAL_NS);
	return HRTIMER_RESTART;
}

static void drop_write(struct stop_write *write)
{
	void __iomem *address;

	guard(mutex)(&mapped_lock);
	address = xchg(&write->address, NULL);
	if (address)
		iounmap(address);
}

/* A sink may have frames yet to read from VRAM, which the reset wipes. */
static int before_gpu_reset(struct notifier_block *block, unsigned long unused, void *gpu)
{
	struct failsafe *safe = container_of(block, struct failsafe, on_reset);

	peerlane_control_abort(&safe->control, PEERLANE_ABORT_RESET);
	if (wait_for_completion_timeout(&safe->stopped, RESET_DELAY))
		return NOTIFY_DONE;

	guard(mutex)(&mapped_lock);
	stop(safe, safe->request.sink_count, PEERLANE_ABORT_STALLED);
	return NOTIFY_DONE;
}

static void failsafe_free(struct failsafe *safe)
{
	if (safe->resets) {
		blocking_notifier_chain_unregister(safe->resets, &safe->on_reset);
		symbol_put(amdgpu_reset_chain);
	}
	while (safe->count)
		drop_write(&safe->writes[--safe->count]);
	peerlane_control_put(&safe->control);
	kfree(safe);
}

static int add_write(struct failsafe *safe, const struct peerlane_write *write)
{
	struct file *file __free(fput) = fget(write->fd);
	struct stop_write *new = &safe->writes[safe->count];
	struct peerlane_function *fn;

	if (!file || file->f_op != &peerlane_owner_fops || !(file->f_mode & FMODE_WRITE))
		return -EBADF;
	fn = ((struct peerlane_owner *)file->private_data)->fn;
	if (!fn)
		return -EBADF;
	if (fn->leaving)
		return -ENODEV;
	if (write->flags || !IS_ALIGNED(write->offset, sizeof(u32)) ||
	    write->offset >= peerlane_bar_size(fn->pdev, write->bar))
		return -EINVAL;

	new->address = ioremap(pci_resource_start(fn->pdev, write->bar) + write->offset,
			       sizeof(u32));
	if (!new->address)
		return -ENOMEM;
	new->fn = fn;
	new->value = write->value;
	safe->count++;
	return 0;
}

int peerlane_failsafe_arm(const struct peerlane_owner *owner,
			  const struct peerlane_failsafe *request)
{
	struct peerlane_write *writes __free(kfree) = NULL;
	struct failsafe *safe;
	int err;

	if (request->count > PEERLANE_MOST_WRITES || request->sink_count > request->count ||
	    request->limit_us > S64_MAX || request->flags ||
	    !peerlane_control_has_word(request->pulse))
		return -EINVAL;
	writes = memdup_array_user(u64_to_user_ptr(request->writes), request->count,
				   sizeof(*writes));
	if (IS_ERR(writes))
		return PTR_ERR(writes);

	guard(mutex)(&armed_lock);
	if (armed)
		return -EBUSY;
	safe = kzalloc(struct_size(safe, writes, request->count), GFP_KERNEL);
	if (!safe)
		return -ENOMEM;
	err = peerlane_control_get(&safe->control, request->fd, request->abort);
	while (!err && safe->count < request->count)
		err = add_write(safe, &writes[safe->count]);
	if (err) {
		failsafe_free(safe);
		return err;
	}

	safe->owner = owner;
	safe->process = get_task_struct(current);
	safe->request = *request;
	safe->since = ktime_get();
	init_completion(&safe->stopped);
	safe->on_reset.notifier_call = before_gpu_reset;
	safe->resets = symbol_get(amdgpu_reset_chain);
	if (safe->resets)
		blocking_notifier_chain_register(safe->resets, &safe->on_reset);
#ifdef PEERLANE_LINUX_6_12
	hrtimer_init(&safe->look, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	safe->look.function = look;
#else
	hrtimer_setup(&safe->look, look, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
#endif
	hrtimer_start(&safe->look, LOOK_INTERVAL_NS, HRTIMER_MODE_REL);
	WRITE_ONCE(armed, safe);
	return 0;
}

void peerlane_failsafe_stop(const struct peerlane_owner *owner)
{
	struct failsafe *safe;

	guard(mutex)(&armed_lock);
	safe = armed;
	if (!safe || safe->owner != owner)
		return;

	hrtimer_cancel(&safe->look);
	stop(safe, safe->count, 0);
	complete_all(&safe->stopped);
	WRITE_ONCE(armed, NULL);
	put_task_struct(safe->process);
	failsafe_free(safe);
}

/* A run ends with any function that it owns. */
static void stop_run_of(struct peerlane_function *fn)
{
	bool is_used = READ_ONCE(fn->owner);
	u32 i;

	lockdep_assert_held(&armed_lock);
	for (i = 0; armed && i < armed->count; i++)
		is_used |= armed->writes[i].address && armed->writes[i].fn == fn;
	if (armed && is_used)
		stop(armed, armed->count, PEERLANE_ABORT_NOW);
}

/* At once, since the function's own lock may take seconds to get. */
void peerlane_failsafe_leave(struct peerlane_function *fn)
{
	guard(mutex)(&armed_lock);
	fn->leaving = true;
	stop_run_of(fn);
}

/*
 * Once the process has lost the BARs, for until then it could start the function again, and
 * before they can go to another device. The other cards' writes stay armed.
 */
void peerlane_failsafe_forget(struct peerlane_function *fn)
{
	u32 i;

	guard(mutex)(&armed_lock);
	if (!armed)
		return;

	hrtimer_cancel(&armed->look);
	stop_run_of(fn);
	for (i = 0; i < armed->count; i++)
		if (armed->writes[i].fn == fn)
			drop_write(&armed->writes[i]);
	hrtimer_start_expires(&armed->look, HRTIMER_MODE_ABS);
}

static int before_reboot(struct notifier_block *block, unsigned long action, void *data)
{
	scoped_guard(mutex, &armed_lock)
		if (armed)
			stop(armed, armed->count, PEERLANE_ABORT_NOW);
	/* amdgpu's shutdown waits for its jobs, and may come before ours. */
	peerlane_watchdog_abort_all();
	return NOTIFY_DONE;
}

/* The other cores have been stopped, wherever they were, so no lock is taken. */
static int on_panic(struct notifier_block *block, unsigned long action, void *data)
{
	struct failsafe *safe = READ_ONCE(armed);

	if (safe)
		stop(safe, safe->count, 0);
	return NOTIFY_DONE;
}

static struct notifier_block reboot_block = { .notifier_call = before_reboot };
static struct notifier_block panic_block = { .notifier_call = on_panic, .priority = INT_MAX };

void peerlane_failsafe_init(void)
{
	register_reboot_notifier(&reboot_block);
	atomic_notifier_chain_register(&panic_notifier_list, &panic_block);
}

void peerlane_failsafe_exit(void)
{
	atomic_notifier_chain_unregister(&panic_notifier_list, &panic_block);
	unregister_reboot_notifier(&reboot_block);
}
