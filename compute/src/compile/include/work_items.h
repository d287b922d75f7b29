/* The built-ins that depend on how a kernel is launched. These take the place of libclc's.
 *
 * The GPU's own launch has one dimension. A step defines PL_DIMENSIONS, and PL_GLOBAL and PL_LOCAL
 * with three sizes each, and its ids are unfolded from the GPU's.
 */

#define PL_BUILT_IN __attribute__((always_inline, overloadable))

#ifdef __NVPTX__

/* The code ends up inside a CUDA kernel, which declares these registers. */
#define PL_WORD(name) ({ uint it; __asm__("mov.b32 %0, pl_" #name ";" : "=r"(it)); it; })
#define PL_LONG(name) ({ ulong it; __asm__("mov.b64 %0, pl_" #name ";" : "=l"(it)); it; })

PL_INLINE uint pl_item(void) { return __nvvm_read_ptx_sreg_tid_x(); }
PL_INLINE uint pl_group(void) { return PL_WORD(group); }
PL_INLINE uint pl_items(void) { return PL_WORD(items); }
PL_INLINE void pl_fence(void) { __asm__ volatile("membar.cta;" : : : "memory"); }
/* The block may have more threads than the group. */
PL_INLINE void pl_barrier(void) { __asm__ volatile("bar.sync 1, pl_threads;" : : : "memory"); }

#else

PL_INLINE uint pl_item(void) { return __builtin_amdgcn_workitem_id_x(); }
PL_INLINE uint pl_group(void) { return __builtin_amdgcn_workgroup_id_x(); }
/* From the HSA dispatch packet. */
PL_INLINE uint pl_group_size(void) { return ((constant ushort *)__builtin_amdgcn_dispatch_ptr())[2]; }
PL_INLINE uint pl_items(void) { return ((constant uint *)__builtin_amdgcn_dispatch_ptr())[3]; }
PL_INLINE void pl_fence(void) { __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "workgroup"); }

PL_INLINE void pl_barrier(void)
{
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

#endif

#ifndef PL_DIMENSIONS
#define PL_DIMENSIONS 1
#define PL_GLOBAL pl_items(), 1, 1
#define PL_LOCAL pl_group_size(), 1, 1
#endif

PL_INLINE uint pl_pick(uint d, uint x, uint y, uint z) { return d == 0 ? x : d == 1 ? y : d == 2 ? z : 1; }
PL_INLINE uint pl_groups(uint d) { return (pl_pick(d, PL_GLOBAL) - 1) / pl_pick(d, PL_LOCAL) + 1; }

/* One coordinate of the place with this index, in a box that is so wide and high. */
PL_INLINE uint pl_unfold(uint index, uint d, uint width, uint height)
{
    if (d >= PL_DIMENSIONS)
        return 0;
    index /= pl_pick(d, 1, width, width * height);
    return d + 1 == PL_DIMENSIONS ? index : index % (d == 0 ? width : height);
}

PL_BUILT_IN uint get_work_dim(void) { return PL_DIMENSIONS; }
PL_BUILT_IN size_t get_global_offset(uint d) { return 0; }
PL_BUILT_IN size_t get_global_size(uint d) { return pl_pick(d, PL_GLOBAL); }
PL_BUILT_IN size_t get_local_size(uint d) { return pl_pick(d, PL_LOCAL); }
PL_BUILT_IN size_t get_num_groups(uint d) { return pl_groups(d); }
PL_BUILT_IN size_t get_group_id(uint d) { return pl_unfold(pl_group(), d, pl_groups(0), pl_groups(1)); }
PL_BUILT_IN size_t get_local_id(uint d) { return pl_unfold(pl_item(), d, get_local_size(0), get_local_size(1)); }
PL_BUILT_IN size_t get_global_id(uint d) { return (uint)(get_group_id(d) * get_local_size(d) + get_local_id(d)); }

/* These order both local and global memory, whatever the flags. */
PL_BUILT_IN void barrier(cl_mem_fence_flags flags) { pl_barrier(); }
PL_BUILT_IN void mem_fence(cl_mem_fence_flags flags) { pl_fence(); }
PL_BUILT_IN void read_mem_fence(cl_mem_fence_flags flags) { pl_fence(); }
PL_BUILT_IN void write_mem_fence(cl_mem_fence_flags flags) { pl_fence(); }
/* libclc's takes a generic pointer, which OpenCL C 1.2 lacks. */
PL_BUILT_IN void wait_group_events(int count, event_t *events) { pl_barrier(); }
