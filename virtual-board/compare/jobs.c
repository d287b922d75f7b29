// SPDX-License-Identifier: MIT OR Apache-2.0
/*
 * The jobs that both hosts give the GPU. This is built against Linux's own header and shares
 * nothing with Peerlane's GPU code. What it prints is compared too.
 *
 * usage: jobs STEP...
 * With no step it gives the calling shell real-time priority.
 */
#include <endian.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "amdgpu_drm.h"

#define PAGE 4096
#define LOW(va) ((uint32_t)(va))
#define HIGH(va) ((uint32_t)((va) >> 32))
#define EMIT(...) emit((uint32_t []){ __VA_ARGS__ }, sizeof((uint32_t []){ __VA_ARGS__ }) / 4)
#define CALL(request, argument) call(DRM_IOCTL_AMDGPU_##request, #request, argument)

struct buffer {
	uint32_t handle;
	uint64_t va;
	uint32_t *words;
};

static int gpu;
static uint32_t context;
static struct drm_amdgpu_bo_list_entry buffers[16];
static unsigned int buffer_count, command_count;
static struct buffer commands, fence;

static void call(unsigned long request, const char *name, void *argument)
{
	if (ioctl(gpu, request, argument))
		err(1, "%s", name);
}

static void require(bool holds, const char *what)
{
	if (!holds)
		errx(1, "failed: %s", what);
	printf("ok: %s\n", what);
}

/* The hosts differ in speed, so each step ends before the next begins. */
static void settle(void)
{
	usleep(150000);
}

static uint64_t map(uint32_t handle, uint64_t offset, uint64_t size)
{
	/* No two bytes of an address are alike. */
	static uint64_t next = 0x312340000;
	struct drm_amdgpu_gem_va request = {
		.handle = handle,
		.operation = AMDGPU_VA_OP_MAP,
		.flags = AMDGPU_VM_PAGE_READABLE | AMDGPU_VM_PAGE_WRITEABLE |
			 AMDGPU_VM_PAGE_EXECUTABLE,
		.va_address = next,
		.offset_in_bo = offset,
		.map_size = size,
	};

	CALL(GEM_VA, &request);
	settle();
	next += size + 3 * PAGE;
	return request.va_address;
}

/* The GPU is given all but the first `skip` pages. */
static struct buffer allocate(unsigned int pages, unsigned int skip, int domain, int flags)
{
	union drm_amdgpu_gem_create create = { .in = { pages * PAGE, PAGE, domain, flags } };
	union drm_amdgpu_gem_mmap view = { 0 };
	struct buffer buffer = { 0 };

	CALL(GEM_CREATE, &create);
	settle();
	buffer.handle = buffers[buffer_count++].bo_handle = view.in.handle = create.out.handle;
	buffer.va = map(buffer.handle, skip * PAGE, (pages - skip) * PAGE);
	if (flags & AMDGPU_GEM_CREATE_NO_CPU_ACCESS)
		return buffer;
	CALL(GEM_MMAP, &view);
	buffer.words = mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, gpu,
			    view.out.addr_ptr);
	if (buffer.words == MAP_FAILED)
		err(1, "mmap");
	buffer.words += skip * PAGE / 4;
	return buffer;
}

static struct buffer system_memory(unsigned int pages)
{
	return allocate(pages, 0, AMDGPU_GEM_DOMAIN_GTT, 0);
}

static void emit(const uint32_t *words, size_t count)
{
	while (count--)
		commands.words[command_count++] = htole32(*words++);
}

static uint64_t submit(int engine)
{
	struct drm_amdgpu_cs_chunk_ib ib = { .va_start = commands.va, .ip_type = engine };
	struct drm_amdgpu_cs_chunk_fence end = { fence.handle, 8 * engine };
	struct drm_amdgpu_bo_list_in list = {
		.bo_number = buffer_count,
		.bo_info_size = sizeof(*buffers),
		.bo_info_ptr = (uintptr_t)buffers,
	};
	struct drm_amdgpu_cs_chunk chunks[] = {
		{ AMDGPU_CHUNK_ID_IB, sizeof(ib) / 4, (uintptr_t)&ib },
		{ AMDGPU_CHUNK_ID_FENCE, sizeof(end) / 4, (uintptr_t)&end },
		{ AMDGPU_CHUNK_ID_BO_HANDLES, sizeof(list) / 4, (uintptr_t)&list },
	};
	uint64_t pointers[] = { (uintptr_t)chunks, (uintptr_t)&chunks[1], (uintptr_t)&chunks[2] };
	union drm_amdgpu_cs job = {
		.in = { .ctx_id = context, .num_chunks = 3, .chunks = (uintptr_t)pointers },
	};

	do
		EMIT(engine == AMDGPU_HW_IP_DMA ? 0 : 0xffff1000);
	while (command_count % 8);
	ib.ib_bytes = 4 * command_count;
	command_count = 0;
	CALL(CS, &job);
	settle();
	return job.out.handle;
}

