/*
 * What an e5500 does when a PCIe read fails: a precise machine check, whose
 * syndrome names a guarded load and no address.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "cpu.h"
#include "exec/exec-all.h"
#include "hw/core/tcg-cpu-ops.h"
#include "tcg/tcg-op.h"
#include "t1040rdb.h"

#define MCSR_GUARDED_LOAD 0xa000

static void access_failed(CPUState *cpu, hwaddr physical, vaddr address,
                          unsigned size, MMUAccessType type, int mmu_index,
                          MemTxAttrs attrs, MemTxResult result, uintptr_t from)
{
    CPUPPCState *env = cpu->env_ptr;

    if (type == MMU_DATA_LOAD && result == MEMTX_ERROR) {
        env->spr[SPR_BOOKE_MCSR] = MCSR_GUARDED_LOAD;
        raise_exception_ra(env, POWERPC_EXCP_MCHECK, from);
    }
}

/* Its bits are cleared by writing ones, and Linux writes all that it read. */
static void clear_syndrome(struct DisasContext *context, int spr, int gpr)
{
    tcg_gen_st_tl(tcg_constant_tl(0), cpu_env, offsetof(CPUPPCState, spr[spr]));
}

void t1040rdb_report_load_errors(ArchCPU *cpu)
{
    static struct TCGCPUOps ops;
    CPUClass *class = CPU_GET_CLASS(cpu);

    ops = *class->tcg_ops;
    ops.do_transaction_failed = access_failed;
    class->tcg_ops = &ops;
    cpu->env.spr_cb[SPR_BOOKE_MCSR].hea_write = clear_syndrome;
}

/*
 * The return from a machine check may unmask an interrupt. While it counts
 * instructions, QEMU aborts at that unless it is told, as it is for rfi.
 */
void __wrap_helper_rfmci(CPUPPCState *env)
{
    env_cpu(env)->can_do_io = 1;
    __real_helper_rfmci(env);
}
