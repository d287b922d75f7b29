/* Copies its input, except that frame 8 goes to an address that nothing is mapped at. */

typedef struct {
    /* Idle rounds after that. */
    uint linger;
} stray_parameters;

PEERLANE_LAUNCH(.items = 64);
PEERLANE_PARAMETERS(stray_parameters, 0);

kernel __attribute__((reqd_work_group_size(64, 1, 1)))
void stray(global const uint *in, global uint *out, global const stray_parameters *parameters,
           global void *state, global const peerlane_frame *frame)
{
    bool strays = frame->sequence == 8;

    for (uint at = get_global_id(0); at < frame->input_bytes / 4; at += 64)
        out[at + ((ulong)strays << 32)] = in[at];
    for (uint round = 0; strays && round < parameters->linger; round++)
        __asm__ volatile("s_nop 0");
}
