/* SPDX-License-Identifier: MIT OR Apache-2.0 */
/*
 * Peerlane moves frames from an FPGA through a GPU, and lends the results to your program.
 * Build with `pkg-config --cflags --libs peerlane`.
 *
 * A call that does not return PEERLANE_OK leaves a message for peerlane_error(). Warnings go to
 * stderr, unless the environment has PEERLANE_LOG=off. The library starts no thread and handles no
 * signal.
 *
 * One thread at a time drives a board; a second gets PEERLANE_BUSY. Calls that are marked "any
 * thread" may be made meanwhile.
 */

#ifndef PEERLANE_H
#define PEERLANE_H

/* Written by `make -C capi header`. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// How a call went. Errors are negative.
typedef enum {
    PEERLANE_OK = 0,
    // The last frame has been taken.
    PEERLANE_END = 1,
    // No frame came in time. The stream goes on.
    PEERLANE_TIMEOUT = 2,
    // An argument, a file or the configuration is wrong.
    PEERLANE_BAD_INPUT = -1,
    // The board or the stream has failed.
    PEERLANE_FAILED = -2,
    // The board is closed, the stream is not running, or the frame is released.
    PEERLANE_STALE = -3,
    // Another thread is driving the board, or its stream must be stopped first.
    PEERLANE_BUSY = -4,
    // A fault in the library itself. The board can only be closed.
    PEERLANE_BUG = -5,
} peerlane_status;

// Where a peer reads the results.
typedef enum {
    // In DDR, where the CPU does. This works on every route.
    PEERLANE_POOL = 0,
    // Through the GPU's BAR, without leaving the switch.
    PEERLANE_VRAM = 1,
} peerlane_memory;

// A board's configuration and its stream. No two ever get the same pointer.
typedef struct peerlane_board peerlane_board;

// One result, in place in the pool, until it is released.
typedef struct {
    // The kernel's output, or without a kernel the source's frame. It starts on a page, which is
    // mapped read-only. Words are as the devices wrote them: little-endian.
    const uint8_t *data;
    // In bytes.
    size_t size;
    // Counts from 0. A gap means that frames were lost, or failed verification.
    uint64_t sequence;
    // By which the library knows a frame that has been released.
    uint64_t loan;
} peerlane_frame;

// What has become of the source's frames.
typedef struct {
    // Those that passed through VRAM, corrupt ones included.
    uint64_t frames;
    // Those that were dropped or overwritten before we had all of them.
    uint64_t lost;
    // Those that failed verification, or that the sink found bad.
    uint64_t corrupt;
} peerlane_counts;

// How a stream ended.
typedef struct {
    peerlane_counts counts;
    // From the start of the source to the end of the last frame.
    uint64_t nanoseconds;
    // The route that was taken. The text is static.
    const char *route;
    // Whether nothing failed, and no frame was lost or corrupt.
    bool clean;
} peerlane_report;

// A third card, until the stream stops.
typedef uint64_t peerlane_peer;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The cause and the fix of this thread's latest call that did not return PEERLANE_OK.
//
// It is never NULL, and lasts until the next such call.
const char *peerlane_error(void);

// Reads the configuration at `path`, or with NULL /etc/peerlane.toml. It touches no device.
peerlane_status peerlane_open(const char *path, peerlane_board **board);

// Frees the board, and stops its stream at once. NULL is ignored.
peerlane_status peerlane_close(peerlane_board *board);

// Reads and checks what `peerlane compile` wrote. It will run on every frame.
peerlane_status peerlane_load_kernel(peerlane_board *board, const char *path);

// Overrides stream.route with "auto", "bounce", "direct-pull" or "direct-push".
peerlane_status peerlane_set_route(peerlane_board *board, const char *route);

// Overrides stream.frame_size, the bytes in one of the source's frames.
peerlane_status peerlane_set_frame_size(peerlane_board *board, uint64_t bytes);

// Ends a stream after so many frames. At first it is 0, for no limit.
peerlane_status peerlane_set_frame_limit(peerlane_board *board, uint64_t frames);

// Has the CPU check each of the source's frames, and hold back the results of corrupt ones.
//
// They are compared with those in the file `reference`, or with NULL with a 32-bit counter.
peerlane_status peerlane_set_verify(peerlane_board *board, bool verify, const char *reference);

// Whether the program takes the results, as it does at first.
//
// If not, a direct route copies nothing to DDR, and peerlane_next() gives no frame but only keeps
// the stream going.
peerlane_status peerlane_set_results(peerlane_board *board, bool takes_results);

// Has this process's later streams send systemd READY=1, and WATCHDOG=1 while they are healthy.
void peerlane_feed_watchdog(void);

// Takes the devices but leaves the source stopped, so that registers and peers can be set up.
peerlane_status peerlane_arm(peerlane_board *board);

// Takes the devices, unless the board is armed, and starts the source.
peerlane_status peerlane_start(peerlane_board *board);

// Releases the frame in hand, and waits for the next. A timeout of 0 polls.
//
// Slots pass from device to device only inside this call. PEERLANE_FAILED has ended the stream,
// which must still be stopped. Unless a frame came, `frame` is zeroed.
peerlane_status peerlane_next(peerlane_board *board, uint32_t timeout_ms, peerlane_frame *frame);

// Sends the frame on to the sink now, rather than in the next call, and zeroes `frame`.
peerlane_status peerlane_release(peerlane_board *board, peerlane_frame *frame);

// The pages that hold the frame, as a dma-buf. The descriptor is the library's: do not close it.
//
// A slot has the same one until the stream stops, so an import can be kept. Once the frame is
// released, whatever was made of it shows a slot that a device owns. It is read-only.
peerlane_status peerlane_frame_dma_buf(peerlane_board *board, const peerlane_frame *frame, int *fd);

// Any thread: sets the bytes of the kernel's structure, little-endian, once the board is armed.
//
// A frame gets all of a change or none. One before the first peerlane_next() reaches the first.
peerlane_status peerlane_set_parameters(peerlane_board *board, const void *bytes, size_t size);

// Any thread: changes the kernel's parameters by name, as in "gain=1.5 weights=1,2,1".
//
// A frame gets all of a change or none, and with an error none is made. Write numbers with a
// decimal point, whatever the locale.
peerlane_status peerlane_update_parameters(peerlane_board *board, const char *settings);

// Any thread: the counts, as they were when peerlane_next() last returned.
peerlane_status peerlane_get_counts(peerlane_board *board, peerlane_counts *counts);

// Takes no more frames, sees those that have arrived through to the sink, and frees the devices.
//
// The results are unmapped, and the board can be started again. `report` may be NULL. It is also
// filled in if the stream had failed, which gives PEERLANE_FAILED.
peerlane_status peerlane_stop(peerlane_board *board, peerlane_report *report);

// Any thread: reads a 32-bit little-endian register of the FPGA's design, once the board is armed.
//
// `offset` is in bytes, and `value` in the CPU's byte order. The read comes after all of the
// thread's earlier accesses, and before all later ones. The DMA engine's BAR is refused.
peerlane_status peerlane_read_register(peerlane_board *board,
                                       uint32_t bar,
                                       uint64_t offset,
                                       uint32_t *value);

// Any thread: writes one, after all of the thread's earlier accesses. The write is posted.
peerlane_status peerlane_write_register(peerlane_board *board,
                                        uint32_t bar,
                                        uint64_t offset,
                                        uint32_t value);

// Takes a third card, which has no driver, so that it can read the results.
//
// `address` is like "0001:06:00.0", its DMA drives so many `address_bits`, and `memory` is a
// peerlane_memory. However the stream or the process ends, that DMA ends before its memory is
// given up.
peerlane_status peerlane_open_peer(peerlane_board *board,
                                   const char *address,
                                   uint8_t address_bits,
                                   int memory,
                                   peerlane_peer *peer);

// Any thread: turns a peer's bus mastering on. Stop what an earlier run left going in it first.
peerlane_status peerlane_peer_enable_dma(peerlane_board *board, peerlane_peer peer);

// Any thread: as peerlane_read_register(), for a peer.
peerlane_status peerlane_peer_read_register(peerlane_board *board,
                                            peerlane_peer peer,
                                            uint32_t bar,
                                            uint64_t offset,
                                            uint32_t *value);

// Any thread: as peerlane_write_register(), for a peer.
peerlane_status peerlane_peer_write_register(peerlane_board *board,
                                             peerlane_peer peer,
                                             uint32_t bar,
                                             uint64_t offset,
                                             uint32_t value);

// Where a peer reads the frame. Keep the frame until the card has done so.
peerlane_status peerlane_frame_bus_address(peerlane_board *board,
                                           const peerlane_frame *frame,
                                           peerlane_peer peer,
                                           uint64_t *address);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* PEERLANE_H */