/* 0 when it has ended, 1 while it runs, or minus errno. */
static int wait_for(int engine, uint64_t job, unsigned int seconds)
{
	union drm_amdgpu_wait_cs wait = {
		.in = { .handle = job, .ip_type = engine, .ctx_id = context },
	};
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	wait.in.timeout = (now.tv_sec + seconds) * 1000000000ull + now.tv_nsec;
	return ioctl(gpu, DRM_IOCTL_AMDGPU_WAIT_CS, &wait) ? -errno : (int)wait.out.status;
}

static bool ends(int engine, uint64_t job)
{
	return !wait_for(engine, job, 3) && le32toh(fence.words[2 * engine]) == job;
}

static bool runs(int engine)
{
	return ends(engine, submit(engine));
}

static void copy(uint64_t to, uint64_t from, uint32_t bytes)
{
	EMIT(0x01, bytes, 0, LOW(from), HIGH(from), LOW(to), HIGH(to), 0);
}

static void query(struct drm_amdgpu_info request, void *answer, size_t size)
{
	request.return_pointer = (uintptr_t)answer;
	request.return_size = size;
	CALL(INFO, &request);
}

static void identity(void)
{
	struct drm_amdgpu_info_vbios vbios;
	struct drm_amdgpu_info_device device;
	struct drm_amdgpu_memory_info memory;

	query((struct drm_amdgpu_info){
		.query = AMDGPU_INFO_VBIOS, .vbios_info.type = AMDGPU_INFO_VBIOS_INFO,
	}, &vbios, sizeof(vbios));
	printf("VBIOS '%s', part '%s', version %#x '%s', of '%s'\n", vbios.name, vbios.vbios_pn,
	       vbios.version, vbios.vbios_ver_str, vbios.date);

	query((struct drm_amdgpu_info){ .query = AMDGPU_INFO_DEV_INFO }, &device, sizeof(device));
	printf("%u compute units in %u engines, VRAM of type %u and %u bits, counter %u kHz\n",
	       device.cu_active_number, device.num_shader_engines, device.vram_type,
	       device.vram_bit_width, device.gpu_counter_freq);
	printf("engine %llu to %llu kHz, memory %llu to %llu kHz, PCIe Gen%u x%u\n",
	       device.min_engine_clock, device.max_engine_clock, device.min_memory_clock,
	       device.max_memory_clock, device.pcie_gen, device.pcie_num_lanes);

	query((struct drm_amdgpu_info){ .query = AMDGPU_INFO_MEMORY }, &memory, sizeof(memory));
	printf("VRAM %llu MiB, %llu visible\n", memory.vram.total_heap_size >> 20,
	       memory.cpu_accessible_vram.total_heap_size >> 20);

	for (int engine = AMDGPU_HW_IP_GFX; engine <= AMDGPU_HW_IP_DMA; engine++) {
		struct drm_amdgpu_info_hw_ip rings;

		query((struct drm_amdgpu_info){
			.query = AMDGPU_INFO_HW_IP_INFO, .query_hw_ip.type = engine,
		}, &rings, sizeof(rings));
		printf("engine %d has rings %#x\n", engine, rings.available_rings);
	}
}

static void round_trip(struct buffer from, unsigned int pages, const char *what)
{
	struct buffer hidden = allocate(pages, 0, AMDGPU_GEM_DOMAIN_VRAM,
					AMDGPU_GEM_CREATE_NO_CPU_ACCESS);
	struct buffer visible = allocate(pages, 0, AMDGPU_GEM_DOMAIN_VRAM,
					 AMDGPU_GEM_CREATE_CPU_ACCESS_REQUIRED |
					 AMDGPU_GEM_CREATE_VRAM_CLEARED);
	struct buffer back = system_memory(pages);
	uint32_t bytes = pages * PAGE;

	for (uint32_t i = 0; i < bytes / 4; i++)
		from.words[i] = htole32(0x01020304 + i);
	copy(hidden.va, from.va, bytes);
	copy(visible.va, hidden.va, bytes);
	copy(back.va, visible.va, bytes);
	require(runs(AMDGPU_HW_IP_DMA) && !memcmp(from.words, back.words, bytes) &&
		visible.words[bytes / 4 - 1] == from.words[bytes / 4 - 1], what);
}

