/* A state-space controller in FP64, with 32 inputs u, 32 states x and 32 outputs y:
 *
 *     y = C x + D u,  limited        next x = A x + B u
 *
 * A frame starts with u, and the output is y. By default each channel is a PI controller.
 * Every output is finite and within the limit. Where that cannot be, the kernel writes nothing and
 * reports a fault: Peerlane then sends the sink its safe frame, zeroes by default, and stops.
 */
#include <peerlane_kernel.h>

#define N 32

typedef struct {
    /* Row by row. */
    double a[N][N], b[N][N], c[N][N], d[N][N];
    /* No output is larger in magnitude. It must be finite, and not negative. */
    double limit;
} controller_parameters;

typedef struct {
    double x[N];
} controller_state;

/* Every element is spelt out, since CUDA has no [i][i] = value. */
#define FOUR(i, j, v) (i == j) * v, (i == j + 1) * v, (i == j + 2) * v, (i == j + 3) * v
#define HALF_ROW(i, j, v) FOUR(i, j, v), FOUR(i, j + 4, v), FOUR(i, j + 8, v), FOUR(i, j + 12, v)
#define ROW(i, v) { HALF_ROW(i, 0, v), HALF_ROW(i, 16, v) }
#define ROWS(i, v) ROW(i, v), ROW(i + 1, v), ROW(i + 2, v), ROW(i + 3, v)
#define DIAGONAL(v) { ROWS(0, v), ROWS(4, v), ROWS(8, v), ROWS(12, v), ROWS(16, v), ROWS(20, v), ROWS(24, v), ROWS(28, v) }

PEERLANE_LAUNCH(.items = 2 * N, .least_input_bytes = N * sizeof(double), .output_bytes = N * sizeof(double));
PEERLANE_PARAMETERS(controller_parameters,
                    .a = DIAGONAL(1), .b = DIAGONAL(0.125), .c = DIAGONAL(1), .d = DIAGONAL(0.5), .limit = 10);
PEERLANE_STATE(controller_state);

/* To the first two, the first channel at fault is added. A matrix that is not finite diverges. */
enum { FAULT_INPUT_NOT_FINITE = 0x100, FAULT_DIVERGED = 0x200, FAULT_BAD_LIMIT = 0x300, NO_FAULT = 0x7fffffff };

/* The first N work-items each work out an output, and the others each a state. */
kernel __attribute__((reqd_work_group_size(2 * N, 1, 1)))
void controller(global const double *in, global double *out, global const controller_parameters *parameters,
                global controller_state *state, global const peerlane_frame *frame)
{
    local uint fault;
    uint i = get_local_id(0) % N;
    bool is_output = get_local_id(0) < N;
    global const double *of_x = is_output ? parameters->c[i] : parameters->a[i];
    global const double *of_u = is_output ? parameters->d[i] : parameters->b[i];
    double limit = parameters->limit, sum = 0;

#pragma unroll
    for (uint j = 0; j < N; j++)
        sum = fma(of_u[j], in[j], fma(of_x[j], state->x[j], sum));

    if (get_local_id(0) == 0)
        fault = isfinite(limit) && limit >= 0 ? NO_FAULT : FAULT_BAD_LIMIT;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (!isfinite(in[i]))
        atomic_min(&fault, FAULT_INPUT_NOT_FINITE + i);
    else if (!isfinite(sum))
        atomic_min(&fault, FAULT_DIVERGED + i);
    barrier(CLK_LOCAL_MEM_FENCE);

    if (fault != NO_FAULT) {
        peerlane_fault(frame, fault);
        return;
    }
    if (is_output)
        out[i] = clamp(sum, -limit, limit);
    else
        state->x[i] = sum;
}
