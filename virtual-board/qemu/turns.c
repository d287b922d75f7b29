/*
 * The cores take turns on one host thread, in place of QEMU's round robin.
 * There every instruction moves the one clock, so that busy cores slow each
 * other down, and the host decides when a turn ends. Here a seed does, and
 * while n cores are awake an instruction moves the clock by 1/n ns.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "qemu/main-loop.h"
#include "qemu/rcu.h"
#include "cpu.h"
#include "exec/exec-all.h"
#include "sysemu/cpu-timers.h"
#include "sysemu/runstate.h"
#include "tcg/tcg.h"
#include "accel/tcg/tcg-accel-ops.h"
#include "accel/tcg/tcg-accel-ops-icount.h"
#include "t1040rdb.h"

/* A turn has up to 2^n instructions, where each such n is as likely. */
#define SHORTEST_BITS 4
#define LONGEST_BITS 14
/*
 * One turn in so many ends at its very instruction, and the rest at the branch
 * before it. QEMU has to translate a block anew for each place that it is cut.
 */
#define EXACT_ONE_IN 16
/* So many priority hints, each so soon after the last, are a spin loop. */
#define SPIN_HINTS 6
#define SPIN_INSTRUCTIONS 32

/*
 * Under the big lock. The host may stop a core at any moment, so nothing here
 * may depend on how often that happens.
 */
static struct {
    CPUState *core;
    /* How many cores share the clock, at least 1. */
    int awake;
    /* QEMU's count of instructions and idle ns, at its start and its end. */
    int64_t first, last;
    int64_t start_ns;
    bool is_exact;
    /* The core's budget reaches to the end of a turn that is not exact. */
    bool may_end_early;
    int hints;
    int64_t last_hint;
} turn = { .awake = 1 };

static GRand *dice;
static QemuThread thread;
static QemuCond work_arrived;

static int64_t now_ns(void)
{
    return turn.start_ns + (icount_get() - turn.first) / turn.awake;
}

static int64_t next_timer_ns(void)
{
    return qemu_clock_deadline_ns_all(QEMU_CLOCK_VIRTUAL, QEMU_TIMER_ATTR_ALL);
}

static int wake_cores(void)
{
    CPUState *core;
    int awake = 0;

    CPU_FOREACH(core) {
        if (core->halted && core->interrupt_request && cpu_has_work(core)) {
            core->halted = false;
        }
        awake += !core->halted;
    }
    return awake;
}

static void start_turn(int awake)
{
    turn.start_ns = now_ns();
    turn.first = icount_get();
    turn.last = INT64_MAX;
    turn.awake = awake;
    turn.hints = 0;
    if (awake > 1) {
        int bits = g_rand_int_range(dice, SHORTEST_BITS, LONGEST_BITS + 1);

        turn.last = turn.first + 1 + g_rand_int_range(dice, 0, 1 << bits);
        turn.is_exact = !g_rand_int_range(dice, 0, EXACT_ONE_IN);
    }
    do {
        turn.core = CPU_NEXT(turn.core) ?: first_cpu;
    } while (turn.core->halted);
    current_cpu = turn.core;
}

/*
 * Each hint leaves QEMU's loop, which is slow. Nobody can end the core's wait
 * before its budget does, so that is spent without running it.
 */
static void skip_spinning(CPUState *core)
{
    int64_t count;

    icount_update(core);
    count = icount_get();
    if (count - turn.last_hint > SPIN_INSTRUCTIONS) {
        turn.hints = 0;
    }
    turn.last_hint = count;
    if (++turn.hints >= SPIN_HINTS) {
        cpu_neg(core)->icount_decr.u16.low = 0;
    }
}

