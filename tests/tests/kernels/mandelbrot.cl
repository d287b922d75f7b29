/* An iteration that magnifies any difference in rounding, in both precisions. */
PEERLANE_LAUNCH(.input_bytes_per_item = 4, .output_bytes_per_item = 16);

#define ESCAPE(T, x, y, steps) \
    T x = 0, y = 0; \
    for (T next; steps < 60 && x * x + y * y <= 4; steps++, x = next) { \
        next = x * x - y * y + point.s0 / (T)16384; \
        y = fma(2 * x, y, point.s1 / (T)32768); \
    }

kernel void mandelbrot(global const short2 *in, global uint4 *out, global const void *parameters,
        global void *state, global const peerlane_frame *frame)
{
    size_t i = get_global_id(0);
    if (i >= frame->input_bytes / 4)
        return;
    short2 point = in[i];
    uint single_steps = 0, double_steps = 0;
    ESCAPE(float, a, b, single_steps)
    ESCAPE(double, c, d, double_steps)
    out[i] = (uint4)(single_steps << 16 | double_steps, as_uint(a - b), as_ulong(c - d), as_ulong(c - d) >> 32);
}
