/* Launches in three dimensions. */

static size_t place(void)
{
    return (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0);
}

kernel void items(global uint *out)
{
    out[place()] += get_global_id(0) | get_global_id(1) << 8 | get_global_id(2) << 16 | get_work_dim() << 24;
}

/* Whatever size the groups are given, the ids must agree. */
kernel void any_groups(global uint *out)
{
    for (uint d = 0; d < 3; d++) {
        out[place()] = out[place()] * 31 + get_group_id(d) * get_local_size(d) + get_local_id(d);
        out[place()] = out[place()] * 31 + get_num_groups(d) * get_local_size(d) + get_global_offset(d);
    }
}

kernel void given_groups(global uint *out, local uint *shared)
{
    size_t count = get_local_size(0) * get_local_size(1) * get_local_size(2);
    size_t own = (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
    shared[own] = out[place()];
    for (uint d = 0; d < 3; d++)
        shared[own] = (shared[own] * 31 + get_group_id(d)) * 31 + get_local_id(d);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[place()] = shared[count - 1 - own];
}
