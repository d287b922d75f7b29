/*
 * How a core enters Linux, by ePAPR: the first at once, and the others when
 * Linux writes an address into their entry of the spin table. They sleep until
 * then, so the table is a device where U-Boot's is a page of DDR.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "cpu.h"
#include "exec/address-spaces.h"
#include "t1040rdb.h"

/* An entry starts with a 64-bit address, which is odd while the core waits. */
#define ADDRESS_LOW 4

void t1040rdb_start_core(CPUState *core, uint64_t entry, uint64_t argument)
{
    CPUPPCState *env = core->env_ptr;
    ppcmas_tlb_t *tlb = booke206_get_tlbm(env, 1, 0, 0);

    env->nip = entry;
    env->gpr[3] = argument;
    env->gpr[7] = BOOT_MAP;
    tlb->mas1 = MAS1_VALID | ctz64(BOOT_MAP / KiB) << MAS1_TSIZE_SHIFT;
    tlb->mas2 = MAS2_M;
    tlb->mas7_3 = MAS3_SR | MAS3_SW | MAS3_SX;
    env->tlb_dirty = true;
    core->halted = false;
}

static uint64_t read_entry(void *unused, hwaddr offset, unsigned size)
{
    return offset % SPIN_ENTRY_SIZE == ADDRESS_LOW;
}

static void write_entry(void *unused, hwaddr offset, uint64_t value,
                        unsigned size)
{
    CPUState *core = qemu_get_cpu(offset / SPIN_ENTRY_SIZE);

    if (offset % SPIN_ENTRY_SIZE == 0 && size == 8 && !(value & 1)) {
        t1040rdb_start_core(core, value, core->cpu_index);
        cpu_exit(current_cpu);
    }
}

static const MemoryRegionOps ops = {
    .read = read_entry,
    .write = write_entry,
    .endianness = DEVICE_BIG_ENDIAN,
    .valid = { .min_access_size = 1, .max_access_size = 8 },
    .impl = { .min_access_size = 1, .max_access_size = 8 },
};

void t1040rdb_create_spin_table(void)
{
    static MemoryRegion table;

    memory_region_init_io(&table, NULL, &ops, NULL, "spin table",
                          CORES * SPIN_ENTRY_SIZE);
    memory_region_add_subregion(get_system_memory(), SPIN_TABLE, &table);
}
