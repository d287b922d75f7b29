/* The square root. */
PEERLANE_LAUNCH(.input_bytes_per_item = 8);

kernel void roots(global const double *in, global double *out, global const void *parameters,
        global void *state, global const peerlane_frame *frame)
{
    size_t i = get_global_id(0);
    if (i < frame->input_bytes / 8)
        out[i] = sqrt(in[i]);
}
