//! Internal to Warpbound: launch bounds, their checks and AMDGPU attributes
