/* Stores of halves that round up or down. libclc's make a zero of all that is below 2^-25. */

#define PL_HALF_STORE(name, T, SIGN, SPACE) \
    PL_INLINE void pl_##name(T x, size_t at, SPACE half *to) \
    { \
        name(SIGN x > 0 && SIGN x < 0x1p-24f ? (T)(SIGN 0x1p-24f) : x, at, to); \
    }
#define PL_HALF_SPACES(...) \
    PL_HALF_STORE(__VA_ARGS__, global) PL_HALF_STORE(__VA_ARGS__, local) PL_HALF_STORE(__VA_ARGS__, private)
#define PL_HALF_STORES(name, N) \
    PL_HALF_SPACES(name##N##_rtp, float##N, +) PL_HALF_SPACES(name##N##_rtp, double##N, +) \
    PL_HALF_SPACES(name##N##_rtn, float##N, -) PL_HALF_SPACES(name##N##_rtn, double##N, -)
#define PL_HALF_VECTORS(N) PL_HALF_STORES(vstore_half, N) PL_HALF_STORES(vstorea_half, N)
PL_HALF_STORES(vstore_half, )
PL_HALF_VECTORS(2) PL_HALF_VECTORS(3) PL_HALF_VECTORS(4) PL_HALF_VECTORS(8) PL_HALF_VECTORS(16)
