/* What peerlane_kernel.h needs of a target. runner.c has the first five functions. */
#define PL_NEEDS_WHOLE_GROUPS
unsigned pl_local_id(void);
unsigned pl_group_id(void);
unsigned pl_local_size(void);
unsigned pl_global_size(void);
void pl_barrier(void);
#define pl_sqrt __builtin_sqrt
