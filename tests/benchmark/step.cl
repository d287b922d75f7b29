/* The least that a step can do which needs the one before it. */
kernel void step_on(global uint *out)
{
    out[get_global_id(0)] += 1;
}
