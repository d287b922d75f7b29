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

/* This block's place among those that share some work, and their number. */
struct pl_team {
    uint block = PL_ONE_BLOCK ? 0 : blockIdx.x, blocks = PL_ONE_BLOCK ? 1 : gridDim.x;
};

/* Runs this block's share of a frame's work-groups. */
PL_INLINE void pl_run(void *in, void *out, void *parameters, void *state, ulong sequence, uint *error, pl_team team = {})
{
    peerlane_frame frame = { PL_OUTPUT_BYTES, PL_INPUT_BYTES, sequence, error };
    for (uint group = team.block; group < PL_GROUPS; group += team.blocks) {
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
template <uint bytes, class Each> PL_INLINE void pl_for_pieces(Each each, pl_team team = {})
{
    constexpr uint pieces = (bytes + 15) / 16;
#pragma unroll 1
    for (uint at = team.block * PL_GROUP_SIZE + threadIdx.x; at < pieces; at += team.blocks * PL_GROUP_SIZE) {
        each(at);
        if (pieces <= PL_GROUP_SIZE)
            break;
    }
}

/* Frames of a stream, in neighbouring slots of a ring. launches.rs has the other side. */
struct pl_batch {
    char *first_slot;
    ulong stride;
    void *parameters, *state;
    uint *errors;
    /* The frames to compute on, and a bit for each that is left out. */
    ulong first, end, skipped;
    struct {
        uint4 *in, *out;
        ulong sequence;
    } frames[PL_MOST_IN_A_BATCH];
};

/* In a launch that moves frames, each row of blocks has one. */
PL_INLINE uint4 *pl_slot(const pl_batch &batch) { return (uint4 *)(batch.first_slot + blockIdx.y * batch.stride); }

PL_ENTRY __launch_bounds__(PL_GROUP_SIZE) void pl_take_inputs(const __grid_constant__ pl_batch batch)
{
    pl_for_pieces<PL_INPUT_BYTES>([&](uint at) { batch.frames[blockIdx.y].in[at] = pl_slot(batch)[at]; });
}

PL_ENTRY __launch_bounds__(PL_GROUP_SIZE) void pl_show_inputs(const __grid_constant__ pl_batch batch)
{
    pl_for_pieces<PL_INPUT_BYTES>([&](uint at) { pl_slot(batch)[at] = batch.frames[blockIdx.y].in[at]; });
}

PL_ENTRY __launch_bounds__(PL_GROUP_SIZE) void pl_compute(const __grid_constant__ pl_batch batch)
{
    for (uint at = batch.first + blockIdx.y; at < batch.end; at += gridDim.y) {
        auto &frame = batch.frames[at];
        if (!(batch.skipped >> at & 1))
            pl_run(frame.in, frame.out, batch.parameters, batch.state, frame.sequence, batch.errors + at);
        __syncthreads();
    }
}

/* Leaves zeroes, so that what the kernel does not write next time is not this frame's. */
PL_ENTRY __launch_bounds__(PL_GROUP_SIZE) void pl_give_outputs(const __grid_constant__ pl_batch batch)
{
    uint4 *out = batch.frames[blockIdx.y].out;
    pl_for_pieces<PL_OUTPUT_BYTES>([&](uint at) {
        pl_slot(batch)[at] = out[at];
        out[at] = {};
    });
}
