/* The least that a kernel can do with every word. */
PEERLANE_LAUNCH(.input_bytes_per_item = 4);

kernel void copy(global const uint *in, global uint *out, global const void *parameters, global void *state,
                 global const peerlane_frame *frame)
{
    out[get_global_id(0)] = in[get_global_id(0)];
}
