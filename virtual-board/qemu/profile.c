/*
 * An instrument that writes down where each busy core is, by virtual time. A
 * line has the time, all instructions so far, and the address of its next one.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/timer.h"
#include "cpu.h"
#include "hw/qdev-core.h"
#include "sysemu/cpu-timers.h"

#define TYPE_PROFILER "profiler"
OBJECT_DECLARE_SIMPLE_TYPE(Profiler, PROFILER)

/* A prime, so as not to keep step with a loop. */
#define INTERVAL_NS 4999

struct Profiler {
    DeviceState parent;
    FILE *file;
    QEMUTimer *timer;
};

static void sample(void *opaque)
{
    Profiler *profiler = opaque;
    int64_t now = qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
    CPUState *core;

    CPU_FOREACH(core) {
        if (!core->halted) {
            fprintf(profiler->file, "%" PRId64 " %" PRId64 " %" PRIx64 "\n",
                    now, icount_get_raw(),
                    (uint64_t)POWERPC_CPU(core)->env.nip);
        }
    }
    timer_mod(profiler->timer, now + INTERVAL_NS);
}

static void set_file(Object *object, const char *path, Error **errp)
{
    Profiler *profiler = PROFILER(object);

    profiler->file = fopen(path, "w");
    if (!profiler->file) {
        error_setg_file_open(errp, errno, path);
        return;
    }
    profiler->timer = timer_new_ns(QEMU_CLOCK_VIRTUAL, sample, profiler);
    timer_mod(profiler->timer, INTERVAL_NS);
}

static void init_class(ObjectClass *class, void *data)
{
    object_class_property_add_str(class, "file", NULL, set_file);
}

static const TypeInfo types[] = {
    {
        .name = TYPE_PROFILER,
        .parent = TYPE_DEVICE,
        .instance_size = sizeof(Profiler),
        .class_init = init_class,
    },
};
DEFINE_TYPES(types)
