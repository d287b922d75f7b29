//! The Radeon E9171 through amdgpu's ioctls.
