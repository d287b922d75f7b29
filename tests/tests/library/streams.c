/* A stream through the C library, on the virtual board: registers, dma-bufs and stale frames. */
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "checks.h"

/* Not a whole page. */
enum { SIZE = 6000, FRAMES = 30 };
enum { DESIGN = 2, IDENTITY = 0xfff000, SCRATCH = 0xfff004, ACKNOWLEDGE = 0xfff02c };
enum { CAMERA_CONTROL = 0xfff010, CAMERA_BUFFERS = 0x900000 };

static peerlane_board *board;

static void is_the_cameras(const uint8_t *data, uint64_t sequence)
{
    CHECK(word_at(data) == sequence * (SIZE / 4));
    CHECK(word_at(data + SIZE - 4) == (sequence + 1) * (SIZE / 4) - 1);
}

static void registers_are_checked(void)
{
    uint32_t value;

    OK(peerlane_read_register(board, DESIGN, IDENTITY, &value));
    CHECK(value == 0x43414d31);
    REFUSED(peerlane_read_register(board, 0, 0, &value), PEERLANE_BAD_INPUT, "DMA engine");
    REFUSED(peerlane_write_register(board, 0, 0, 0), PEERLANE_BAD_INPUT, "DMA engine");
    REFUSED(peerlane_read_register(board, 4, 0, &value), PEERLANE_BAD_INPUT, "no memory BAR 4");
    REFUSED(peerlane_read_register(board, 258, 0, &value), PEERLANE_BAD_INPUT, "no BAR 258");
    REFUSED(peerlane_read_register(board, DESIGN, IDENTITY + 2, &value), PEERLANE_BAD_INPUT, "of 4");
    REFUSED(peerlane_write_register(board, DESIGN, 1 << 24, 0), PEERLANE_BAD_INPUT, "16 MiB");
    REFUSED(peerlane_write_register(board, DESIGN, UINT64_MAX - 3, 0), PEERLANE_BAD_INPUT, "16 MiB");
    REFUSED(peerlane_write_register(board, DESIGN, ACKNOWLEDGE, 9), PEERLANE_BAD_INPUT, "acknowledge");
    REFUSED(peerlane_write_register(board, DESIGN, CAMERA_BUFFERS, 0), PEERLANE_BAD_INPUT, "buffers");
}

/* Maps each frame's dma-buf. The ring comes round at least twice. */
static void frames_are_dma_bufs(void)
{
    peerlane_frame frame;
    peerlane_status status;
    uint64_t taken = 0;
    int first = -1, again = 0, fd;

    while ((status = peerlane_next(board, 1000, &frame)) == PEERLANE_OK) {
        CHECK(frame.sequence == taken++ && frame.size == SIZE);
        is_the_cameras(frame.data, frame.sequence);
        OK(peerlane_frame_dma_buf(board, &frame, &fd));
        again += fd == first;
        first = first < 0 ? fd : first;
        CHECK(lseek(fd, 0, SEEK_END) == 8192);
        CHECK(mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) == MAP_FAILED);
        void *mapped = mmap(NULL, SIZE, PROT_READ, MAP_SHARED, fd, 0);
        CHECK(mapped != MAP_FAILED && !memcmp(mapped, frame.data, SIZE));
        munmap(mapped, SIZE);
    }
    CHECK(status == PEERLANE_END && taken == FRAMES && again >= 2);
}

static void a_released_frame_is_harmless(void)
{
    peerlane_frame frame, copy;
    int fd, ending;

    OK(peerlane_next(board, 1000, &copy));
    OK(peerlane_next(board, 1000, &frame));
    REFUSED(peerlane_frame_dma_buf(board, &copy, &fd), PEERLANE_STALE, "released");
    REFUSED(peerlane_release(board, &copy), PEERLANE_STALE, "released");
    is_the_cameras(frame.data, 1);

    copy = frame;
    OK(peerlane_release(board, &frame));
    CHECK(frame.data == NULL && frame.size == 0);
    REFUSED(peerlane_frame_dma_buf(board, &copy, &fd), PEERLANE_STALE, "released");
    if (!fork()) {
        (void)*(volatile const uint8_t *)copy.data;
        puts("read");
        fflush(stdout);
        *(volatile uint8_t *)copy.data = 1;
        _exit(0);
    }
    CHECK(wait(&ending) > 0 && WIFSIGNALED(ending) && WTERMSIG(ending) == SIGSEGV);
}

