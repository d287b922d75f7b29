/* Functions of doubles, which piglit does not test, and the GPU's own sine and cosine. */

/* Of x from 0.05 to 0.95, and of y from 1 to 10^12. Each function's results are one row of the output. */
#define FUNCTIONS(name, T, ...) \
    kernel void name(global const T *in, global T *out) \
    { \
        size_t i = get_global_id(0); \
        T x = in[i], y = ldexp(1 + in[i + 1], (int)i % 40), other, results[] = { __VA_ARGS__ }; \
        for (int row = 0; row < sizeof(results) / sizeof(T); row++) \
            out[row * get_global_size(0) + i] = results[row]; \
    }

FUNCTIONS(trigonometric, double, sin(y), cos(y), tan(y), sincos(7 * x, &other), other, sinpi(9 * x), cospi(9 * x), tanpi(x))
FUNCTIONS(inverse, double, asin(x), acos(x), atan(y), atan2(x, -y), asinpi(x), acospi(x), atanpi(x), atan2pi(-x, y))
FUNCTIONS(hyperbolic, double, sinh(9 * x), cosh(9 * x), tanh(x), asinh(y), acosh(y), atanh(x))
FUNCTIONS(exponential, double, exp(-99 * x), exp2(99 * x), exp10(x), expm1(x), log(y), log2(y), log10(y), log1p(x))
FUNCTIONS(powers, double, pow(y, x), powr(x, 9 * x), cbrt(y), rsqrt(y), hypot(x, y), fmod(y, x), remainder(y, x))
FUNCTIONS(special, double, erf(3 * x), erfc(3 * x), tgamma(9 * x))
FUNCTIONS(native, float, native_sin(x), native_cos(x))
