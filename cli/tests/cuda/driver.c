/* A libcuda.so with GPUS GPUs of compute capability MAJOR, which can copy and cannot compute. The
 * second has GPUDirect RDMA and the first has not. The numbers are those of cuda.h. With
 * VERSION 0 it is the toolkit's stub.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int cuInit(unsigned flags) { return !VERSION ? 34 : GPUS ? 0 : 100; }
int cuDriverGetVersion(int *version) { return *version = VERSION, 0; }
int cuDeviceGetCount(int *count) { return *count = GPUS, 0; }
int cuDeviceGet(int *device, int ordinal) { return *device = ordinal, 0; }
int cuDeviceGetName(char *name, int room, int device) { return snprintf(name, room, "Card %d", device), 0; }
int cuGetErrorString(int error, const char **text) { return *text = "out of memory", 0; }
int cuMemAlloc_v2(void **at, size_t bytes) { return (*at = bytes >> 24 ? NULL : malloc(bytes)) ? 0 : 2; }
int cuMemsetD8_v2(void *at, char byte, size_t bytes) { return memset(at, byte, bytes), 0; }
int cuMemHostGetDevicePointer_v2(void **device, void *host, unsigned flags) { return *device = host, 0; }
int cuModuleLoadData(void) { return 2; }

#define SUCCEEDS(name) int name(void) { return 0; }
SUCCEEDS(cuCtxCreate_v4) SUCCEEDS(cuCtxDestroy_v2) SUCCEEDS(cuCtxPushCurrent_v2) SUCCEEDS(cuCtxPopCurrent_v2)
SUCCEEDS(cuCtxSynchronize) SUCCEEDS(cuMemHostRegister_v2) SUCCEEDS(cuStreamCreate)

/* One copy is made each time that the host asks, so none is done before the host can know it. */
#define ROOM (1 << 20)
static struct copy { void *to, *from; size_t bytes; } copies[ROOM];
static size_t queued, done;

static int has_reached(size_t goal)
{
	if (done >= goal)
		return 0;
	struct copy it = copies[done++ % ROOM];
	return memcpy(it.to, it.from, it.bytes), 600;
}

int cuMemcpyHtoDAsync_v2(void *to, void *from, size_t bytes)
{
	return copies[queued++ % ROOM] = (struct copy){ to, from, bytes }, 0;
}

int cuMemcpyDtoHAsync_v2(void *to, void *from, size_t bytes) { return cuMemcpyHtoDAsync_v2(to, from, bytes); }
int cuEventCreate(size_t **event) { return *event = calloc(1, sizeof(size_t)), 0; }
int cuEventRecord(size_t *event) { return *event = queued, 0; }
int cuEventQuery(size_t *event) { return has_reached(*event); }
int cuStreamQuery(void) { return has_reached(queued); }

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
	switch (attribute) {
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