/* Runs while the first thread waits for a frame that the stopped camera will not make. */
static void *meanwhile(void *taken)
{
    peerlane_counts counts;
    uint32_t value;

    usleep(10000);
    CHECK(!strcmp(peerlane_error(), ""));
    REFUSED(peerlane_stop(board, NULL), PEERLANE_BUSY, "another thread");
    REFUSED(peerlane_close(board), PEERLANE_BUSY, "another thread");
    OK(peerlane_write_register(board, DESIGN, SCRATCH, 0x01020304));
    OK(peerlane_read_register(board, DESIGN, SCRATCH, &value));
    CHECK(value == 0x01020304);
    OK(peerlane_get_counts(board, &counts));
    CHECK(counts.frames == *(uint64_t *)taken);
    return NULL;
}

static void other_threads_reach_the_registers(void)
{
    peerlane_frame frame;
    pthread_t thread;
    uint64_t taken = 0;

    OK(peerlane_start(board));
    OK(peerlane_write_register(board, DESIGN, CAMERA_CONTROL, 0));
    while (peerlane_next(board, 10, &frame) == PEERLANE_OK)
        taken++;
    CHECK(!pthread_create(&thread, NULL, meanwhile, &taken));
    REFUSED(peerlane_next(board, 50, &frame), PEERLANE_TIMEOUT, "50ms");
    CHECK(!pthread_join(thread, NULL));
    OK(peerlane_stop(board, NULL));
}

static void systemd_is_told_only_on_request(void)
{
    struct sockaddr_un address = { AF_UNIX, "/tmp/notify" };
    int manager = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0);
    char said[64] = "";

    CHECK(!bind(manager, (struct sockaddr *)&address, sizeof(address)));
    setenv("NOTIFY_SOCKET", address.sun_path, 1);
    OK(peerlane_start(board));
    OK(peerlane_stop(board, NULL));
    CHECK(read(manager, said, sizeof(said)) < 0);
    peerlane_feed_watchdog();
    OK(peerlane_start(board));
    OK(peerlane_stop(board, NULL));
    CHECK(read(manager, said, sizeof(said)) > 0 && !strcmp(said, "READY=1"));
}

static void a_failure_reaches_the_report(void)
{
    const uint32_t no_width[11] = { 0 };
    peerlane_report report;
    peerlane_frame frame;

    OK(peerlane_load_kernel(board, FILTER));
    OK(peerlane_start(board));
    REFUSED(peerlane_set_parameters(board, no_width, 4), PEERLANE_BAD_INPUT, "44 bytes");
    OK(peerlane_set_parameters(board, no_width, sizeof(no_width)));
    REFUSED(peerlane_update_parameters(board, "width=4 height=4"), PEERLANE_BAD_INPUT, "choose among width");
    REFUSED(peerlane_update_parameters(board, "width = 4"), PEERLANE_BAD_INPUT, "NAME=VALUE");
    REFUSED(peerlane_next(board, 1000, &frame), PEERLANE_FAILED, "fault 0x1 on frame 0");
    REFUSED(peerlane_stop(board, &report), PEERLANE_FAILED, "fault 0x1 on frame 0");
    CHECK(!report.clean && report.counts.frames == 0);

    OK(peerlane_start(board));
    OK(peerlane_update_parameters(board, "width=4 weights[8]=40000"));
    REFUSED(peerlane_next(board, 1000, &frame), PEERLANE_FAILED, "fault 0x2 on frame 0");
    REFUSED(peerlane_stop(board, NULL), PEERLANE_FAILED, "fault 0x2 on frame 0");
}

int main(void)
{
    peerlane_report report;

    OK(peerlane_open(NULL, &board));
    OK(peerlane_set_route(board, "direct-push"));
    OK(peerlane_set_frame_size(board, SIZE));
    OK(peerlane_set_frame_limit(board, FRAMES));
    OK(peerlane_start(board));
    REFUSED(peerlane_start(board), PEERLANE_BUSY, "peerlane_stop");
    REFUSED(peerlane_load_kernel(board, FILTER), PEERLANE_BUSY, "peerlane_stop");
    REFUSED(peerlane_set_parameters(board, "", 0), PEERLANE_BAD_INPUT, "no kernel");
    registers_are_checked();
    frames_are_dma_bufs();
    OK(peerlane_stop(board, &report));
    CHECK(report.clean && report.counts.frames == FRAMES && report.nanoseconds > 0);
    CHECK(!strcmp(report.route, "direct-push"));

    OK(peerlane_start(board));
    a_released_frame_is_harmless();
    OK(peerlane_stop(board, &report));
    CHECK(report.clean);

    other_threads_reach_the_registers();
    systemd_is_told_only_on_request();
    a_failure_reaches_the_report();
    OK(peerlane_close(board));
    return 0;
}
