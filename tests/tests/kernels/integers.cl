/* Loops whose length differs between lanes, and division of every width. */
PEERLANE_LAUNCH(.input_bytes_per_item = 16, .output_bytes_per_item = 64);

kernel void integers(global const ulong *in, global ulong *out, global const void *parameters,
        global void *state, global const peerlane_frame *frame)
{
    size_t i = get_global_id(0);
    if (i >= frame->input_bytes / 16)
        return;
    ulong a = in[2 * i], b = in[2 * i + 1] >> (a & 63) | 2;
    uint x = a, y = (uint)b >> (a >> 8 & 31) | 2;
    out += 8 * i;

    uint steps = 0;
    for (ulong n = (a & 0xfff) + 1; n != 1; steps++)
        n = n & 1 ? 3 * n + 1 : n / 2;
    uint p = x, q = y;
    while (q) {
        uint rest = p % q;
        p = q, q = rest;
    }
    out[0] = (ulong)steps << 32 | p;
    out[1] = a / b;
    out[2] = b == -1ul ? 0 : (long)a % (long)b;
    out[3] = a * b + frame->sequence;
    out[4] = (ulong)(x / y) << 32 | (y == -1u ? 0 : (uint)((int)x / (int)y));
    out[5] = ((long)a >> (b & 63)) ^ a << (x & 63) ^ a / 1000003;
    out[6] = (ulong)((ushort)x / (ushort)y) << 32 | (uint)((char)x % (char)y);
    out[7] = min(a, b) + max((long)a, (long)b) + (frame->sequence % 7 == 3 ? get_num_groups(0) : get_global_size(0));
}
