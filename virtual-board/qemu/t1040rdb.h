/*
 * The virtual T1040RDB.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#ifndef T1040RDB_H
#define T1040RDB_H

#include "qemu/units.h"
#include "hw/boards.h"
#include "net/net.h"
#include "sysemu/blockdev.h"
#include "models.h"

#define CCSR_BASE 0xffe000000ULL
#define SPIN_TABLE 0xf0f000000ULL
#define SPIN_ENTRY_SIZE 64
/* U-Boot keeps the kernel and its boot data in this much of DDR. */
#define BOOT_MAP (64 * MiB)
#define CORES 4
#define CORE_HZ 1000000000
#define PLATFORM_HZ 600000000
#define TIMEBASE_HZ (PLATFORM_HZ / 16)

/*
 * Loads the machine's tree, and edits it as U-Boot's bootm does. With no
 * initrd it comes from a card, and already has RAM and the arguments.
 */
void *t1040rdb_load_tree(MachineState *machine, unsigned controller,
                         Range64 initrd);

/* The nth reserved region of a kind, of size 0 if the tree has none. */
Range64 t1040rdb_find_region(void *tree, const char *compatible, int nth);

/* Call it before any core exists. The seed decides how they interleave. */
void t1040rdb_take_turns(uint32_t seed);

/* Wakes a core that has been reset, with the argument in r3. */
void t1040rdb_start_core(CPUState *core, uint64_t entry, uint64_t argument);
void t1040rdb_create_spin_table(void);

void t1040rdb_create_esdhc(DriveInfo *drive, qemu_irq irq);

void t1040rdb_create_network(NICInfo *nic, DeviceState *mpic);
void t1040rdb_describe_network(void *tree);

/* The linker puts ours in place of QEMU's own. */
void __real_helper_rfmci(CPUArchState *env);
void __wrap_helper_rfmci(CPUArchState *env);

/* Makes a load that gets no data a machine check, which QEMU's core lacks. */
void t1040rdb_report_load_errors(ArchCPU *cpu);

/* The barriers that a core has run. */
const ModelsBarriers *t1040rdb_barriers(CPUState *cpu);

/* Has the models see the cores' accesses to the pool, and to all but DDR. */
void t1040rdb_watch(Range64 pool);

#endif
