/* printf leaves its format and arguments in the next slot of a ring in the host's memory, and the
 * host formats them. compute/src/printf.rs has the other side, and the layout.
 */

#define PL_SLOTS 1024
#define PL_SLOT_WORDS 128

typedef struct {
    global ulong *slot;
    uint number, words;
    ulong sum;
} pl_printer;

typedef struct { char nothing; } pl_no_argument;

PL_INLINE pl_printer pl_start_printing(void)
{
#ifdef __NVPTX__
    ulong ring = PL_LONG(printed), count = PL_LONG(print_count);
#else
    constant ulong *packet = (constant ulong *)__builtin_amdgcn_dispatch_ptr();
    ulong ring = packet[11], count = packet[12];
#endif
    if (!ring)
        return (pl_printer){ .words = PL_SLOT_WORDS };
    uint number = atomic_inc((global uint *)count);
    return (pl_printer){ (global ulong *)ring + number % PL_SLOTS * PL_SLOT_WORDS, number + 1, 2 };
}

PL_INLINE void pl_print(pl_printer *to, ulong word)
{
    if (to->words < PL_SLOT_WORDS)
        to->sum += to->slot[to->words++] = word;
}

PL_INLINE void pl_print(pl_printer *to, constant char *text)
{
    for (bool goes_on = true; goes_on;) {
        ulong word = 0;
        for (uint shift = 0; shift < 64 && (goes_on = *text); shift += 8)
            word |= (ulong)(uchar)*text++ << shift;
        pl_print(to, word);
    }
}

PL_INLINE void pl_print(pl_printer *to, pl_no_argument it) {}
PL_INLINE void pl_print(pl_printer *to, double it) { pl_print(to, as_ulong(it)); }
PL_INLINE void pl_print(pl_printer *to, float it) { pl_print(to, (double)it); }

#define PL_PRINT_AS_WORD(T) PL_INLINE void pl_print(pl_printer *to, T it) { pl_print(to, (ulong)it); }
PL_PRINT_AS_WORD(int) PL_PRINT_AS_WORD(uint) PL_PRINT_AS_WORD(long)
PL_PRINT_AS_WORD(global const void *) PL_PRINT_AS_WORD(local const void *) PL_PRINT_AS_WORD(private const void *)

#define PL_PRINT_VECTOR(T, N) \
    PL_INLINE void pl_print(pl_printer *to, T##N it) { for (int at = 0; at < N; at++) pl_print(to, it[at]); }
#define PL_PRINT_VECTORS(T) \
    PL_PRINT_VECTOR(T, 2) PL_PRINT_VECTOR(T, 3) PL_PRINT_VECTOR(T, 4) PL_PRINT_VECTOR(T, 8) PL_PRINT_VECTOR(T, 16)
#define PL_PRINT_INTEGERS(T) PL_PRINT_VECTORS(T) PL_PRINT_VECTORS(u##T)
PL_PRINT_INTEGERS(char) PL_PRINT_INTEGERS(short) PL_PRINT_INTEGERS(int) PL_PRINT_INTEGERS(long)
PL_PRINT_VECTORS(float) PL_PRINT_VECTORS(double)

PL_INLINE int pl_printf_takes_at_most_23_arguments(pl_printer *to, pl_no_argument it)
{
    if (to->slot) {
        to->slot[0] = (ulong)to->words << 32 | to->number;
        to->slot[1] = to->sum + to->number;
    }
    return 0;
}

#define PL_PRINT_4(a, b, c, d) pl_print(&pl_to, a); pl_print(&pl_to, b); pl_print(&pl_to, c); pl_print(&pl_to, d);
#define PL_PRINT_ALL(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, ...) ({ \
    pl_printer pl_to = pl_start_printing(); \
    PL_PRINT_4(a, b, c, d) PL_PRINT_4(e, f, g, h) PL_PRINT_4(i, j, k, l) \
    PL_PRINT_4(m, n, o, p) PL_PRINT_4(q, r, s, t) PL_PRINT_4(u, v, w, x) \
    pl_printf_takes_at_most_23_arguments(&pl_to, y); \
})
#define PL_FIVE(it) it, it, it, it, it
#define PL_PRINT_PADDED(...) PL_PRINT_ALL(__VA_ARGS__)
#define PL_NONE_5 PL_FIVE((pl_no_argument){ 0 })
#define printf(...) PL_PRINT_PADDED(__VA_ARGS__, PL_NONE_5, PL_NONE_5, PL_NONE_5, PL_NONE_5, PL_NONE_5)
