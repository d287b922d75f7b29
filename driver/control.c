// SPDX-License-Identifier: GPL-2.0
/* A run's control block: a page of the pool that the process, the GPU and cards use too. */
#include <linux/highmem.h>
#include <linux/spinlock.h>

#include "internal.h"
#include "uapi/peerlane.h"

/* The watchdog and the failsafe both add to our byte of an abort word. */
static DEFINE_SPINLOCK(byte_lock);

/* Whether or not this succeeds, peerlane_control_put() undoes it. */
int peerlane_control_get(struct peerlane_control *control, int fd, u32 abort)
{
	struct dma_buf *buf = dma_buf_get(fd);

	if (IS_ERR(buf))
		return PTR_ERR(buf);
	control->buf = buf;
	control->page = peerlane_pool_writable_page(buf);
	control->abort = abort;
	return control->page && peerlane_control_has_word(abort) ? 0 : -EINVAL;
}

void peerlane_control_put(struct peerlane_control *control)
{
	if (control->buf)
		dma_buf_put(control->buf);
}

u32 peerlane_control_read(const struct peerlane_control *control, u32 offset)
{
	void *words = kmap_local_page(control->page);
	u32 value = le32_to_cpu(READ_ONCE(*(__le32 *)(words + offset)));

	kunmap_local(words);
	return value;
}

/* Sets bits in a byte that nobody else writes. */
void peerlane_control_set(const struct peerlane_control *control, u32 offset, u8 bits)
{
	u8 *bytes = kmap_local_page(control->page);

	scoped_guard(spinlock_irqsave, &byte_lock)
		WRITE_ONCE(bytes[offset], READ_ONCE(bytes[offset]) | bits);
	kunmap_local(bytes);
	/* The GPU must find it before anything that we do to it next. */
	mb();
}

void peerlane_control_abort(const struct peerlane_control *control, u8 why)
{
	peerlane_control_set(control, control->abort + PEERLANE_ABORT_BYTE, why);
}
