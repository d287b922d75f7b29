/* Copies within VRAM, or without a source fills with zeroes. After a change, run scripts/upkeep/build-shaders. */

kernel __attribute__((reqd_work_group_size(64, 1, 1)))
void copy(global uint4 *to, global const uint4 *from, uint count)
{
    for (uint at = get_global_id(0), step = get_global_size(0); at < count; at += step)
        to[at] = from ? from[at] : 0;
}
