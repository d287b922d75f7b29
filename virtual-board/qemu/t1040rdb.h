/*
 * The virtual T1040RDB.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#ifndef T1040RDB_H
#define T1040RDB_H

#include "hw/boards.h"

#define CCSR_BASE 0xffe000000ULL
#define CORE_HZ 1000000000
#define PLATFORM_HZ 600000000
#define TIMEBASE_HZ (PLATFORM_HZ / 16)

typedef struct Range64 {
    uint64_t start;
    uint64_t size;
} Range64;

/* Loads the machine's tree, and edits it as U-Boot's bootm does. */
void *t1040rdb_load_tree(MachineState *machine, unsigned controller,
                         Range64 initrd);

/* The region reserved for frames, of size 0 if the tree has none. */
Range64 t1040rdb_find_pool(void *tree);

#endif
