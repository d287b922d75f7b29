/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <linux/device.h>

/* In each direction. */
#define CHANNELS 4

/* To the card, then to the host. */
extern const char * const channel_names[2][CHANNELS];

/* Moves checked data through those channels of @dev. */
int check_channels(struct device *dev, bool is_xdma);
