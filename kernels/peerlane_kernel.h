/* What a Peerlane kernel can use: its interface, and a subset of OpenCL C's built-ins.
 * `peerlane compile` includes it by itself. docs/kernels.md is its manual.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */
#ifndef PEERLANE_KERNEL_H
#define PEERLANE_KERNEL_H

/* peerlane_cuda.h has its own form of each part that CUDA leaves out. */
#ifndef __CUDACC_RTC__
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define PL_INLINE static inline __attribute__((always_inline, overloadable, unused))
#endif

#define PL_INTEGERS(F) F(char) F(uchar) F(short) F(ushort) F(int) F(uint) F(long) F(ulong)
#define PL_SCALARS(F) PL_INTEGERS(F) F(float) F(double)

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef ulong size_t;
#ifndef __CUDACC_RTC__
#define PL_VECTOR(T, N) typedef T T##N __attribute__((ext_vector_type(N)));
#define PL_VECTORS(T) PL_VECTOR(T, 2) PL_VECTOR(T, 4) PL_VECTOR(T, 8) PL_VECTOR(T, 16)
PL_SCALARS(PL_VECTORS)
#endif

#define CLK_LOCAL_MEM_FENCE 1
#define CLK_GLOBAL_MEM_FENCE 2
#define INT_MAX __INT_MAX__
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 0xffffffffu
#define FLT_MAX __FLT_MAX__
#define FLT_EPSILON __FLT_EPSILON__
#define DBL_MAX __DBL_MAX__
#define DBL_EPSILON __DBL_EPSILON__
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define M_PI 0x1.921fb54442d18p+1
#define M_PI_F 0x1.921fb6p+1f

/* The interface. */

typedef struct {
    uint output_bytes;
    uint input_bytes;
    ulong sequence;
    global uint *error;
} peerlane_frame;

/* Puts a code into the error word. If several work-items do, one of them wins, but 0 never does. */
PL_INLINE void peerlane_fault(global const peerlane_frame *frame, uint code)
{
    if (code)
        *frame->error = code;
}

typedef struct {
    uint version;
    /* One of these two says how many work-items a frame gets. */
    uint input_bytes_per_item;
    uint items;
    /* Shorter frames are refused. */
    uint least_input_bytes;
    /* Without either of these, the output is as long as the input. */
    uint output_bytes_per_item;
    uint output_bytes;
    /* Rounds the launch up, so the kernel must keep the extra work-items inside the frame. */
    uint whole_groups;
} peerlane_launch_settings;

#ifndef __CUDACC_RTC__
#define PL_EXPORT __attribute__((visibility("protected"), used, retain)) constant
#define PEERLANE_LAUNCH(...) PL_EXPORT peerlane_launch_settings peerlane_launch = { .version = 2, __VA_ARGS__ }
#endif
#define PEERLANE_PARAMETERS(type, ...) PL_EXPORT type peerlane_parameters = { __VA_ARGS__ }
#define PEERLANE_STATE(type) PL_EXPORT ulong peerlane_state_bytes = sizeof(type)

/* All that is particular to the GPU. Another target defines this macro and these six
 * functions before this file.
 */
#ifdef __AMDGCN__

/* A symbol that is there only if some code that says so is. */
#define PL_NEEDS_WHOLE_GROUPS \
    __asm__ volatile(".globl peerlane_needs_whole_groups\n.type peerlane_needs_whole_groups, @object\n" \
                     ".set peerlane_needs_whole_groups, 0")

PL_INLINE uint pl_local_id(void) { return __builtin_amdgcn_workitem_id_x(); }
PL_INLINE uint pl_group_id(void) { return __builtin_amdgcn_workgroup_id_x(); }
/* From the HSA dispatch packet. */
PL_INLINE uint pl_local_size(void) { return ((constant ushort *)__builtin_amdgcn_dispatch_ptr())[2]; }
PL_INLINE uint pl_global_size(void) { return ((constant uint *)__builtin_amdgcn_dispatch_ptr())[3]; }

