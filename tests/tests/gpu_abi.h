/* Linux's own definitions, for the program that gpu_abi.rs generates. */
#include <fcntl.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define __user
#include "include/uapi/drm/amdgpu_drm.h"
#include "drivers/gpu/drm/amd/amdgpu/tonga_sdma_pkt_open.h"
#include "drivers/gpu/drm/amd/amdgpu/vid.h"
#include "drivers/gpu/drm/amd/include/asic_reg/bif/bif_5_0_d.h"
#include "drivers/gpu/drm/amd/include/asic_reg/bif/bif_5_0_sh_mask.h"
#include "drivers/gpu/drm/amd/include/asic_reg/gca/gfx_8_0_d.h"
#include "drivers/gpu/drm/amd/include/asic_reg/gca/gfx_8_0_enum.h"
#include "drivers/gpu/drm/amd/include/asic_reg/gca/gfx_8_0_sh_mask.h"
#include "drivers/gpu/drm/amd/include/asic_reg/gmc/gmc_8_1_d.h"
#include "drivers/gpu/drm/amd/include/asic_reg/oss/oss_3_0_d.h"
#include "driver/uapi/peerlane.h"

#define INITIATOR (COMPUTE_DISPATCH_INITIATOR__COMPUTE_SHADER_EN_MASK | \
		   COMPUTE_DISPATCH_INITIATOR__FORCE_START_AT_000_MASK)
/* As in gfx_v8_0_emit_mem_sync_compute. */
#define INVALIDATE_ALL (PACKET3_TCL1_ACTION_ENA | PACKET3_TC_ACTION_ENA | PACKET3_TC_WB_ACTION_ENA | \
			PACKET3_SH_KCACHE_ACTION_ENA | PACKET3_SH_ICACHE_ACTION_ENA)
#define WRITE_BACK (PACKET3_TC_WB_ACTION_ENA | CP_COHER_CNTL__TC_NC_ACTION_ENA_MASK)

#define NOP SDMA_PKT_NOP_HEADER_OP(SDMA_OP_NOP)

/* A NOP, then the packet, then NOPs. */
struct packet {
	uint32_t word[8];
};

static struct packet idle_packet(void)
{
	return (struct packet){ { [0 ... 7] = NOP } };
}

#define SET(packet, field, value) \
	(packet).word[1 + SDMA_PKT_##field##_offset] |= \
		((value) & SDMA_PKT_##field##_mask) << SDMA_PKT_##field##_shift

static struct packet copy_packet(uint64_t from, uint64_t to, uint32_t len)
{
	struct packet packet = idle_packet();

	SET(packet, COPY_LINEAR_HEADER_op, SDMA_OP_COPY);
	SET(packet, COPY_LINEAR_HEADER_sub_op, SDMA_SUBOP_COPY_LINEAR);
	SET(packet, COPY_LINEAR_COUNT_count, len);
	SET(packet, COPY_LINEAR_SRC_ADDR_LO_src_addr_31_0, from);
	SET(packet, COPY_LINEAR_SRC_ADDR_HI_src_addr_63_32, from >> 32);
	SET(packet, COPY_LINEAR_DST_ADDR_LO_dst_addr_31_0, to);
	SET(packet, COPY_LINEAR_DST_ADDR_HI_dst_addr_63_32, to >> 32);
	return packet;
}

static struct packet fence_packet(uint64_t at, uint32_t value)
{
	struct packet packet = idle_packet();

	SET(packet, FENCE_HEADER_op, SDMA_OP_FENCE);
	SET(packet, FENCE_ADDR_LO_addr_31_0, at);
	SET(packet, FENCE_ADDR_HI_addr_63_32, at >> 32);
	SET(packet, FENCE_DATA_data, value);
	return packet;
}

static struct packet fill_packet(uint64_t at, uint32_t value, uint32_t len)
{
	struct packet packet = idle_packet();

	SET(packet, CONSTANT_FILL_HEADER_op, SDMA_OP_CONST_FILL);
	SET(packet, CONSTANT_FILL_DST_ADDR_LO_dst_addr_31_0, at);
	SET(packet, CONSTANT_FILL_DST_ADDR_HI_dst_addr_63_32, at >> 32);
	SET(packet, CONSTANT_FILL_DATA_src_data_31_0, value);
	SET(packet, CONSTANT_FILL_COUNT_count, len);
	return packet;
}
