/*
 * The SoC's SD controller. It is a standard host with big-endian registers of
 * 32 bits, some of whose fields have moved, so QEMU's own does the work. The
 * differences are those that Linux's sdhci-of-esdhc undoes.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "exec/address-spaces.h"
#include "hw/qdev-properties.h"
#include "hw/sd/sdhci.h"
#include "sysemu/blockdev.h"
#include "t1040rdb.h"

#define BASE (CCSR_BASE + 0x114000)

#define PRESENT_STATE 0x24
#define PROTOCOL 0x28
#define SYSTEM 0x2c
#define WATERMARKS 0x44
#define VERSION 0xfc
#define CONTROL 0x40c

#define CLOCK_IS_STABLE BIT(3)
#define CARD_CLOCK BIT(3)
#define RESETS 0x07000000
#define FLUSHES_FIFO BIT(18)
/* Freescale's version 2.3, of the standard's version 2. */
#define VERSIONS 0x1301

#define STANDARD_POWER_ON 0x0f00
#define STANDARD_OWN_CLOCK BIT(0)
#define STANDARD_CARD_CLOCK BIT(2)

static MemoryRegion region, *standard;
/* What was last written to each register that the standard has otherwise. */
static uint32_t kept[0x1000 / 4];

static bool is_kept(hwaddr offset)
{
    return offset == PROTOCOL || offset == SYSTEM || offset == WATERMARKS ||
           offset > VERSION;
}

static uint64_t read_register(void *unused, hwaddr offset, unsigned size)
{
    uint64_t value;

    if (offset == VERSION) {
        return VERSIONS;
    } else if (is_kept(offset)) {
        return kept[offset / 4];
    }
    memory_region_dispatch_read(standard, offset, &value, MO_LEUL,
                                MEMTXATTRS_UNSPECIFIED);
    if (offset == PRESENT_STATE) {
        /* The levels of the data lines and of the command line. */
        return extract32(value, 0, 20) | extract32(value, 20, 4) << 24 |
               extract32(value, 24, 1) << 23 | CLOCK_IS_STABLE;
    }
    return value;
}

static void write_register(void *unused, hwaddr offset, uint64_t value,
                           unsigned size)
{
    kept[offset / 4] = value;
    if (offset == PROTOCOL) {
        /* The bus's width stays, and the kind of DMA moves. */
        value = (value & BIT(1)) | extract32(value, 8, 2) << 3 |
                STANDARD_POWER_ON;
    } else if (offset == SYSTEM) {
        kept[offset / 4] &= ~RESETS;
        value = (value & RESETS) | STANDARD_OWN_CLOCK |
                (value & CARD_CLOCK ? STANDARD_CARD_CLOCK : 0);
    } else if (is_kept(offset)) {
        kept[offset / 4] &= offset == CONTROL ? ~FLUSHES_FIFO : ~0;
        return;
    }
    memory_region_dispatch_write(standard, offset, value, MO_LEUL,
                                 MEMTXATTRS_UNSPECIFIED);
}

static const MemoryRegionOps ops = {
    .read = read_register,
    .write = write_register,
    .endianness = DEVICE_BIG_ENDIAN,
    .valid = { .min_access_size = 4, .max_access_size = 4 },
};

void t1040rdb_create_esdhc(DriveInfo *drive, qemu_irq irq)
{
    DeviceState *host = qdev_new(TYPE_SYSBUS_SDHCI);
    DeviceState *card = qdev_new(TYPE_SD_CARD);

    sysbus_realize_and_unref(SYS_BUS_DEVICE(host), &error_fatal);
    sysbus_connect_irq(SYS_BUS_DEVICE(host), 0, irq);
    standard = sysbus_mmio_get_region(SYS_BUS_DEVICE(host), 0);
    memory_region_init_io(&region, NULL, &ops, NULL, "esdhc", sizeof(kept));
    memory_region_add_subregion(get_system_memory(), BASE, &region);
    qdev_prop_set_drive_err(card, "drive", blk_by_legacy_dinfo(drive),
                            &error_fatal);
    qdev_realize_and_unref(card, qdev_get_child_bus(host, "sd-bus"),
                           &error_fatal);
}
