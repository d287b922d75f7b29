/*
 * Finds the translated block behind a branch sooner than QEMU does, which saves
 * only the host's time. QEMU forgets where they all are at each switch of a
 * process, and each core has to learn them by itself. These entries are checked
 * against the TLB, so they can stay.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "qemu/units.h"
#include "cpu.h"
#include "exec/cpu_ldst.h"
#include "exec/exec-all.h"
#include "exec/translator.h"
#include "accel/tcg/tb-context.h"
#include "accel/tcg/tb-hash.h"

static struct known_block {
    const TranslationBlock *block;
    /* Where the host keeps its first instruction. */
    uintptr_t source;
} known[1 << 16];
static unsigned flushes;

const void *__real_helper_lookup_tb_ptr(CPUArchState *env);
typeof(__real_helper_lookup_tb_ptr) __wrap_helper_lookup_tb_ptr;

const void *__wrap_helper_lookup_tb_ptr(CPUArchState *env)
{
    CPUState *core = env_cpu(env);
    target_ulong pc = env->nip;
    const CPUTLBEntry *page = tlb_entry(env, cpu_mmu_index(env, true), pc);
    struct known_block *it = &known[(pc >> 2 ^ pc >> 18) % ARRAY_SIZE(known)];
    uintptr_t source = pc + page->addend;
    const TranslationBlock *block = it->block;
    const void *code;

    if (unlikely(flushes != tb_ctx.tb_flush_count)) {
        flushes = tb_ctx.tb_flush_count;
        memset(known, 0, sizeof(known));
        return __real_helper_lookup_tb_ptr(env);
    }
    if (page->addr_code != (pc & TARGET_PAGE_MASK)) {
        return __real_helper_lookup_tb_ptr(env);
    }
    /* A block whose instructions have been overwritten has other cflags. */
    if (it->source == source && tb_pc(block) == pc &&
        block->flags == env->hflags && tb_cflags(block) == core->tcg_cflags) {
        return block->tc.ptr;
    }
    code = __real_helper_lookup_tb_ptr(env);
    block = core->tb_jmp_cache->array[tb_jmp_cache_hash_func(pc)].tb;
    if (block && block->tc.ptr == code && tb_page_addr1(block) == -1) {
        *it = (struct known_block) { block, source };
    }
    return code;
}

typeof(translator_use_goto_tb) __real_translator_use_goto_tb,
    __wrap_translator_use_goto_tb;

/* Linux's own code, whose one TLB entry is never replaced. */
static bool is_bolted(target_ulong address)
{
    return address - 0xc000000000000000 < 64 * MiB;
}

/* QEMU joins blocks only within a page, since other mappings may change. */
bool __wrap_translator_use_goto_tb(DisasContextBase *block, target_ulong to)
{
    return __real_translator_use_goto_tb(
        block,
        is_bolted(block->pc_first) && is_bolted(to) ? block->pc_first : to);
}

typeof(tcg_flush_jmp_cache) __wrap_tcg_flush_jmp_cache;

/* QEMU clears it a word at a time, for threads that our cores do not have. */
void __wrap_tcg_flush_jmp_cache(CPUState *core)
{
    if (core->tb_jmp_cache) {
        memset(core->tb_jmp_cache, 0, sizeof(CPUJumpCache));
    }
}
