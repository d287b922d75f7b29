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

kernel void vectors_to_half(global const float *floats, global half *out)
{
    size_t i = get_global_id(0);
    float it = ldexp(floats[i] - 0.5f, (int)(i % 48) - 28);
    vstore_half2_rtp((float2){ it, -it }, 4 * i, out);
    vstorea_half2_rtn((float2)(it, -it), 4 * i + 1, out);
    vstorea_half2_rtp((double2)(it, -it), 4 * i + 2, out);
    vstore_half2_rtn((double2)(it, -it), 4 * i + 3, out);
}

/* Every third value is a NaN. */
kernel void not_numbers(global const float *in, global long *out)
{
    size_t i = get_global_id(0);
    float a = i % 3 ? in[i] : as_float(as_uint(in[i]) | 0x7fc00000), b = in[i + 1];
    out += 8 * i;
    out[0] = convert_uchar_sat(a);
    out[1] = convert_short_sat(a);
    out[2] = convert_int_sat(a);
    out[3] = convert_uint_sat((double)a);
    out[4] = convert_int2_sat((float2)(b, a)).y;
    out[5] = isnan(b) ? 0 : as_int(fmin(a, b));
    out[6] = isnan(b) ? 0 : as_int(fmax(b, a));
    out[7] = (a < b) | (a >= b) << 1 | (a != a) << 2 | isunordered(a, b) << 3 | isnan(sqrt(a)) << 4;
}