static void copies(void)
{
	round_trip(system_memory(16), 16, "a copy through hidden and visible VRAM");
	/* Three pages come as a pair and a single one, so the last two are not neighbours. */
	round_trip(allocate(3, 1, AMDGPU_GEM_DOMAIN_GTT, 0), 2, "the same from scattered pages");
}

static void wait_and_write(int engine, const char *what)
{
	struct buffer flags = system_memory(1);
	uint64_t job;
	bool held;

	EMIT(0xc0053c00, 0x413, LOW(flags.va), HIGH(flags.va), 0x01020304, ~0u, 4);
	EMIT(0xc0033700, 0x100500, LOW(flags.va + 4), HIGH(flags.va + 4), 0xa1b2c3d4);
	flags.words[0] = htobe32(0x01020304);
	flags.words[1] = 0;
	job = submit(engine);
	held = wait_for(engine, job, 0) == 1 && !flags.words[1];
	flags.words[0] = htole32(0x01020304);
	settle();
	require(held && ends(engine, job) && le32toh(flags.words[1]) == 0xa1b2c3d4, what);
}

static void pm4(void)
{
	wait_and_write(AMDGPU_HW_IP_COMPUTE, "a compute job waits, then writes");
	wait_and_write(AMDGPU_HW_IP_GFX, "a graphics job waits, then writes");
}

/* Enough to wrap the compute ring. */
static void many(void)
{
	bool all = true;

	for (int i = 0; i < 40; i++)
		all &= runs(AMDGPU_HW_IP_DMA) && runs(AMDGPU_HW_IP_COMPUTE);
	require(all, "40 jobs each on SDMA and compute");
}

static void page_fault(void)
{
	struct drm_amdgpu_info_gpuvm_fault fault;
	bool ended;

	copy(0x12345000, commands.va, 16);
	ended = runs(AMDGPU_HW_IP_DMA);
	query((struct drm_amdgpu_info){ .query = AMDGPU_INFO_GPUVM_FAULT }, &fault, sizeof(fault));
	require(ended && fault.addr == 0x12345000, "a page fault is reported");
	printf("its status is %#x\n", fault.status);
}

static void hang(void)
{
	int result;

	EMIT(0xb0000008, LOW(fence.va + 64), HIGH(fence.va + 64), 1, 1, 0x0fff000a);
	fence.words[16] = 0;
	result = wait_for(AMDGPU_HW_IP_DMA, submit(AMDGPU_HW_IP_DMA), 60);
	require(result == -ETIME || result == -ECANCELED, "an endless job times out");
	sleep(10);
}

int main(int count, char **arguments)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} steps[] = {
		{ "identity", identity }, { "copies", copies }, { "pm4", pm4 },
		{ "many", many }, { "fault", page_fault }, { "hang", hang }, { NULL },
	};
	union drm_amdgpu_ctx new_context = { .in.op = AMDGPU_CTX_OP_ALLOC_CTX };

	/*
	 * amdgpu gives a job to the engine with the least to do. If its threads can run only while
	 * the shell and its children sleep, that does not depend on the speed of the host.
	 */
	if (count == 1)
		return !!sched_setscheduler(getppid(), SCHED_FIFO, &(struct sched_param){ 1 });

	gpu = open("/dev/dri/renderD128", O_RDWR);
	if (gpu < 0)
		err(1, "amdgpu did not start the GPU");
	settle();
	CALL(CTX, &new_context);
	context = new_context.out.alloc.ctx_id;
	commands = system_memory(1);
	fence = system_memory(1);

	for (int i = 1; i < count; i++) {
		int step = 0;

		while (steps[step].name && strcmp(steps[step].name, arguments[i]))
			step++;
		if (!steps[step].name)
			errx(2, "no step is called %s", arguments[i]);
		steps[step].run();
	}
	return 0;
}