PL_INLINE __attribute__((convergent)) void pl_barrier(void)
{
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

/* Correctly rounded. The GPU's own root is good to about 23 bits. */
PL_INLINE double pl_sqrt(double x)
{
    /* Keeps the residuals below from underflowing. */
    bool tiny = x < 0x1p-767;
    double a = tiny ? x * 0x1p+256 : x;

    /* One Goldschmidt step and one Newton step come within an ulp. */
    double estimate = __builtin_amdgcn_rsq(a);
    double root = a * estimate, half_inverse = 0.5 * estimate;
    double excess = __builtin_fma(-half_inverse, root, 0.5);
    root = __builtin_fma(root, excess, root);
    half_inverse = __builtin_fma(half_inverse, excess, half_inverse);
    root = __builtin_fma(__builtin_fma(-root, root, a), half_inverse, root);

    /* Tuckerman's test: the root is right exactly if root * below < a <= root * above. */
    double above = __builtin_astype(__builtin_astype(root, ulong) + 1, double);
    double below = __builtin_astype(__builtin_astype(root, ulong) - 1, double);
    root = __builtin_fma(-root, above, a) > 0 ? above : __builtin_fma(-root, below, a) <= 0 ? below : root;

    return x == 0 || x == INFINITY ? x : tiny ? root * 0x1p-128 : root;
}

#endif

/* Work-items. A launch has one dimension, and its last group may be short. */

PL_INLINE uint get_work_dim(void) { return 1; }
PL_INLINE size_t get_local_id(uint dimension) { return dimension ? 0 : pl_local_id(); }
PL_INLINE size_t get_group_id(uint dimension) { return dimension ? 0 : pl_group_id(); }
PL_INLINE size_t get_local_size(uint dimension) { PL_NEEDS_WHOLE_GROUPS; return dimension ? 1 : pl_local_size(); }
PL_INLINE size_t get_global_size(uint dimension) { return dimension ? 1 : pl_global_size(); }
PL_INLINE size_t get_num_groups(uint dimension) { return dimension ? 1 : (pl_global_size() - 1) / pl_local_size() + 1; }
PL_INLINE size_t get_global_id(uint dimension) { return dimension ? 0 : pl_group_id() * pl_local_size() + pl_local_id(); }
/* Orders both local and global memory, whatever the flags. */
PL_INLINE __attribute__((convergent)) void barrier(uint flags) { (void)flags; PL_NEEDS_WHOLE_GROUPS; pl_barrier(); }

/* Any scalar. */

#define PL_ORDER(T) \
    PL_INLINE T min(T x, T y) { return y < x ? y : x; } \
    PL_INLINE T max(T x, T y) { return x < y ? y : x; }
PL_SCALARS(PL_ORDER)

#define as_int(x) __builtin_astype((x), int)
#define as_uint(x) __builtin_astype((x), uint)
#define as_long(x) __builtin_astype((x), long)
#define as_ulong(x) __builtin_astype((x), ulong)
#define as_float(x) __builtin_astype((x), float)
#define as_double(x) __builtin_astype((x), double)
#define as_uchar4(x) __builtin_astype((x), uchar4)

/* Integers. */

#define PL_INTEGER(T, U) \
    PL_INLINE T clamp(T x, T low, T high) { return min(max(x, low), high); } \
    PL_INLINE U abs(T x) { return x > 0 ? (U)x : -(U)x; } \
    PL_INLINE U abs_diff(T x, T y) { return x > y ? (U)x - (U)y : (U)y - (U)x; }
#define PL_BOTH_SIGNS(T) PL_INTEGER(T, u##T) PL_INTEGER(u##T, u##T)
PL_BOTH_SIGNS(char) PL_BOTH_SIGNS(short) PL_BOTH_SIGNS(int) PL_BOTH_SIGNS(long)

#define PL_WORD(T, WIDE) \
    PL_INLINE T popcount(T x) { return __builtin_popcount(x); } \
    PL_INLINE T clz(T x) { return x ? __builtin_clz(x) : 32; } \
    PL_INLINE T rotate(T x, T count) { return __builtin_rotateleft32(x, count); } \
    PL_INLINE T mul_hi(T x, T y) { return (WIDE)x * y >> 32; } \
    PL_INLINE T mul24(T x, T y) { return ((T)((uint)x << 8) >> 8) * (uint)((T)((uint)y << 8) >> 8); } \
    PL_INLINE T mad24(T x, T y, T z) { return (uint)mul24(x, y) + z; }
PL_WORD(int, long) PL_WORD(uint, ulong)

/* Floating point. All but mix are exact or correctly rounded. */

/* A double has enough digits that rounding its root again does no harm. */
PL_INLINE float sqrt(float x) { return pl_sqrt((double)x); }
PL_INLINE double sqrt(double x) { return pl_sqrt(x); }

/* In clang 14, __builtin_round loses the sign of a zero. */
#define PL_FLOAT(T, f) \
    PL_INLINE T fma(T x, T y, T z) { return __builtin_fma##f(x, y, z); } \
    PL_INLINE T mad(T x, T y, T z) { return fma(x, y, z); } \
    PL_INLINE T fabs(T x) { return __builtin_fabs##f(x); } \
    PL_INLINE T copysign(T x, T y) { return __builtin_copysign##f(x, y); } \
    PL_INLINE T fmin(T x, T y) { return __builtin_fmin##f(x, y); } \
    PL_INLINE T fmax(T x, T y) { return __builtin_fmax##f(x, y); } \
    PL_INLINE T clamp(T x, T low, T high) { return fmin(fmax(x, low), high); } \
    PL_INLINE T mix(T x, T y, T share) { return x + (y - x) * share; } \
    PL_INLINE T floor(T x) { return __builtin_floor##f(x); } \
    PL_INLINE T ceil(T x) { return __builtin_ceil##f(x); } \
    PL_INLINE T trunc(T x) { return __builtin_trunc##f(x); } \
    PL_INLINE T rint(T x) { return __builtin_rint##f(x); } \
    PL_INLINE T round(T x) { return copysign(__builtin_round##f(x), x); } \
    PL_INLINE int isnan(T x) { return __builtin_isnan(x); } \
    PL_INLINE int isinf(T x) { return __builtin_isinf(x); } \
    PL_INLINE int isfinite(T x) { return __builtin_isfinite(x); }
PL_FLOAT(float, f) PL_FLOAT(double, )

/* Conversions that saturate. Floating point rounds towards zero, and NaN gives 0. */

#define PL_SATURATE(T, LOW, HIGH) \
    PL_INLINE T convert_##T##_sat(int x) { return clamp((long)x, LOW, HIGH); } \
    PL_INLINE T convert_##T##_sat(uint x) { return min((long)x, HIGH); } \
    PL_INLINE T convert_##T##_sat(long x) { return clamp(x, LOW, HIGH); } \
    PL_INLINE T convert_##T##_sat(ulong x) { return min(x, (ulong)HIGH); } \
    PL_INLINE T convert_##T##_sat(double x) { return isnan(x) ? 0 : (T)clamp(x, (double)LOW, (double)HIGH); } \
    PL_INLINE T convert_##T##_sat(float x) \
    { \
        return isnan(x) ? 0 : x >= (float)HIGH ? (T)HIGH : (T)fmax(x, (float)LOW); \
    }
PL_SATURATE(char, -128L, 127L) PL_SATURATE(uchar, 0L, 255L)
PL_SATURATE(short, -32768L, 32767L) PL_SATURATE(ushort, 0L, 65535L)
PL_SATURATE(int, -2147483648L, 2147483647L) PL_SATURATE(uint, 0L, 4294967295L)

/* Atomics among the work-items of one launch. Each gives the value before. */

#define PL_ATOMIC(SPACE, T, name) \
    PL_INLINE T atomic_##name(volatile SPACE T *at, T x) { return __atomic_fetch_##name(at, x, __ATOMIC_RELAXED); }
#define PL_ATOMICS(SPACE, T) \
    PL_ATOMIC(SPACE, T, add) PL_ATOMIC(SPACE, T, sub) PL_ATOMIC(SPACE, T, min) PL_ATOMIC(SPACE, T, max) \
    PL_ATOMIC(SPACE, T, and) PL_ATOMIC(SPACE, T, or) PL_ATOMIC(SPACE, T, xor) \
    PL_INLINE T atomic_inc(volatile SPACE T *at) { return atomic_add(at, (T)1); } \
    PL_INLINE T atomic_dec(volatile SPACE T *at) { return atomic_sub(at, (T)1); } \
    PL_INLINE T atomic_xchg(volatile SPACE T *at, T x) { return __atomic_exchange_n(at, x, __ATOMIC_RELAXED); } \
    PL_INLINE T atomic_cmpxchg(volatile SPACE T *at, T expected, T x) \
    { \
        __atomic_compare_exchange_n(at, &expected, x, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED); \
        return expected; \
    }
PL_ATOMICS(global, int) PL_ATOMICS(global, uint)
#ifndef __CUDACC_RTC__
PL_ATOMICS(local, int) PL_ATOMICS(local, uint)
#endif

#endif
