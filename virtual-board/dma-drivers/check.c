// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A dmaengine client. Random bytes go to card memory on all channels at once,
 * and come back on other channels, cut into other pieces.
 */
#include <linux/dma-mapping.h>
#include <linux/dmaengine.h>
#include <linux/random.h>
#include <linux/scatterlist.h>
#include <linux/semaphore.h>
#include <linux/sizes.h>

#include "check.h"

/* What each channel has of card memory, and of each buffer. */
#define SHARE SZ_128K
#define TOTAL (CHANNELS * SHARE)

struct side {
	enum dma_transfer_direction way;
	struct dma_chan *channels[CHANNELS];
	u8 *data;
	dma_addr_t bus;
};

const char * const channel_names[2][CHANNELS] = {
	{ "h2c0", "h2c1", "h2c2", "h2c3" },
	{ "c2h0", "c2h1", "c2h2", "c2h3" },
};

static DEFINE_SEMAPHORE(callbacks, 0);

static void called_back(void *unused)
{
	up(&callbacks);
}

static int wait_for_callbacks(int count)
{
	int err = 0;

	while (count-- && !err)
		err = down_timeout(&callbacks, HZ);
	return err;
}

static int aim(struct dma_chan *channel, u64 card)
{
	struct dma_slave_config config = { .src_addr = card, .dst_addr = card };

	return dmaengine_slave_config(channel, &config);
}

static int submit(struct dma_chan *channel, struct dma_async_tx_descriptor *work)
{
	if (!work)
		return -ENOMEM;
	work->callback = called_back;
	dmaengine_submit(work);
	dma_async_issue_pending(channel);
	return 0;
}

/* Bytes 1 to @len of every share. */
static int transfer(struct side *side, size_t len, size_t piece)
{
	int count = DIV_ROUND_UP(len, piece), err = 0;
	struct scatterlist *lists;

	lists = kvcalloc(CHANNELS * count, sizeof(*lists), GFP_KERNEL);
	if (!lists)
		return -ENOMEM;
	for (int n = 0; n < CHANNELS && !err; n++) {
		size_t start = (n + side->way) % CHANNELS * SHARE + 1;
		struct scatterlist *list = lists + n * count;
		struct dma_chan *channel = side->channels[n];

		sg_init_table(list, count);
		for (int i = 0; i < count; i++) {
			sg_dma_address(&list[i]) = side->bus + start + i * piece;
			sg_dma_len(&list[i]) = min(piece, len - i * piece);
		}
		err = aim(channel, start) ?:
		      submit(channel, dmaengine_prep_slave_sg(channel, list, count, side->way,
							      DMA_PREP_INTERRUPT));
	}
	err = err ?: wait_for_callbacks(CHANNELS);
	kvfree(lists);
	return err;
}

static int round_trip(struct device *dev, struct side *out, struct side *in,
		      size_t len, size_t piece_out, size_t piece_in)
{
	int err;

	memset(out->data, 0, TOTAL);
	memset(in->data, 0, TOTAL);
	for (int n = 0; n < CHANNELS; n++)
		get_random_bytes(out->data + n * SHARE + 1, len);
	err = transfer(out, len, piece_out) ?: transfer(in, len, piece_in);
	if (!err && memcmp(out->data, in->data, TOTAL))
		err = -EILSEQ;
	dev_info(dev, "%zu bytes in pieces of %zu and %zu: %d\n", len, piece_out, piece_in, err);
	return err;
}

/* A circular list, which reads the same page into each period until it is stopped. */
static int go_round(struct device *dev, struct side *out, struct side *in)
{
	struct dma_chan *channel = in->channels[0];
	const int periods = 5;
	int err;

	memset(in->data, 0, TOTAL);
	err = aim(channel, 1) ?:
	      submit(channel, dmaengine_prep_dma_cyclic(channel, in->bus, periods * SZ_4K, SZ_4K,
							in->way, DMA_PREP_INTERRUPT)) ?:
	      wait_for_callbacks(3 * periods);
	dmaengine_terminate_sync(channel);
	for (int i = 0; i < periods && !err; i++)
		if (memcmp(out->data + 1, in->data + i * SZ_4K, SZ_4K))
			err = -EILSEQ;
	dev_info(dev, "a circular list: %d\n", err);
	return err;
}

static int open_side(struct device *dev, struct side *side, const char * const *names)
{
	side->data = dmam_alloc_coherent(dev, TOTAL, &side->bus, GFP_KERNEL);
	if (!side->data)
		return -ENOMEM;
	for (int n = 0; n < CHANNELS; n++) {
		struct dma_chan *channel = dma_request_chan(dev, names[n]);

		if (IS_ERR(channel))
			return PTR_ERR(channel);
		side->channels[n] = channel;
	}
	return 0;
}

static void close_side(struct side *side)
{
	for (int n = 0; n < CHANNELS && side->channels[n]; n++)
		dma_release_channel(side->channels[n]);
}

int check_channels(struct device *dev, bool is_xdma)
{
	struct side out = { DMA_MEM_TO_DEV }, in = { DMA_DEV_TO_MEM };
	/*
	 * More pieces than xdma puts into one list, or nearly a ring of amd-qdma's.
	 * When that is full, the driver goes on from the first piece again.
	 */
	size_t small = is_xdma ? 23 : 101;
	int err;

	err = open_side(dev, &out, channel_names[0]) ?: open_side(dev, &in, channel_names[1]) ?:
	      round_trip(dev, &out, &in, 1, 1, 1) ?:
	      round_trip(dev, &out, &in, 100000, small, 4099) ?:
	      round_trip(dev, &out, &in, 100000, 32768, small) ?:
	      round_trip(dev, &out, &in, SHARE - 1, 1000, 4096);
	if (!err && is_xdma)
		err = go_round(dev, &out, &in);
	close_side(&out);
	close_side(&in);
	return err;
}
