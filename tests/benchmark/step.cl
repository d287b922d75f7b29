/* The least that a step can do which needs the one before it. */
kernel void step_on(global uint *out)
{
    out[get_global_id(0)] += 1;
}

/* It goes round once, but nobody can tell beforehand. */
kernel void step_in_a_loop(global volatile uint *out)
{
    while (++out[get_global_id(0)] == 0) {}
}
