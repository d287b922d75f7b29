/* A libcuda.so with GPUS GPUs of compute capability MAJOR. The second has GPUDirect RDMA and the
 * first has not. The numbers are those of cuda.h. With VERSION 0 it is the toolkit's stub.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#ifndef WATCHDOG
#define WATCHDOG 0
#endif
#ifndef LOST
#define LOST UINT64_MAX
#endif
#ifndef LARGEST
#define LARGEST (16 << 20)
#endif

int cuInit(unsigned flags) { return !VERSION ? 34 : GPUS ? 0 : 100; }
int cuDriverGetVersion(int *version) { return *version = VERSION, 0; }
int cuDeviceGetCount(int *count) { return *count = GPUS, 0; }
int cuDeviceGet(int *device, int ordinal) { return *device = ordinal, 0; }
int cuDeviceGetName(char *name, int room, int device) { return snprintf(name, room, "Card %d", device), 0; }
int cuGetErrorString(int error, const char **text) { return *text = "out of memory", 0; }
int cuMemAlloc_v2(void **at, size_t bytes) { return (*at = bytes >= LARGEST ? NULL : malloc(bytes)) ? 0 : 2; }
int cuMemsetD8_v2(void *at, char byte, size_t bytes) { return memset(at, byte, bytes), 0; }
int cuMemHostGetDevicePointer_v2(void **device, void *host, unsigned flags) { return *device = host, 0; }

#define SUCCEEDS(name) int name(void) { return 0; }
SUCCEEDS(cuCtxCreate_v4) SUCCEEDS(cuCtxDestroy_v2) SUCCEEDS(cuCtxPushCurrent_v2) SUCCEEDS(cuCtxPopCurrent_v2)
SUCCEEDS(cuStreamWaitEvent)
SUCCEEDS(cuCtxSynchronize) SUCCEEDS(cuMemHostRegister_v2) SUCCEEDS(cuStreamCreate) SUCCEEDS(cuModuleLoadData)
SUCCEEDS(cuMemCreate) SUCCEEDS(cuMemRelease) SUCCEEDS(cuMemSetAccess) SUCCEEDS(cuMemUnmap) SUCCEEDS(cuMemAddressFree)

/* A kernel's buffers. */
int cuMemGetAllocationGranularity(size_t *bytes) { return *bytes = 4096, 0; }
int cuMemMap(char *at, size_t bytes) { return mprotect(at, bytes, PROT_READ | PROT_WRITE); }

int cuMemAddressReserve(void **at, size_t bytes)
{
	return *at = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 0;
}

/* The one kernel has a word of parameters and one of state, in which it counts its frames. It puts
 * out the first word of its input, that count and its parameter.
 */
struct job { uint32_t *in, *out, *parameters, *state; };

static void compute(struct job it) { it.out[0] = *it.in, it.out[1] = ++*it.state, it.out[2] = *it.parameters; }

int cuModuleGetFunction(char **function, void *module, const char *name) { return *function = strdup(name), 0; }

/* One copy or kernel runs each time that the host asks, so none is done before the host can know it. */
#define ROOM (1 << 20)
static struct work { void *to, *from; size_t bytes, rows, pitch; struct job job; } queue[ROOM];
static size_t queued, done;

static int has_reached(size_t goal)
{
	if (done >= goal)
		return 0;
	struct work it = queue[done++ % ROOM];
	if (it.job.in)
		compute(it.job);
	for (size_t row = 0; row < it.rows; row++)
		memcpy(it.to + row * it.pitch, it.from + row * it.pitch, it.bytes);
	return 600;
}

static int copy(void *to, void *from, size_t bytes) { return queue[queued++ % ROOM] = (struct work){ to, from, bytes, 1 }, 0; }

int cuMemcpyHtoDAsync_v2(void *to, void *from, size_t bytes) { return copy(to, from, bytes); }

struct side { size_t x, y, type; void *host; char *device; void *array; size_t pitch; };
struct rows { struct side from, to; size_t bytes, count; };

int cuMemcpy2DAsync_v2(const struct rows *it)
{
	queue[queued++ % ROOM] = (struct work){ it->to.device, it->from.device, it->bytes, it->count, it->to.pitch };
	return it->to.pitch != it->from.pitch;
}

/* As pl_batch. No frame here has more than 16 bytes. */
struct batch {
	char *first_slot;
	uint64_t stride;
	uint32_t *parameters, *state, *errors;
	uint64_t first, end, skipped;
	struct { uint32_t *in, *out; uint64_t sequence; } frames[];
};

static void launch(const char *name, const struct batch *batch)
{
	for (uint64_t at = batch->first; at < batch->end; at++) {
		char *slot = batch->first_slot + at * batch->stride;
		struct job job = { batch->frames[at].in, batch->frames[at].out, batch->parameters, batch->state };
		/* The frame with the number LOST does not reach the kernel's input. */
		if (!strcmp(name, "pl_take_inputs") && batch->frames[at].sequence != LOST)
			copy(job.in, slot, 16);
		if (!strcmp(name, "pl_show_inputs"))
			copy(slot, job.in, 16);
		if (!strcmp(name, "pl_compute_0") && !(batch->skipped >> at & 1))
			queue[queued++ % ROOM] = (struct work){ .job = job };
		if (!strcmp(name, "pl_give_outputs"))
			copy(slot, job.out, 16);
	}
}

int cuLaunchKernel(char *name, int gx, int gy, int gz, int bx, int by, int bz, int shared, void *stream, void **arguments)
{
	if (!strncmp(name, "pl_", 3))
		return launch(name, *arguments), 0;
	/* Of plain.cu's two, the resident one cannot run here. */
	if (strcmp(name, "launched"))
		abort();
	struct { uint32_t *sent, *input, *answered, *output, number; } *echo = *arguments;
	return memcpy(echo->output, echo->input, 4 * bx), *echo->answered = echo->number, 0;
}

int cuEventCreate(size_t **event) { return *event = calloc(1, sizeof(size_t)), 0; }
int cuEventRecord(size_t *event) { return *event = queued, 0; }
int cuEventQuery(size_t *event) { return has_reached(*event); }
int cuStreamQuery(void) { return has_reached(queued); }

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
	switch (attribute) {
	case 17: /* KERNEL_EXEC_TIMEOUT */
		return *value = WATCHDOG, 0;
	case 19: /* CAN_MAP_HOST_MEMORY */
	case 95: /* COOPERATIVE_LAUNCH */
	case 99: /* HOST_REGISTER_SUPPORTED */
		return *value = 1, 0;
	case 33: /* PCI_BUS_ID */
		return *value = 0x41 + device, 0;
	case 75: /* COMPUTE_CAPABILITY_MAJOR */
		return *value = MAJOR, 0;
	case 116: /* GPU_DIRECT_RDMA_SUPPORTED */
		return *value = device, 0;
	default:
		return *value = 0, 0;
	}
}
