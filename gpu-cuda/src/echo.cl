PEERLANE_LAUNCH(.items = 16);

kernel __attribute__((reqd_work_group_size(16, 1, 1)))
void echo(global const uint *in, global uint *out, global const void *parameters, global void *state,
          global const peerlane_frame *frame)
{
    out[get_global_id(0)] = in[get_global_id(0)];
}
