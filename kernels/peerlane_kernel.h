/* What Peerlane adds to OpenCL C. `peerlane compile` includes it by itself, and docs/kernels.md is
 * its manual.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */
#ifndef PEERLANE_KERNEL_H
#define PEERLANE_KERNEL_H

#define PL_INLINE static inline __attribute__((always_inline, overloadable, unused))

typedef struct {
    uint output_bytes;
    uint input_bytes;
    ulong sequence;
    global uint *error;
} peerlane_frame;

/* Puts a code into the error word. If several work-items do, one of them wins, but 0 never does. */
PL_INLINE void peerlane_fault(global const peerlane_frame *frame, uint code)
{
    if (code)
        *frame->error = code;
}

/* The rest is for a kernel that runs without a chain. */

typedef struct {
    uint version;
    /* One of these two says how many work-items a frame gets. */
    uint input_bytes_per_item;
    uint items;
    /* Shorter frames are refused. */
    uint least_input_bytes;
    /* Without either of these, the output is as long as the input. */
    uint output_bytes_per_item;
    uint output_bytes;
    /* Rounds the launch up, so the kernel must keep the extra work-items inside the frame. */
    uint whole_groups;
} peerlane_launch_settings;

#ifndef PL_EXPORT
#define PL_EXPORT __attribute__((visibility("protected"), used, retain)) constant
#endif
#define PEERLANE_LAUNCH(...) PL_EXPORT peerlane_launch_settings peerlane_launch = { .version = 2, __VA_ARGS__ }
#define PEERLANE_PARAMETERS(type, ...) PL_EXPORT type peerlane_parameters = { __VA_ARGS__ }
#define PEERLANE_STATE(type) PL_EXPORT ulong peerlane_state_bytes = sizeof(type)

#endif
