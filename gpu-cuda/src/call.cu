/* Calls the user's kernel, PL_KERNEL. source.rs defines the macros. */

template <class T> constexpr bool pl_is_void = false;
template <> constexpr bool pl_is_void<void> = true;

template <class Function> struct pl_signature {
    static_assert(pl_is_void<Function>,
                  "declare it as `kernel void NAME(global const T *in, global U *out, global const P *parameters, "
                  "global S *state, global const peerlane_frame *frame)`");
};

template <class In, class Out, class Parameters, class State>
struct pl_signature<void(const In *, Out *, const Parameters *, State *, const peerlane_frame *)> {
    static_assert(PL_PARAMETER_BYTES || pl_is_void<Parameters>,
                  "add PEERLANE_PARAMETERS(type, defaults), or take the parameters as a pointer to void");
    static_assert(PL_STATE_BYTES || pl_is_void<State>,
                  "add PEERLANE_STATE(type), or take the state as a pointer to void");

    PL_INLINE void call(void *in, void *out, void *parameters, void *state, const peerlane_frame *frame)
    {
        pl::PL_KERNEL((const In *)in, (Out *)out, (const Parameters *)parameters, (State *)state, frame);
    }
};

/* Runs this block's share of a frame's work-groups. */
PL_INLINE void pl_run(void *in, void *out, void *parameters, void *state, ulong sequence, uint *error)
{
    peerlane_frame frame = { PL_OUTPUT_BYTES, PL_INPUT_BYTES, sequence, error };
    for (uint group = blockIdx.x; group < PL_GROUPS; group += gridDim.x) {
        if (PL_GROUPS > 1) {
            __syncthreads();
            if (threadIdx.x == 0)
                pl_group = group;
            __syncthreads();
        }
        /* No kernel with a barrier has a short group. */
        if (PL_ITEMS % PL_GROUP_SIZE == 0 || group * PL_GROUP_SIZE + threadIdx.x < PL_ITEMS)
            pl_signature<decltype(pl::PL_KERNEL)>::call(in, out, parameters, state, &frame);
    }
}

/* Calls `each` with this thread's share of the 16-byte pieces that cover `bytes`. */
template <uint bytes, class Each> PL_INLINE void pl_for_pieces(Each each)
{
    uint step = PL_ONE_BLOCK ? PL_GROUP_SIZE : gridDim.x * PL_GROUP_SIZE;
#pragma unroll 1
    for (uint at = (PL_ONE_BLOCK ? 0 : blockIdx.x * PL_GROUP_SIZE) + threadIdx.x; at < (bytes + 15) / 16; at += step)
        each(at);
}

/* One frame of a stream. queue.rs has the other side. */
struct pl_job {
    void *in, *out, *parameters, *state;
    /* The next frame's output. Clearing it here saves a call of the driver. */
    uint4 *next;
    ulong sequence;
    uint *error;
};

PL_ENTRY __launch_bounds__(PL_GROUP_SIZE) void pl_once(pl_job job)
{
    pl_for_pieces<PL_OUTPUT_BYTES>([&](uint at) { job.next[at] = {}; });
    pl_run(job.in, job.out, job.parameters, job.state, job.sequence, job.error);
}
