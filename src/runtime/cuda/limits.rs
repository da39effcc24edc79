//! What a GPU has room for. Launch shapes and the choice of code paths derive from this alone.

use cudarc::driver::sys::CUdevice_attribute::{self, *};

use crate::error::Result;

const KIB: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct GpuLimits {
    /// The compute capability, as 90 for 9.0. Choose code paths by this, never by `__CUDA_ARCH__`,
    /// so that a test can force an older card's.
    pub(crate) architecture: u32,
    pub(crate) multiprocessors: usize,
    /// Bytes of shared memory, static and dynamic, for a block that opts in to the most.
    pub(crate) shared_per_block: usize,
    pub(crate) shared_per_multiprocessor: usize,
    pub(crate) threads_per_multiprocessor: usize,
    pub(crate) blocks_per_multiprocessor: usize,
    pub(crate) registers_per_multiprocessor: usize,
}

impl GpuLimits {
    /// The smallest card that is supported.
    pub(crate) const T4: Self = Self {
        architecture: 75,
        multiprocessors: 40,
        shared_per_block: 64 * KIB,
        shared_per_multiprocessor: 64 * KIB,
        threads_per_multiprocessor: 1024,
        blocks_per_multiprocessor: 16,
        registers_per_multiprocessor: 64 * KIB,
    };

    pub(super) fn read(attribute: impl Fn(CUdevice_attribute) -> Result<i32>) -> Result<Self> {
        let count = |which| attribute(which).map(|value| value as usize);
        let major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        Ok(Self {
            architecture: (10 * major + minor) as u32,
            multiprocessors: count(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            shared_per_block: count(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
            shared_per_multiprocessor: count(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)?,
            threads_per_multiprocessor: count(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
            blocks_per_multiprocessor: count(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR)?,
            registers_per_multiprocessor: count(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR)?,
        })
    }

    /// How many blocks fit a multiprocessor at once, if each has this many threads and bytes of shared
    /// memory, and each thread this many registers. It is the second number of `__launch_bounds__`.
    pub(crate) fn resident_blocks(&self, threads: usize, shared_bytes: usize, registers: usize) -> usize {
        // From Ampere on, the driver keeps some shared memory of each block for itself.
        let reserved = self.shared_per_multiprocessor.saturating_sub(self.shared_per_block);
        self.blocks_per_multiprocessor
            .min(self.threads_per_multiprocessor / threads)
            .min(self.registers_per_multiprocessor / (threads * registers))
            .min(self.shared_per_multiprocessor / (shared_bytes + reserved).max(1))
            .max(1)
    }
}

/// Cards that CI compiles for, and whose limits tests can force.
impl GpuLimits {
    #[cfg(test)]
    pub(crate) const V100: Self = Self::card(70, 80, [96, 96], 2048, 32);
    pub(crate) const RTX_3090: Self = Self::card(86, 82, [99, 100], 1536, 16);
    pub(crate) const RTX_4090: Self = Self::card(89, 128, [99, 100], 1536, 24);
    #[cfg(test)]
    pub(crate) const H100: Self = Self::card(90, 132, [227, 228], 2048, 32);
    pub(crate) const RTX_5090: Self = Self::card(120, 170, [99, 100], 1536, 24);

    const fn card(
        architecture: u32,
        multiprocessors: usize,
        [block_kib, multiprocessor_kib]: [usize; 2],
        threads_per_multiprocessor: usize,
        blocks_per_multiprocessor: usize,
    ) -> Self {
        Self {
            architecture,
            multiprocessors,
            shared_per_block: block_kib * KIB,
            shared_per_multiprocessor: multiprocessor_kib * KIB,
            threads_per_multiprocessor,
            blocks_per_multiprocessor,
            ..Self::T4
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scarcest_resource_decides_how_many_blocks_fit() {
        assert_eq!(GpuLimits::H100.resident_blocks(256, 35 * KIB, 48), 5, "registers");
        assert_eq!(
            GpuLimits::RTX_3090.resident_blocks(256, 33 * KIB, 48),
            2,
            "shared memory and its reserve"
        );
        assert_eq!(GpuLimits::T4.resident_blocks(256, 0, 32), 4, "threads");
        assert_eq!(GpuLimits::T4.resident_blocks(32, 0, 32), 16, "blocks");
    }
}
