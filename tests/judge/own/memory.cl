/* Private arrays that no registers hold, copies by a work-group, and atomics of 64 bits. */
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

#define SCRATCH(T, COUNT) \
    kernel void scratch_##T(global const uint *in, global long *out) \
    { \
        T own[COUNT]; \
        size_t i = get_global_id(0); \
        for (uint n = 0; n < COUNT; n++) \
            own[n] = (T)(char)in[(n + i) % 1024]; \
        for (uint n = 0; n < 20; n++) \
            own[in[n + i] % COUNT] = own[in[n + i + 1] % COUNT] / 2; \
        for (uint n = 0; n < COUNT; n++) \
            out[i] += (long)own[n] * n; \
    }
SCRATCH(char, 501) SCRATCH(ushort, 300) SCRATCH(int, 300) SCRATCH(double, 200)

kernel void copies(global const float *in, global float *out, local float *shared)
{
    size_t first = 200 * get_group_id(0), i = get_local_id(0);
    event_t event = async_work_group_copy(shared, in + first, 150, 0);
    event = async_work_group_strided_copy(shared + 150, in + first, 42, 3, event);
    wait_group_events(1, &event);
    float sum = shared[191 - i] + shared[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    shared[i] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    event = async_work_group_strided_copy(out + first, shared, 100, 2, 0);
    wait_group_events(1, &event);
}

kernel void long_atomics(global const long *in, global long *out)
{
    long it = in[get_global_id(0)];
    atom_add(out, it);
    atom_min(out + 1, it);
    atom_max((global ulong *)out + 2, it);
    atom_xor(out + 3, it);
    atom_dec(out + 4);
}
