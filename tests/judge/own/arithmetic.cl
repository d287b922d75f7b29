/* What piglit leaves out: correct rounding, and half precision. There must be no difference. */

#define ROUNDED(T) \
    kernel void rounded_##T(global const T *in, global T *out) \
    { \
        size_t i = get_global_id(0); \
        out[2 * i] = in[i] / in[i + 1]; \
        out[2 * i + 1] = sqrt(fabs(in[i])); \
    }
ROUNDED(float) ROUNDED(double)

/* PoCL has no arithmetic in half precision. A float that is rounded to it gives the same. */
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef half number;
#define LOAD(at) in[at]
#define STORE(it) *out++ = it
#else
typedef float number;
#define LOAD(at) vload_half(at, in)
#define STORE(it) vstore_half_rte(it, 0, out++)
#endif

kernel void halves(global const half *in, global half *out)
{
    size_t i = get_global_id(0);
    number a = LOAD(i), b = LOAD(i + 1);
    out += 8 * i;
    STORE(a + b);
    STORE(a - (number)2);
    STORE(-a * fabs(b));
    STORE(a / b);
    STORE(floor(a));
    STORE(rint(a));
    STORE(a < b ? a : b);
    STORE(isfinite(a) ? (number)(short)(i * 77) : (number)0.5f);
}

kernel void roundings_to_half(global const float *floats, global half *out)
{
    size_t i = get_global_id(0);
    float it = ldexp(floats[i] - 0.5f, (int)(i % 48) - 28);
    vstore_half_rte(it, 4 * i, out);
    vstore_half_rtz(it, 4 * i + 1, out);
    vstore_half_rtp(it, 4 * i + 2, out);
    vstore_half_rtn(it, 4 * i + 3, out);
}
