/* A prefix sum in each group of four waves, through local memory. */
PEERLANE_LAUNCH(.input_bytes_per_item = 4, .output_bytes_per_item = 8, .whole_groups = true);

kernel void scan(global const int *in, global long *out, global const void *parameters,
        global void *state, global const peerlane_frame *frame)
{
    local long sums[2][256];
    uint i = get_local_id(0), at = get_global_id(0), count = frame->input_bytes / 4, side = 0;

    sums[0][i] = at < count ? in[at] : 0;
    for (uint distance = 1; distance < get_local_size(0); distance *= 2, side ^= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[side ^ 1][i] = sums[side][i] + (i >= distance ? sums[side][i - distance] : 0);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (at < count)
        out[at] = sums[side][i] - sums[side][255 - i] / 2 + get_group_id(0);
}
