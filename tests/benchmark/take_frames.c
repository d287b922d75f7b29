/* Times the C library: take_frames_c SIZE FRAMES. */
#include <inttypes.h>
#include <peerlane.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

int main(int count, char **words)
{
    peerlane_board *board;
    peerlane_frame frame;
    peerlane_status status = PEERLANE_FAILED;
    uint64_t frames = 0;
    int failed = count != 3 || peerlane_open(NULL, &board) || peerlane_set_frame_size(board, atoll(words[1])) ||
                 peerlane_set_frame_limit(board, atoll(words[2])) || peerlane_arm(board);
    double began = seconds();

    failed = failed || peerlane_start(board);
    while (!failed && (status = peerlane_next(board, 5000, &frame)) == PEERLANE_OK)
        frames++;
    if (status != PEERLANE_END)
        return fprintf(stderr, "%s\n", peerlane_error()), 1;
    printf("{\"frames\": %" PRIu64 ", \"seconds\": %.9f}\n", frames, seconds() - began);
    return peerlane_close(board);
}
