/* A bitonic sort of each 256 shorts, in local memory. */
PEERLANE_LAUNCH(.input_bytes_per_item = 4, .least_input_bytes = 512);

kernel __attribute__((reqd_work_group_size(128, 1, 1))) void sort(global const short *in, global short *out, global const void *parameters,
        global void *state, global const peerlane_frame *frame)
{
    local short keys[256];
    uint i = get_local_id(0), first = 256 * get_group_id(0);

    keys[i] = in[first + i];
    keys[i + 128] = in[first + i + 128];
    for (uint size = 2; size <= 256; size *= 2)
        for (uint stride = size / 2; stride; stride /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            uint low = 2 * i - (i & (stride - 1)), high = low + stride;
            short a = keys[low], b = keys[high];
            if ((a > b) == !(low & size))
                keys[low] = b, keys[high] = a;
        }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[first + i] = keys[i];
    out[first + i + 128] = keys[i + 128];
}
