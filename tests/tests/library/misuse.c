/* Bad arguments, where there is no board. It takes a configuration, and is also built as C++. */
#include "checks.h"

int main(int argc, char **argv)
{
    peerlane_board *board = (peerlane_board *)&argc, *closed;
    peerlane_frame frame = { (const uint8_t *)argv, 1, 1, 1 };
    peerlane_counts counts;
    peerlane_report report;
    peerlane_peer peer;
    uint64_t address;
    uint32_t value;
    int fd;

    CHECK(argc == 2 && !strcmp(peerlane_error(), ""));
    REFUSED(peerlane_start(board), PEERLANE_STALE, "does not come from peerlane_open");
    REFUSED(peerlane_open("absent\xff.toml", &board), PEERLANE_BAD_INPUT, ".toml: cannot read it");
    CHECK(board == NULL);
    REFUSED(peerlane_start(board), PEERLANE_BAD_INPUT, "`board` is NULL");
    OK(peerlane_close(board));
    REFUSED(peerlane_open(argv[1], NULL), PEERLANE_BAD_INPUT, "`board` is NULL");

    OK(peerlane_open(argv[1], &closed));
    OK(peerlane_close(closed));
    OK(peerlane_open(argv[1], &board));
    REFUSED(peerlane_close(closed), PEERLANE_STALE, "closed");
    REFUSED(peerlane_set_frame_limit(closed, 1), PEERLANE_STALE, "closed");

    REFUSED(peerlane_load_kernel(board, NULL), PEERLANE_BAD_INPUT, "`path` is NULL");
    REFUSED(peerlane_load_kernel(board, argv[1]), PEERLANE_BAD_INPUT, argv[1]);
    REFUSED(peerlane_set_route(board, NULL), PEERLANE_BAD_INPUT, "`route` is NULL");
    REFUSED(peerlane_load_kernel(board, "\033c"), PEERLANE_BAD_INPUT, "\\u001bc: cannot read it");
    REFUSED(peerlane_set_route(board, "direct"), PEERLANE_BAD_INPUT, "choose auto, bounce");
    OK(peerlane_set_verify(board, true, "absent.raw"));
    REFUSED(peerlane_start(board), PEERLANE_BAD_INPUT, "absent.raw");
    OK(peerlane_set_frame_size(board, UINT64_MAX));
    CHECK(peerlane_arm(board) == PEERLANE_BAD_INPUT);

    REFUSED(peerlane_frame_dma_buf(board, &frame, &fd), PEERLANE_STALE, "released");
    CHECK(fd == -1);
    REFUSED(peerlane_frame_dma_buf(board, NULL, &fd), PEERLANE_BAD_INPUT, "`frame` is NULL");
    REFUSED(peerlane_frame_dma_buf(board, &frame, NULL), PEERLANE_BAD_INPUT, "`fd` is NULL");
    REFUSED(peerlane_frame_bus_address(board, &frame, 1, &address), PEERLANE_STALE, "no stream");
    REFUSED(peerlane_next(board, 0, NULL), PEERLANE_BAD_INPUT, "`frame` is NULL");
    REFUSED(peerlane_next(board, 0, &frame), PEERLANE_STALE, "peerlane_start");
    CHECK(frame.data == NULL && frame.size == 0);
    REFUSED(peerlane_release(board, &frame), PEERLANE_STALE, "released");
    REFUSED(peerlane_release(board, NULL), PEERLANE_BAD_INPUT, "`frame` is NULL");
    REFUSED(peerlane_set_parameters(board, NULL, 4), PEERLANE_BAD_INPUT, "`bytes` is NULL");
    REFUSED(peerlane_set_parameters(board, argv, SIZE_MAX), PEERLANE_BAD_INPUT, "bytes");
    REFUSED(peerlane_get_counts(board, &counts), PEERLANE_STALE, "no stream");
    REFUSED(peerlane_get_counts(board, NULL), PEERLANE_BAD_INPUT, "`counts` is NULL");
    REFUSED(peerlane_read_register(board, 2, 0, NULL), PEERLANE_BAD_INPUT, "`value` is NULL");
    REFUSED(peerlane_read_register(board, 2, 0, &value), PEERLANE_STALE, "no stream");
    REFUSED(peerlane_open_peer(board, "six", 64, PEERLANE_POOL, &peer), PEERLANE_BAD_INPUT, "lspci");
    REFUSED(peerlane_open_peer(board, "06:00.0", 64, 7, &peer), PEERLANE_BAD_INPUT, "PEERLANE_VRAM");
    REFUSED(peerlane_stop(board, &report), PEERLANE_STALE, "no stream");
    CHECK(!report.clean && !strcmp(report.route, ""));
    OK(peerlane_close(board));
    puts("refused");
    return 0;
}
