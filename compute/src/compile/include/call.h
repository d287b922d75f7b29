/* The entry of a step. It calls `pl_call`, which follows the user's source and calls the kernel. */

#define PL_ARGUMENTS \
    global uchar *pl_in, global uchar *pl_out, global uchar *pl_parameters, global uchar *pl_state, \
    global const peerlane_frame *pl_frame

kernel __attribute__((internal_linkage)) void pl_call(PL_ARGUMENTS);

#ifdef __NVPTX__

/* Once all is inlined, the frame and its error word are only registers. */
void peerlane_step(void)
{
    uint error = 0;
    peerlane_frame frame = {
        PL_WORD(output_bytes), PL_WORD(input_bytes), PL_LONG(sequence), __builtin_astype(&error, global uint *)
    };
    pl_call((global uchar *)PL_LONG(in), (global uchar *)PL_LONG(out), (global uchar *)PL_LONG(parameters),
            (global uchar *)PL_LONG(state), __builtin_astype(&frame, global const peerlane_frame *));
    __asm__ volatile("mov.b32 pl_error, %0;" : : "r"(error));
}

#else

kernel __attribute__((reqd_work_group_size(PL_GROUP_SIZE, 1, 1))) void peerlane_step(PL_ARGUMENTS)
{
    pl_call(pl_in, pl_out, pl_parameters, pl_state, pl_frame);
}

#endif

/* Of the user's kernels, only the one that is called is compiled, and with the entry's shape. */
#define __kernel __kernel __attribute__((internal_linkage))
#define kernel __kernel
#define reqd_work_group_size(...) unused
#define __reqd_work_group_size__(...) unused
