/* Atomics of 64 bits, which libclc has for the E9171 but not for NVIDIA's GPUs. */
#if defined(__NVPTX__) && !defined(cl_khr_int64_base_atomics)
#define cl_khr_int64_base_atomics 1
#define cl_khr_int64_extended_atomics 1

/* By their mangled names: a declaration of `atom_add` would hide clang's own for 32 bits. */
#define PL_ATOM(T, symbol, parameters, result) \
    static inline __attribute__((always_inline, unused)) T symbol parameters { return result; }
#define PL_FETCH(SPACE, T, POINTER, CODE, length, name) \
    PL_ATOM(T, _Z##length##atom_##name##POINTER##CODE##CODE, (volatile SPACE T *at, T by), \
            __atomic_fetch_##name(at, by, __ATOMIC_RELAXED))
#define PL_ATOMS(SPACE, T, POINTER, CODE) \
    PL_FETCH(SPACE, T, POINTER, CODE, 8, add) PL_FETCH(SPACE, T, POINTER, CODE, 8, sub) \
    PL_FETCH(SPACE, T, POINTER, CODE, 8, min) PL_FETCH(SPACE, T, POINTER, CODE, 8, max) \
    PL_FETCH(SPACE, T, POINTER, CODE, 8, and) PL_FETCH(SPACE, T, POINTER, CODE, 7, or) \
    PL_FETCH(SPACE, T, POINTER, CODE, 8, xor) \
    PL_ATOM(T, _Z8atom_inc##POINTER##CODE, (volatile SPACE T *at), atom_add(at, (T)1)) \
    PL_ATOM(T, _Z8atom_dec##POINTER##CODE, (volatile SPACE T *at), atom_sub(at, (T)1)) \
    PL_ATOM(T, _Z9atom_xchg##POINTER##CODE##CODE, (volatile SPACE T *at, T to), \
            __atomic_exchange_n(at, to, __ATOMIC_RELAXED)) \
    PL_ATOM(T, _Z12atom_cmpxchg##POINTER##CODE##CODE##CODE, (volatile SPACE T *at, T old, T to), \
            (__atomic_compare_exchange_n(at, &old, to, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED), old))
PL_ATOMS(global, long, PU3AS1V, l) PL_ATOMS(global, ulong, PU3AS1V, m)
PL_ATOMS(local, long, PU3AS3V, l) PL_ATOMS(local, ulong, PU3AS3V, m)

#endif
