/* Each floating-point operation, in both precisions, on three numbers. */
#define RESULTS 16
PEERLANE_LAUNCH(.input_bytes_per_item = 36, .output_bytes_per_item = RESULTS * 12);

/* OpenCL leaves the bits of a NaN open, and which zero is the lesser. */
#define EVERYTHING(T, OTHER, in, out) { \
    T a = (in)[0], b = (in)[1], c = (in)[2]; \
    T results[RESULTS] = { \
        a + b, a - b, a * b + c, fma(a, -b, fabs(c)), a / b, 1 / c, sqrt(a), \
        isnan(a) || isnan(b) || isnan(c) ? 0 : clamp(a, fmin(b, c), fmax(b, c)) + (T)0, \
        floor(a) - ceil(b), round(a), rint(b) + trunc(c), copysign(a, b), (OTHER)a, \
        (T)convert_int_sat(a) + convert_uint_sat(b), fabs(c) < 0x1p62f ? (T)((long)c | 1) : 0, \
        (a < b) + 2 * (a >= c) + 4 * (b != c) + 8 * isinf(a) + 16 * isfinite(b), \
    }; \
    _Pragma("unroll") for (int n = 0; n < RESULTS; n++) \
        (out)[n] = isnan(results[n]) ? (T)NAN : results[n]; \
}

/* A frame holds all the doubles and then all the floats, and so does the output. */
kernel void floats(global const double *in, global double *out, global const void *parameters,
        global void *state, global const peerlane_frame *frame)
{
    size_t i = get_global_id(0), count = frame->input_bytes / 36;
    if (i >= count)
        return;
    EVERYTHING(double, float, in + 3 * i, out + RESULTS * i)
    EVERYTHING(float, double, (global const float *)(in + 3 * count) + 3 * i, (global float *)(out + RESULTS * count) + RESULTS * i)
}
