# shellcheck shell=bash disable=SC2034 # The scripts that source this use the variables.
# Sourced by the scripts that check the amdgpu patches.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"

PATCHES=$ROOT/bsp-layer/recipes-kernel/linux/files
AMD=drivers/gpu/drm/amd

# The files on Polaris's path that handle what the card reads or writes, without their suffix.
POLARIS=(
    "$AMD"/amdgpu/{atom,vi,gmc_v8_0,gfx_v8_0,sdma_v3_0,tonga_ih}
    "$AMD"/amdgpu/amdgpu_{atombios,bios,cgs,dev_coredump,device,drv,fence,gart,gfx,gmc,ib,ih,ring,rlc,sdma}
    "$AMD"/amdgpu/amdgpu_{ttm,ucode,vm,vm_pt,vm_sdma}
    "$AMD"/pm/powerplay/hwmgr/{common_baco,hwmgr,polaris_baco,ppatomctrl,process_pptables_v1_0,smu_helper}
    "$AMD"/pm/powerplay/hwmgr/smu7_{baco,clockpowergating,hwmgr,powertune,thermal}
    "$AMD"/pm/powerplay/smumgr/{polaris10,smu7}_smumgr
)
