/*
 * Shows the models each access of a core to the pool or to a device, through
 * the slow path that QEMU has for watchpoints.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "cpu.h"
#include "exec/cpu_ldst.h"
#include "exec/exec-all.h"
#include "hw/core/tcg-cpu-ops.h"
#include "t1040rdb.h"

static Range64 pool;

void t1040rdb_watch(Range64 range)
{
    pool = range;
}

typeof(tlb_set_page) __real_tlb_set_page, __wrap_tlb_set_page;
typeof(cpu_check_watchpoint) __wrap_cpu_check_watchpoint;

void __wrap_tlb_set_page(CPUState *cpu, target_ulong address, hwaddr physical,
                         int rights, int mmu_index, target_ulong size)
{
    __real_tlb_set_page(cpu, address, physical, rights, mmu_index, size);
    if (physical - pool.start < pool.size ||
        physical >= current_machine->ram_size) {
        CPUTLBEntry *entry = tlb_entry(cpu->env_ptr, mmu_index, address);

        entry->addr_read |= TLB_WATCHPOINT;
        entry->addr_write |= TLB_WATCHPOINT;
    }
}

static ModelsAccess kind_of(CPUPPCState *env, bool is_store)
{
    if (env->access_type == ACCESS_RES) {
        return is_store ? MODELS_STORE_CONDITIONAL : MODELS_LOAD_AND_RESERVE;
    }
    if (env->access_type == ACCESS_CACHE && is_store) {
        return MODELS_ZERO_BLOCK;
    }
    return is_store ? MODELS_STORE : MODELS_LOAD;
}

/* QEMU's e5500 has no watchpoints of its own, so all are ours. */
void __wrap_cpu_check_watchpoint(CPUState *cpu, vaddr address, vaddr len,
                                 MemTxAttrs attrs, int flags, uintptr_t from)
{
    CPUPPCState *env = cpu->env_ptr;
    int mmu_index = cpu_mmu_index(env, false);
    uintptr_t index = tlb_index(env, mmu_index, address);
    hwaddr page = env_tlb(env)->d[mmu_index].fulltlb[index].phys_addr;
    static bool is_second_half;

    /*
     * A misaligned store within a page is first announced as two halves of no
     * real length, and then byte by byte.
     */
    if (is_second_half || len > TARGET_PAGE_SIZE) {
        is_second_half = !is_second_half;
        return;
    }
    if (!models_watch(models_attached(), cpu->cpu_index, t1040rdb_barriers(cpu),
                      kind_of(env, flags & BP_MEM_WRITE),
                      page | (address & ~TARGET_PAGE_MASK), len)) {
        cpu->cc->tcg_ops->do_unaligned_access(cpu, address, MMU_DATA_STORE,
                                              mmu_index, from);
    }
}
