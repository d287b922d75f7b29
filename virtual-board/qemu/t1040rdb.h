/*
 * The virtual T1040RDB.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#ifndef T1040RDB_H
#define T1040RDB_H

#include "hw/boards.h"
#include "models.h"

#define CCSR_BASE 0xffe000000ULL
#define CORE_HZ 1000000000
#define PLATFORM_HZ 600000000
#define TIMEBASE_HZ (PLATFORM_HZ / 16)

/* Loads the machine's tree, and edits it as U-Boot's bootm does. */
void *t1040rdb_load_tree(MachineState *machine, unsigned controller,
                         Range64 initrd);

/* The nth reserved region of a kind, of size 0 if the tree has none. */
Range64 t1040rdb_find_region(void *tree, const char *compatible, int nth);

/* The linker puts ours in place of QEMU's own. */
void __real_helper_rfmci(CPUArchState *env);
void __wrap_helper_rfmci(CPUArchState *env);

/* Makes a load that gets no data a machine check, which QEMU's core lacks. */
void t1040rdb_report_load_errors(ArchCPU *cpu);

#endif
