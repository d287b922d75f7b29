/* Makes PoCL's built-ins err by as much as section 7.4 of OpenCL 1.2 allows, up or down as the word
 * at SEED decides. How far a kernel's results then move is their tolerance.
 */

#define ERRING(T, BITS, EXPONENT, EPSILON) \
    static T __attribute__((overloadable)) erring(T exact, T size, int ulps) \
    { \
        uint seed = *(volatile global uint *)SEED; \
        BITS mixed = (as_##BITS(exact) ^ seed * 0x9e3779b9u) * 0x85ebca6bu; \
        mixed = (mixed ^ mixed >> 15) * 0xc2b2ae35u; \
        T error = as_##T(as_##BITS(size) & EXPONENT) * EPSILON * ulps; \
        /* PoCL may be as far off as we are, on the other side. */ \
        return isfinite(exact) ? exact + (T)2 * ((mixed >> 31 & 1) == 0 ? error : -error) : exact; \
    } \
    static T __attribute__((overloadable)) within(int ulps, T exact) { return erring(exact, exact, ulps); }
ERRING(float, uint, 0x7f800000u, FLT_EPSILON)
ERRING(float2, uint2, 0x7f800000u, FLT_EPSILON)
ERRING(float4, uint4, 0x7f800000u, FLT_EPSILON)
ERRING(double, ulong, 0x7ff0000000000000ul, DBL_EPSILON)

/* It may be fused or not. */
#undef mad
#define mad(a, b, c) within(1, erring((a) * (b), (a) * (b), 1) + (c))
#undef sincos
#define sincos(x, cosine) (*(cosine) = cos(x), sin(x))

/* 1.5 ulps for a conversion, and the filter's roundings. No pixel of a case is larger than 1. */
#if !READS_EXACTLY
#undef read_imagef
#define read_imagef(...) erring(_cl_read_imagef(__VA_ARGS__), (float4)0.5f, 3)
#endif

/* OpenCL 1.2 has no bound for `normalize` and the native functions. These are those of 2.0, of `/`
 * and of the half_ functions. */
#undef cbrt
#define cbrt(...) within(2, _cl_cbrt(__VA_ARGS__))
#undef log1p
#define log1p(...) within(2, _cl_log1p(__VA_ARGS__))
#undef rsqrt
#define rsqrt(...) within(2, _cl_rsqrt(__VA_ARGS__))
#undef exp
#define exp(...) within(3, _cl_exp(__VA_ARGS__))
#undef exp2
#define exp2(...) within(3, _cl_exp2(__VA_ARGS__))
#undef exp10
#define exp10(...) within(3, _cl_exp10(__VA_ARGS__))
#undef expm1
#define expm1(...) within(3, _cl_expm1(__VA_ARGS__))
#undef log
#define log(...) within(3, _cl_log(__VA_ARGS__))
#undef log2
#define log2(...) within(3, _cl_log2(__VA_ARGS__))
#undef log10
#define log10(...) within(3, _cl_log10(__VA_ARGS__))
#undef native_divide
#define native_divide(...) within(3, _cl_native_divide(__VA_ARGS__))
#undef acos
#define acos(...) within(4, _cl_acos(__VA_ARGS__))
#undef acosh
#define acosh(...) within(4, _cl_acosh(__VA_ARGS__))
#undef asin
#define asin(...) within(4, _cl_asin(__VA_ARGS__))
#undef asinh
#define asinh(...) within(4, _cl_asinh(__VA_ARGS__))
#undef cos
#define cos(...) within(4, _cl_cos(__VA_ARGS__))
#undef cosh
#define cosh(...) within(4, _cl_cosh(__VA_ARGS__))
#undef cospi
#define cospi(...) within(4, _cl_cospi(__VA_ARGS__))
#undef hypot
#define hypot(...) within(4, _cl_hypot(__VA_ARGS__))
#undef sin
#define sin(...) within(4, _cl_sin(__VA_ARGS__))
#undef sinh
#define sinh(...) within(4, _cl_sinh(__VA_ARGS__))
#undef sinpi
#define sinpi(...) within(4, _cl_sinpi(__VA_ARGS__))
#undef normalize
#define normalize(...) within(4, _cl_normalize(__VA_ARGS__))
#undef acospi
#define acospi(...) within(5, _cl_acospi(__VA_ARGS__))
#undef asinpi
#define asinpi(...) within(5, _cl_asinpi(__VA_ARGS__))
#undef atan
#define atan(...) within(5, _cl_atan(__VA_ARGS__))
#undef atanh
#define atanh(...) within(5, _cl_atanh(__VA_ARGS__))
#undef atanpi
#define atanpi(...) within(5, _cl_atanpi(__VA_ARGS__))
#undef tan
#define tan(...) within(5, _cl_tan(__VA_ARGS__))
#undef tanh
#define tanh(...) within(5, _cl_tanh(__VA_ARGS__))
#undef atan2
#define atan2(...) within(6, _cl_atan2(__VA_ARGS__))
#undef atan2pi
#define atan2pi(...) within(6, _cl_atan2pi(__VA_ARGS__))
#undef tanpi
#define tanpi(...) within(6, _cl_tanpi(__VA_ARGS__))
#undef erf
#define erf(...) within(16, _cl_erf(__VA_ARGS__))
#undef erfc
#define erfc(...) within(16, _cl_erfc(__VA_ARGS__))
#undef pow
#define pow(...) within(16, _cl_pow(__VA_ARGS__))
#undef powr
#define powr(...) within(16, _cl_powr(__VA_ARGS__))
#undef tgamma
#define tgamma(...) within(16, _cl_tgamma(__VA_ARGS__))
#undef native_sin
#define native_sin(...) within(8192, _cl_native_sin(__VA_ARGS__))
#undef native_cos
#define native_cos(...) within(8192, _cl_native_cos(__VA_ARGS__))
