/*
 * Runs a kernel that was built for this machine, and prints what run_kernels prints on the board.
 * usage: runner GROUP_SIZE FRAME_BYTES INPUT [PARAMETERS]
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#define ROOM (1 << 20)

struct frame {
	uint32_t output_bytes, input_bytes;
	uint64_t sequence;
	uint32_t *error;
};

void KERNEL(void *in, void *out, const void *parameters, void *state, struct frame *frame);
extern const char peerlane_parameters[] __attribute__((weak));
extern const struct {
	uint32_t version, input_bytes_per_item, items, least, output_bytes_per_item, output_bytes, whole_groups;
} peerlane_launch;

static _Alignas(128) uint8_t in[ROOM], out[ROOM], given[ROOM], state[ROOM], stacks[1024][1 << 16];
static const void *parameters = peerlane_parameters;
static uint32_t error, item, group, group_size, groups, launched, running;
static struct frame frame = { .error = &error };
static ucontext_t scheduler, items[1024];

unsigned pl_local_id(void) { return item; }
unsigned pl_group_id(void) { return group; }
unsigned pl_local_size(void) { return group_size; }
unsigned pl_global_size(void) { return launched; }
void pl_barrier(void) { swapcontext(&items[item], &scheduler); }

static void run_item(void)
{
	KERNEL(in, out, parameters, state, &frame);
	running--;
}

/* Every work-item meets every barrier, so all end in the same round. */
static void run_group(uint32_t size)
{
	for (item = 0; item < size; item++) {
		getcontext(&items[item]);
		items[item].uc_stack = (stack_t){ .ss_sp = stacks[item], .ss_size = sizeof(stacks[item]) };
		items[item].uc_link = &scheduler;
		makecontext(&items[item], run_item, 0);
	}
	for (running = size; running;)
		for (item = 0; item < size; item++)
			swapcontext(&scheduler, &items[item]);
}

int main(int argc, char **argv)
{
	uint32_t bytes = atoi(argv[2]), each = peerlane_launch.input_bytes_per_item;
	uint32_t count = each ? (bytes + each - 1) / each : peerlane_launch.items;
	FILE *input = fopen(argv[3], "rb");

	if (argc > 4 && fread(given, 1, ROOM, fopen(argv[4], "rb")))
		parameters = given;
	group_size = atoi(argv[1]);
	groups = (count + group_size - 1) / group_size;
	launched = peerlane_launch.whole_groups ? groups * group_size : count;
	frame.input_bytes = bytes;
	frame.output_bytes = peerlane_launch.output_bytes ?: count * peerlane_launch.output_bytes_per_item ?: bytes;
	for (frame.sequence = UINT32_MAX; fread(in, bytes, 1, input); frame.sequence++) {
		error = 0;
		memset(out, 0, sizeof(out));
		for (group = 0; group < groups; group++)
			run_group(group + 1 < groups ? group_size : launched - group * group_size);
		printf("%u ", error);
		for (uint32_t at = 0; at < frame.output_bytes; at++)
			printf("%02x", out[at]);
		printf("\n");
	}
}
