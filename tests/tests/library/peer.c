/* The virtual board's output card reads each result by its bus address, and sums its words.
 *
 * usage: [WITH_KERNEL=1] [MIDWAY=1] peer ROUTE pool|vram BAR
 * The card wants a slot's record beside the frame. That lies in the FPGA's BAR 2, at bus address BAR.
 */
#include <unistd.h>

#include "checks.h"

#define OUTPUT_CARD "0001:06:00.0"
enum { SIZE = 4096, FRAMES = 10, DESIGN = 2, RECORD = 0x8000 };
enum { CONTROL = 0, BYTES = 4, SLOTS = 8, STRIDE = 0xc, RECORDS = 0x10, FRAMES_AT = 0x18 };
enum { ANY_CONTENTS = 0x28, TAKEN = 0x30, CHECKSUM = 0x38 };

static peerlane_board *board;
static peerlane_peer card;

static void set(uint64_t offset, uint32_t value)
{
    OK(peerlane_peer_write_register(board, card, 0, offset, value));
}

static void set_address(uint64_t offset, uint64_t address)
{
    set(offset, (uint32_t)address);
    set(offset + 4, address >> 32);
}

static uint32_t get(uint64_t offset)
{
    uint32_t value;

    OK(peerlane_peer_read_register(board, card, 0, offset, &value));
    return value;
}

static uint32_t summed_by_the_card(uint64_t address)
{
    uint32_t flag;

    set(CONTROL, 0);
    OK(peerlane_write_register(board, DESIGN, RECORD + 4, SIZE));
    OK(peerlane_write_register(board, DESIGN, RECORD, 1));
    OK(peerlane_read_register(board, DESIGN, RECORD, &flag));
    set_address(FRAMES_AT, address);
    set(CONTROL, 1);
    for (int tries = 0; flag && tries < 1000; tries++) {
        usleep(50);
        OK(peerlane_read_register(board, DESIGN, RECORD, &flag));
    }
    CHECK(get(TAKEN) == 1);
    return get(CHECKSUM);
}

int main(int argc, char **argv)
{
    peerlane_frame frame;
    peerlane_peer other;
    uint64_t address;

    CHECK(argc == 4);
    int memory = strcmp(argv[2], "vram") ? PEERLANE_POOL : PEERLANE_VRAM;
    OK(peerlane_open(NULL, &board));
    OK(peerlane_set_route(board, argv[1]));
    OK(peerlane_set_frame_size(board, SIZE));
    if (getenv("WITH_KERNEL"))
        OK(peerlane_load_kernel(board, FILTER));
    OK(peerlane_arm(board));
    REFUSED(peerlane_open_peer(board, "0001:04:00.0", 64, memory, &other), PEERLANE_BAD_INPUT, "own FPGA");
    REFUSED(peerlane_open_peer(board, "0001:02:08.0", 64, memory, &other), PEERLANE_BAD_INPUT, "no card");
    REFUSED(peerlane_open_peer(board, OUTPUT_CARD, 24, PEERLANE_POOL, &other), PEERLANE_BAD_INPUT, "24 address bits");
    if (getenv("MIDWAY"))
        OK(peerlane_next(board, 1000, &frame));
    if (peerlane_open_peer(board, OUTPUT_CARD, 64, memory, &card)) {
        printf("refused: %s\n", peerlane_error());
        return 0;
    }

    set(CONTROL, 0);
    OK(peerlane_peer_enable_dma(board, card));
    set(BYTES, SIZE);
    set(SLOTS, 1);
    set(STRIDE, SIZE);
    set(ANY_CONTENTS, 1);
    set_address(RECORDS, strtoull(argv[3], NULL, 0) + RECORD);
    for (int taken = 0; taken < FRAMES; taken++) {
        uint32_t sum = 0;

        OK(peerlane_next(board, 1000, &frame));
        for (size_t at = 0; at < frame.size; at += 4)
            sum += word_at(frame.data + at);
        OK(peerlane_frame_bus_address(board, &frame, card, &address));
        CHECK(summed_by_the_card(address) == sum);
    }
    /* The card is left running, and polling its record. */
    OK(peerlane_stop(board, NULL));
    OK(peerlane_start(board));
    REFUSED(peerlane_peer_enable_dma(board, card), PEERLANE_STALE, "not one of this stream's");
    OK(peerlane_close(board));
    printf("read at 0x%llx\n", (unsigned long long)address);
    return 0;
}
