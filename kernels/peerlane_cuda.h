/* Maps the OpenCL C of peerlane_kernel.h to NVRTC's C++20. It comes before that file, and both
 * stand in a namespace with the kernel, so that our built-ins hide CUDA's. See docs/cuda.md.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */

/* CUDA's own macro spells the word `global`, which is about to mean nothing. */
#undef __global__
#define PL_ENTRY extern "C" __attribute__((__global__))
#define PL_INLINE static __forceinline__

/* A kernel is built twice: alone, to learn its name and its sizes, and then into its callers. */
#ifdef PL_KERNEL
#define kernel PL_INLINE
#define reqd_work_group_size(x, y, z) unused
/* A resident block takes one work-group after another. */
__shared__ unsigned pl_group;
#else
#define kernel PL_ENTRY
#define reqd_work_group_size(x, y, z) launch_bounds((x) * (y) * (z))
/* No constants, or the compiler could drop code that has the mark below. */
#define PL_GROUPS gridDim.x
#define PL_ITEMS gridDim.y
#define pl_group blockIdx.x
#endif

#define global
#define local __shared__
#define constant const
#define private
#define convergent
#define restrict
#define __kernel kernel
#define __global global
#define __local local
#define __constant constant
#define __private private

#define PL_EXPORT extern "C" __device__ const
/* As assignments, since C++ takes designators only in the order of the fields. */
#define PL_ASSIGN(a, b, c, d, e, ...) (void)(it a), (void)(it b), (void)(it c), (void)(it d), (void)(it e);
#define PEERLANE_LAUNCH(...) \
    PL_EXPORT peerlane_launch_settings peerlane_launch = [] { \
        peerlane_launch_settings it = { 2 }; \
        PL_ASSIGN(__VA_ARGS__, , , , , ) \
        return it; \
    }()

#define PL_NEEDS_WHOLE_GROUPS asm volatile("// peerlane_needs_whole_groups")

PL_INLINE unsigned pl_local_id() { return threadIdx.x; }
PL_INLINE unsigned pl_group_id() { return PL_GROUPS == 1 ? 0 : pl_group; }
PL_INLINE unsigned pl_local_size() { return blockDim.x; }
PL_INLINE unsigned pl_global_size() { return PL_ITEMS; }
PL_INLINE void pl_barrier() { __syncthreads(); }
PL_INLINE double pl_sqrt(double x) { return __dsqrt_rn(x); }

/* What the header takes from clang. */

#define __INT_MAX__ 0x7fffffff
#define __FLT_MAX__ 0x1.fffffep+127f
#define __FLT_EPSILON__ 0x1p-23f
#define __DBL_MAX__ 0x1.fffffffffffffp+1023
#define __DBL_EPSILON__ 0x1p-52
#define __typeof__(x) decltype(pl_value(x))
template <class T> T pl_value(T);
#define __builtin_inff() __builtin_bit_cast(float, 0x7f800000)
#define __builtin_nanf(payload) __builtin_bit_cast(float, 0x7fc00000)
#define __builtin_astype(x, T) __builtin_bit_cast(T, x)
#define __builtin_popcount __popc
#define __builtin_clz __clz
#define __builtin_rotateleft32(x, count) __funnelshift_l(x, x, count)
#define __builtin_isnan ::isnan
#define __builtin_isinf ::isinf
#define __builtin_isfinite ::isfinite

#define PL_MATH(name) \
    template <class... T> PL_INLINE double __builtin_##name(T... x) { return ::name(x...); } \
    template <class... T> PL_INLINE float __builtin_##name##f(T... x) { return ::name##f(x...); }
PL_MATH(fma) PL_MATH(fabs) PL_MATH(copysign) PL_MATH(fmin) PL_MATH(fmax)
PL_MATH(floor) PL_MATH(ceil) PL_MATH(trunc) PL_MATH(rint) PL_MATH(round)

#define __ATOMIC_RELAXED 0
#define PL_FETCH(name, function) \
    template <class T> PL_INLINE T __atomic_##name(volatile T *at, T x, int) { return function((T *)at, x); }
PL_FETCH(fetch_add, atomicAdd) PL_FETCH(fetch_sub, atomicSub) PL_FETCH(fetch_min, atomicMin)
PL_FETCH(fetch_max, atomicMax) PL_FETCH(fetch_and, atomicAnd) PL_FETCH(fetch_or, atomicOr)
PL_FETCH(fetch_xor, atomicXor) PL_FETCH(exchange_n, atomicExch)

template <class T> PL_INLINE void __atomic_compare_exchange_n(volatile T *at, T *expected, T x, bool, int, int)
{
    *expected = atomicCAS((T *)at, *expected, x);
}