/* Runs a core until its turn ends, a timer is due, or something stops it. */
static void run(int64_t timer_ns)
{
    CPUState *core = turn.core;
    int64_t count = icount_get();
    int64_t limit = timer_ns < 0 ? INT32_MAX : MIN(timer_ns, INT32_MAX);
    int reason;

    limit = limit * turn.awake - (count - turn.first) % turn.awake;
    core->icount_budget = MIN(limit, turn.last - count);
    cpu_neg(core)->icount_decr.u16.low = MIN(core->icount_budget, UINT16_MAX);
    core->icount_extra = MAX(core->icount_budget - UINT16_MAX, 0);
    core->exit_request = false;
    turn.may_end_early = !turn.is_exact && turn.last - count < limit;

    qemu_mutex_unlock_iothread();
    reason = tcg_cpus_exec(core);
    if (reason == EXCP_ATOMIC) {
        cpu_exec_step_atomic(core);
    } else if (reason == EXCP_HLT && !core->halted && turn.awake > 1) {
        skip_spinning(core);
    }
    icount_process_data(core);
    if (!turn.last) {
        core->cflags_next_tb = -1;
    }
    qemu_mutex_lock_iothread();
}

/* QEMU calls this when a running core's budget is too small for a block. */
typeof(icount_update) __wrap_icount_update, __real_icount_update;
void __wrap_icount_update(CPUState *core)
{
    __real_icount_update(core);
    if (core->running && turn.may_end_early) {
        turn.last = 0;
        cpu_exit(core);
    }
}

/* False if only QEMU's main thread can make anything happen. */
static bool step(void)
{
    int64_t timer_ns;
    int awake;

    if (!cpu_can_run(first_cpu) || qemu_shutdown_requested_get()) {
        return false;
    }
    icount_account_warp_timer();
    timer_ns = next_timer_ns();
    if (!timer_ns) {
        qemu_clock_run_timers(QEMU_CLOCK_VIRTUAL);
        return true;
    }
    awake = wake_cores();
    if (!awake) {
        icount_start_warp_timer();
        return !next_timer_ns();
    }
    if (awake != turn.awake || turn.core->halted || icount_get() >= turn.last) {
        start_turn(awake);
    }
    run(timer_ns);
    return true;
}

static void *take_turns(void *first)
{
    CPUState *core;

    rcu_register_thread();
    tcg_register_thread();
    qemu_mutex_lock_iothread();
    qemu_thread_get_self(&thread);
    current_cpu = turn.core = first;
    cpu_thread_signal_created(first);
    for (;;) {
        CPU_FOREACH(core) {
            qemu_wait_io_event_common(core);
        }
        if (!step() && cpu_work_list_empty(first)) {
            qemu_cond_wait_iothread(&work_arrived);
        }
    }
    return NULL;
}

static void add_core(CPUState *core)
{
    tcg_cpu_init_cflags(core, false);
    core->thread = &thread;
    core->halt_cond = &work_arrived;
    core->can_do_io = 1;
    core->created = core != first_cpu;
    if (core == first_cpu) {
        qemu_thread_create(&thread, "cores", take_turns, core,
                           QEMU_THREAD_JOINABLE);
    }
}

/* A core that is woken shares the clock from that moment. */
static void interrupt(CPUState *core, int mask)
{
    tcg_handle_interrupt(core, mask);
    if (core->halted && current_cpu) {
        cpu_exit(current_cpu);
    }
}

/* The main thread would skip idle time at moments of the host's choosing. */
static bool may_skip_time(CPUState *core)
{
    return qemu_cpu_is_self(core);
}

void t1040rdb_take_turns(uint32_t seed)
{
    AccelOpsClass *ops =
        ACCEL_OPS_CLASS(object_class_by_name(ACCEL_OPS_NAME("tcg")));

    dice = g_rand_new_with_seed(seed);
    qemu_cond_init(&work_arrived);
    ops->create_vcpu_thread = add_core;
    ops->handle_interrupt = interrupt;
    ops->cpu_thread_is_idle = may_skip_time;
    ops->get_virtual_clock = now_ns;
}
