/*
 * An instrument through which the guest sends files to a folder of the host,
 * since a UART would take minutes. virtual-board/guest/send.c drives it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/error-report.h"
#include "qemu/units.h"
#include "exec/address-spaces.h"
#include "hw/qdev-properties.h"

#define TYPE_OUTBOX "outbox"
OBJECT_DECLARE_SIMPLE_TYPE(Outbox, OUTBOX)

/* A buffer, and then the registers. No LAW of a real board leads here. */
#define BASE 0xf09000000ULL
#define BUFFER_BYTES MiB
/* Starts the file of this number. */
#define REG_START 0
/* Appends so many bytes of the buffer. 0 ends the file, and names it. */
#define REG_APPEND 4

struct Outbox {
    DeviceState parent;
    char *folder;
    MemoryRegion buffer;
    MemoryRegion registers;
    uint32_t number;
    int fd;
};

static void write_register(void *opaque, hwaddr offset, uint64_t value,
                           unsigned size)
{
    Outbox *box = opaque;
    g_autofree char *part = g_strdup_printf("%s/part", box->folder);
    g_autofree char *whole = g_strdup_printf("%s/%u", box->folder, box->number);
    void *data = memory_region_get_ram_ptr(&box->buffer);
    bool done;

    if (offset == REG_START) {
        box->number = value;
        box->fd = creat(part, 0666);
        done = box->fd >= 0;
    } else if (value) {
        errno = EINVAL;
        done = value <= BUFFER_BYTES &&
               qemu_write_full(box->fd, data, value) == value;
    } else {
        done = !close(box->fd) && !rename(part, whole);
        box->fd = -1;
    }
    if (!done) {
        error_report("cannot save a file of the board's: %s", strerror(errno));
        exit(2);
    }
}

static uint64_t read_register(void *opaque, hwaddr offset, unsigned size)
{
    return 0;
}

static const MemoryRegionOps ops = {
    .read = read_register,
    .write = write_register,
    .endianness = DEVICE_BIG_ENDIAN,
    .valid = { .min_access_size = 4, .max_access_size = 4 },
};

static void realize(DeviceState *device, Error **errp)
{
    Outbox *box = OUTBOX(device);

    box->fd = -1;
    memory_region_init_ram(&box->buffer, OBJECT(box), "outbox.buffer",
                           BUFFER_BYTES, &error_fatal);
    memory_region_init_io(&box->registers, OBJECT(box), &ops, box,
                          "outbox.registers", REG_APPEND + 4);
    memory_region_add_subregion(get_system_memory(), BASE, &box->buffer);
    memory_region_add_subregion(get_system_memory(), BASE + BUFFER_BYTES,
                                &box->registers);
}

static Property properties[] = {
    DEFINE_PROP_STRING("folder", Outbox, folder),
    DEFINE_PROP_END_OF_LIST(),
};

static void init_class(ObjectClass *class, void *data)
{
    DEVICE_CLASS(class)->realize = realize;
    device_class_set_props(DEVICE_CLASS(class), properties);
}

static const TypeInfo types[] = {
    {
        .name = TYPE_OUTBOX,
        .parent = TYPE_DEVICE,
        .instance_size = sizeof(Outbox),
        .class_init = init_class,
    },
};
DEFINE_TYPES(types)
