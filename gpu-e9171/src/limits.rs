//! How much work the GPU is given at once.

/// The most commands in one job. A copy or a fill counts once for each 2 MiB that it starts.
pub const MAX_COMMANDS: usize = 256;

/// The most jobs in flight, of each kind. At amdgpu's own limit, 32 by default, a submission would block.
pub const MAX_JOBS: usize = 16;
