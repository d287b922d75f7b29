/* What holds the PTX of a user's step. callers.rs defines the macros, and uses PL_STEP. */

typedef unsigned int uint;
typedef unsigned long ulong;
#define PL_ENTRY extern "C" __global__
#define PL_INLINE static __forceinline__

/* What all steps get for a frame. */
struct pl_frame {
    void *in, *out, *parameters, *state;
    ulong sequence;
    uint *error;
};

__shared__ __align__(128) char pl_local[PL_LOCAL_BYTES + 1];
/* For the barriers of assembly.rs. */
__shared__ uint pl_arrivals;

template <int index> struct pl_step;

#define PL_WORD(name, operand) ".reg .b32 pl_" #name "; mov.b32 pl_" #name ", %" #operand ";\n"
#define PL_LONG(name, operand) ".reg .b64 pl_" #name "; mov.b64 pl_" #name ", %" #operand ";\n"
#define PL_GLOBAL(pointer) "l"(__cvta_generic_to_global(pointer))

/* `run` is one work-item, and gives its fault's code or 0. */
#define PL_STEP(INDEX, SIZE, GROUPS, ITEMS, LOCAL_BYTES, COUNTS_ARRIVALS, PTX) \
    template <> struct pl_step<INDEX> { \
        static constexpr uint size = SIZE, groups = GROUPS, local_bytes = LOCAL_BYTES; \
        static constexpr bool counts_arrivals = COUNTS_ARRIVALS; \
        PL_INLINE uint run(const pl_frame &frame, uint group) \
        { \
            uint error; \
            asm volatile("{\n.reg .b32 pl_error, pl_due; mov.b32 pl_due, 0;\n" \
                PL_WORD(group, 1) PL_WORD(items, 2) PL_WORD(threads, 3) PL_WORD(input_bytes, 4) PL_WORD(output_bytes, 5) \
                PL_LONG(in, 6) PL_LONG(out, 7) PL_LONG(parameters, 8) PL_LONG(state, 9) PL_LONG(sequence, 10) \
                PL_LONG(local, 11) PL_LONG(printed, 12) PL_LONG(print_count, 13) \
                PL_WORD(size, 14) PL_LONG(arrivals, 15) PTX "mov.b32 %0, pl_error;\n}" \
                : "=r"(error) \
                : "r"(group), "r"(ITEMS##u), "r"((size + 31) / 32 * 32), "r"(PL_INPUT_BYTES), "r"(PL_OUTPUT_BYTES), \
                  PL_GLOBAL(frame.in), PL_GLOBAL(frame.out), PL_GLOBAL(frame.parameters), PL_GLOBAL(frame.state), \
                  "l"(frame.sequence), "l"(LOCAL_BYTES ? __cvta_generic_to_shared(pl_local) : 0ul), \
                  "l"(PL_PRINTED), "l"(PL_PRINT_COUNT), \
                  "r"(size), "l"(counts_arrivals ? __cvta_generic_to_shared(&pl_arrivals) : 0ul) \
                : "memory"); \
            return error; \
        } \
    };
