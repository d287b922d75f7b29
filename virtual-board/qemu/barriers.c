/*
 * Each core's barriers are counted, and take time.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "cpu.h"
#include "exec/translator.h"
#include "tcg/tcg-op.h"
#include "t1040rdb.h"

/* Assumptions, in ns beyond the instruction's own: see virtual-board.md. */
#define FULL_NS 49
#define LIGHT_NS 4
#define ISYNC_NS 9

#define SYNC 0x7c0004ac
#define LWSYNC 0x7c2004ac
#define MBAR_0 0x7c0006ac
#define MBAR_1 0x7c2006ac
#define ISYNC 0x4c00012c

#define IN_CPU(field) \
    (offsetof(ArchCPU, parent_obj.field) - offsetof(ArchCPU, env))
#define BUDGET \
    (offsetof(ArchCPU, neg.icount_decr.u16.low) - offsetof(ArchCPU, env))

static ModelsBarriers counts[CORES];
static const TranslatorOps *qemus_ops;

const ModelsBarriers *t1040rdb_barriers(CPUState *cpu)
{
    return &counts[cpu->cpu_index];
}

/* The cores share translated code, so it finds the running one's counts. */
static void emit_count(size_t offset)
{
    TCGv_i64 value = tcg_temp_new_i64();
    TCGv_ptr own = tcg_temp_new_ptr();

    tcg_gen_ld32u_i64(value, cpu_env, IN_CPU(cpu_index));
    tcg_gen_muli_i64(value, value, sizeof(counts[0]));
    tcg_gen_addi_i64(value, value, (uintptr_t)counts);
    tcg_gen_trunc_i64_ptr(own, value);
    tcg_gen_ld_i64(value, own, offset);
    tcg_gen_addi_i64(value, value, 1);
    tcg_gen_st_i64(value, own, offset);
    tcg_temp_free_ptr(own);
    tcg_temp_free_i64(value);
}

/*
 * Spends instructions that the core may run before the next timer. QEMU splits
 * those in two at a point that depends on the host, so both parts must pay.
 */
static void emit_delay(int nanoseconds)
{
    TCGv_i64 owed = tcg_const_i64(nanoseconds);
    TCGv_i64 left = tcg_temp_new_i64();
    TCGv_i64 paid = tcg_temp_new_i64();

    tcg_gen_ld_i64(left, cpu_env, IN_CPU(icount_extra));
    tcg_gen_umin_i64(paid, owed, left);
    tcg_gen_sub_i64(left, left, paid);
    tcg_gen_st_i64(left, cpu_env, IN_CPU(icount_extra));
    tcg_gen_sub_i64(owed, owed, paid);

    tcg_gen_ld16u_i64(left, cpu_env, BUDGET);
    tcg_gen_umin_i64(paid, owed, left);
    tcg_gen_sub_i64(left, left, paid);
    tcg_gen_st16_i64(left, cpu_env, BUDGET);
    tcg_temp_free_i64(paid);
    tcg_temp_free_i64(left);
    tcg_temp_free_i64(owed);
}

static void translate(DisasContextBase *block, CPUState *cpu)
{
    switch (translator_ldl(cpu->env_ptr, block, block->pc_next)) {
    case SYNC:
    case MBAR_0:
        if (block->tb->flags & BIT(HFLAGS_PR)) {
            emit_count(offsetof(ModelsBarriers, full_in_user_space));
        }
        emit_count(offsetof(ModelsBarriers, full));
        emit_delay(FULL_NS);
        break;
    case LWSYNC:
        emit_count(offsetof(ModelsBarriers, light));
        emit_delay(LIGHT_NS);
        break;
    case MBAR_1:
        emit_count(offsetof(ModelsBarriers, between_stores));
        emit_delay(LIGHT_NS);
        break;
    case ISYNC:
        emit_count(offsetof(ModelsBarriers, instruction));
        emit_delay(ISYNC_NS);
        break;
    }
    qemus_ops->translate_insn(block, cpu);
}

typeof(translator_loop) __real_translator_loop, __wrap_translator_loop;

void __wrap_translator_loop(CPUState *cpu, TranslationBlock *tb, int max_insns,
                            target_ulong pc, void *host_pc,
                            const TranslatorOps *ops, DisasContextBase *block)
{
    TranslatorOps ours = *ops;

    assert(cpu->cpu_index < CORES);
    qemus_ops = ops;
    ours.translate_insn = translate;
    __real_translator_loop(cpu, tb, max_insns, pc, host_pc, &ours, block);
}
