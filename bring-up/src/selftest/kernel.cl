/* The self-test's kernel. kernel.rs has the other side of its parameters and codes.
 * After a change, run scripts/upkeep/build-shaders.
 */

enum { COPY, CHECK, STRAY };
enum { LAST_FRAME = 1, WRONG_INPUT = 2 };

typedef struct {
    /* CHECK takes word n of the input, counted across all frames, to be n times `factor`. */
    uint task, factor;
    /* After how many frames an output comes back; where CHECK ends the run, or STRAY strays. */
    ulong lag, last;
} selftest_parameters;

PEERLANE_LAUNCH(.input_bytes_per_item = 4);
PEERLANE_PARAMETERS(selftest_parameters, COPY);

kernel __attribute__((reqd_work_group_size(64, 1, 1)))
void selftest(global const uint *in, global uint *out, global const selftest_parameters *parameters,
              global void *state, global const peerlane_frame *frame)
{
    uint at = get_global_id(0), words = frame->input_bytes / 4, number = frame->sequence * words + at;
    bool is_last = frame->sequence == parameters->last;

    if (parameters->task != CHECK) {
        bool strays = parameters->task == STRAY && is_last;
        out[at + ((ulong)strays << 32)] = in[at];
        return;
    }
    out[at] = (number + (uint)parameters->lag * words) * parameters->factor;
    if (is_last)
        peerlane_fault(frame, LAST_FRAME);
    else if (frame->sequence >= parameters->lag && in[at] != number * parameters->factor)
        peerlane_fault(frame, WRONG_INPUT);
}
