/* Local and global atomics, and state that grows from frame to frame. */
#define BINS 64
typedef struct {
    uint bins[BINS];
    int least, most;
    uint mixed, flags, down;
} totals;

PEERLANE_LAUNCH(.items = 192, .output_bytes = sizeof(totals) + 12);
PEERLANE_STATE(totals);

kernel __attribute__((reqd_work_group_size(192, 1, 1))) void histogram(global const uchar *in, global uint *out, global const void *parameters,
        global totals *state, global const peerlane_frame *frame)
{
    local uint bins[BINS], sum, swapped;
    local int most;
    uint i = get_local_id(0);

    if (i < BINS)
        bins[i] = 0;
    if (i == 191)
        sum = 0, most = INT_MIN, swapped = 5;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint at = i; at < frame->input_bytes; at += get_local_size(0))
        atomic_inc(&bins[in[at] / 4]);
    int word = ((global const int *)in)[i];
    for (uint seen = 0, old; (old = atomic_cmpxchg(&sum, seen, seen + in[i])) != seen;)
        seen = old;
    for (uint seen = 0, old; (old = atomic_cmpxchg(&state->down, seen, seen - i)) != seen;)
        seen = old;
    atomic_max(&most, word);
    atomic_min(&state->least, word);
    atomic_max(&state->most, word);
    atomic_xor(&state->mixed, (uint)word);
    atomic_or(&state->flags, in[i] == 7 ? 1u << (i & 31) : 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < BINS)
        atomic_add(&state->bins[i], bins[i]);
    barrier(CLK_GLOBAL_MEM_FENCE);

    uint words = sizeof(totals) / 4;
    if (i < words)
        out[i] = ((global uint *)state)[words - 1 - i];
    if (i == 100)
        out[words] = sum, out[words + 1] = most, out[words + 2] = atomic_xchg(&swapped, 9u), out[words + 2] += 16 * swapped;
}
