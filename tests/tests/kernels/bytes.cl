/* Narrow types, a constant table, a private array with a variable index, and a switch. */
PEERLANE_LAUNCH(.input_bytes_per_item = 8, .output_bytes_per_item = 16);

constant short table[16] = { -300, 7, 0, 255, 256, -1, 32767, -32768, 12, 99, -99, 1000, 5, 4, 3, 2 };

kernel void bytes(global const uchar4 *in, global uint *out, global const void *parameters,
        global void *state, global const peerlane_frame *frame)
{
    size_t i = get_global_id(0);
    if (i >= frame->input_bytes / 8)
        return;
    uchar4 p = in[2 * i], q = in[2 * i + 1];
    char tail = ((global const char *)in)[frame->input_bytes - 1 - i];
    short wide = ((global const short *)in)[i];

    uchar4 mixed = (p >> (uchar)1) + (q & (uchar)0x7f) * p.wzyx;
    uchar4 limited = { convert_uchar_sat(p.x + q.x), p.y > q.y ? p.y - q.y : 0, abs_diff(p.z, q.z), max((char)p.w, tail) };

    uint counts[12] = { 0 };
    for (uint bits = as_uint(p); bits; bits >>= 3)
        counts[(bits + q.x) % 12] += bits & 7;

    short chosen;
    switch (q.y % 5) {
    case 0: chosen = table[p.x & 15]; break;
    case 1: chosen = (short)(wide >> (p.y & 7)) < tail ? wide : tail; break;
    case 2: chosen = convert_short_sat(wide * (char)q.z); break;
    case 3: chosen = (ushort)wide / 10 - table[frame->sequence & 15]; break;
    default: chosen = (short)(0.299f * p.x + 0.587f * p.y + 0.114f * p.z);
    }

    out[4 * i] = as_uint(mixed);
    out[4 * i + 1] = as_uint(limited);
    out[4 * i + 2] = counts[q.w % 12] ^ __builtin_bswap32(as_uint(q));
    ((global short *)out)[8 * i + 6] = chosen;
    ((global char *)out)[16 * i + 15] = tail >> 2;
}
