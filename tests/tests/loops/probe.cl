/* A kernel whose output a test can work out, and which misbehaves on request. */

#define COPIES 1024

typedef struct {
    /* Frames, counted from 1. */
    uint fault_at, hang_at;
    /* All the same, or a change of parameters was seen half done. */
    uint offsets[COPIES];
} probe_parameters;

typedef struct {
    uint frames[64];
} probe_state;

PEERLANE_LAUNCH(.items = 64);
PEERLANE_PARAMETERS(probe_parameters, 0);
PEERLANE_STATE(probe_state);

kernel __attribute__((reqd_work_group_size(64, 1, 1)))
void probe(global const uint *in, global uint *out, global const probe_parameters *parameters,
           global probe_state *state, global const peerlane_frame *frame)
{
    uint item = get_global_id(0), count = ++state->frames[item], offset = parameters->offsets[0];

    if (count == parameters->fault_at)
        peerlane_fault(frame, 0xbad);
    while (count == parameters->hang_at)
        __asm__ volatile("s_nop 0");
    if (parameters->offsets[item * (COPIES / 64) + COPIES / 64 - 1] != offset)
        peerlane_fault(frame, 0x7042);
    for (uint at = item; at < frame->input_bytes / 4; at += 64)
        out[at] = 3 * in[at] + 5 * (uint)frame->sequence + 7 * count + offset;
}
