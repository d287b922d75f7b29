/*
 * The one thin device: it passes CPU accesses and virtual time to the Rust
 * models, and their DMA to memory.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "qemu/error-report.h"
#include "qemu/timer.h"
#include "exec/memory.h"
#include "sysemu/cpus.h"
#include "sysemu/runstate.h"
#include "sysemu/sysemu.h"
#include "models.h"

/*
 * The models keep exact time among themselves, and catch up before any CPU
 * access. Otherwise they are woken no more often than this, which bounds how
 * late the CPU sees their DMA and interrupts.
 */
#define WAKE_INTERVAL_NS 20000
/* After so many, QEMU gets to see signals and input. */
#define WAKES_IN_A_ROW 1000

static Models *models;
static QEMUTimer *timer;
static MemoryRegion region;
static Notifier exit_notifier;

static void catch_up(void *unused)
{
    uint64_t now = qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
    uint64_t next = models_run_until(models, now);

    if (next != UINT64_MAX) {
        timer_mod_anticipate(timer, MAX(next, now + WAKE_INTERVAL_NS));
    }
}

/*
 * While the CPU sleeps, setting a timer moves the clock on to the first that is
 * due. If that is ours alone, going on here saves two switches of host threads.
 */
static void wake(void *unused)
{
    catch_up(NULL);
    for (int i = 0; i < WAKES_IN_A_ROW; i++) {
        int64_t now = qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);

        if (!all_cpu_threads_idle() || !timer_expired(timer, now)) {
            return;
        }
        timer_del(timer);
        if (!qemu_clock_deadline_ns_all(QEMU_CLOCK_VIRTUAL,
                                        QEMU_TIMER_ATTR_ALL)) {
            timer_mod(timer, now);
            return;
        }
        catch_up(NULL);
    }
}

static MemTxResult cpu_read(void *unused, hwaddr address, uint64_t *value,
                            unsigned size, MemTxAttrs attrs)
{
    bool answered;

    catch_up(NULL);
    answered = models_read(models, address, value, size);
    catch_up(NULL);
    return answered ? MEMTX_OK : MEMTX_ERROR;
}

static void cpu_write(void *unused, hwaddr address, uint64_t value,
                      unsigned size)
{
    catch_up(NULL);
    models_write(models, address, value, size);
    catch_up(NULL);
}

static const MemoryRegionOps ops = {
    .read_with_attrs = cpu_read,
    .write = cpu_write,
    .endianness = DEVICE_BIG_ENDIAN,
    .valid = { .min_access_size = 1, .max_access_size = 8 },
    .impl = { .min_access_size = 1, .max_access_size = 8 },
};

static void dma_read(uint64_t address, uint8_t *data, size_t len)
{
    cpu_physical_memory_read(address, data, len);
}

static void dma_write(uint64_t address, const uint8_t *data, size_t len)
{
    cpu_physical_memory_write(address, data, len);
}

static void reset(void)
{
    qemu_system_shutdown_request(SHUTDOWN_CAUSE_GUEST_SHUTDOWN);
}

static void write_report(Notifier *notifier, void *unused)
{
    models_write_report(models);
}

MemoryRegion *models_attach(ModelsMachine machine, const char *settings_file)
{
    g_autofree char *settings = NULL;

    if (!g_file_get_contents(settings_file, &settings, NULL, NULL)) {
        error_report("cannot read the models' settings, %s", settings_file);
        exit(EXIT_FAILURE);
    }
    machine.read = dma_read;
    machine.write = dma_write;
    machine.reset = reset;
    models = models_new(&machine, settings);
    timer = timer_new_ns(QEMU_CLOCK_VIRTUAL, wake, NULL);
    memory_region_init_io(&region, NULL, &ops, NULL, "models", 1ULL << 36);
    exit_notifier.notify = write_report;
    qemu_add_exit_notifier(&exit_notifier);
    return &region;
}

const Models *models_attached(void)
{
    return models;
}
