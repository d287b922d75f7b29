/* A double's square root, correctly rounded. LLVM's for the E9171 can be 1 ulp off. */
#ifdef __AMDGCN__

PL_INLINE double pl_sqrt(double x)
{
    /* Keeps the residuals below from underflowing. */
    bool is_tiny = x < 0x1p-767;
    double a = is_tiny ? x * 0x1p+256 : x, root = __builtin_sqrt(a);

    /* Tuckerman's test: the root is right exactly if root * below < a <= root * above. */
    double above = as_double(as_ulong(root) + 1), below = as_double(as_ulong(root) - 1);
    root = __builtin_fma(-root, above, a) > 0 ? above : __builtin_fma(-root, below, a) <= 0 ? below : root;
    return x == 0 || x == INFINITY ? x : is_tiny ? root * 0x1p-128 : root;
}

#define PL_NARROW_ROOTS(N) \
    PL_INLINE half##N pl_sqrt(half##N x) { return sqrt(x); } \
    PL_INLINE float##N pl_sqrt(float##N x) { return sqrt(x); }
#define PL_ROOTS(N) \
    PL_NARROW_ROOTS(N) \
    PL_INLINE double##N pl_sqrt(double##N x) \
    { \
        _Pragma("unroll") for (int at = 0; at < N; at++) \
            x[at] = pl_sqrt(x[at]); \
        return x; \
    }
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
PL_NARROW_ROOTS() PL_ROOTS(2) PL_ROOTS(3) PL_ROOTS(4) PL_ROOTS(8) PL_ROOTS(16)
#pragma OPENCL EXTENSION cl_khr_fp16 : disable

/* LLVM would put its own in place of any function of that name. */
#define sqrt(...) pl_sqrt(__VA_ARGS__)

#endif
