/* Blurs ten frames on the GPU, and prints the sum of the bytes of each. */
#include <inttypes.h>
#include <peerlane.h>
#include <stdio.h>

int main(void)
{
    peerlane_board *board;
    peerlane_frame frame;
    peerlane_report report;
    int failed = peerlane_open(NULL, &board) ||
                 peerlane_load_kernel(board, "/usr/share/peerlane/kernels/filter.hsaco") ||
                 peerlane_set_frame_limit(board, 10) || peerlane_start(board);
    peerlane_status status = PEERLANE_FAILED;

    while (!failed && (status = peerlane_next(board, 5000, &frame)) == PEERLANE_OK) {
        uint64_t sum = 0;
        for (size_t at = 0; at < frame.size; at++)
            sum += frame.data[at];
        printf("frame %" PRIu64 ": sum %" PRIu64 "\n", frame.sequence, sum);
    }
    failed = status != PEERLANE_END || peerlane_stop(board, &report);
    if (failed)
        fprintf(stderr, "%s\n", peerlane_error());
    else
        printf("%" PRIu64 " lost\n", report.counts.lost);
    peerlane_close(board);
    return failed;
}
