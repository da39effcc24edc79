//! The two back ends. Each family of operations has a small trait here, and a file of the same name
//! in `cpu/` and in `cuda/`. Arguments were checked in `ops/`, devices included.

pub(crate) mod cpu;
pub(crate) mod cuda;

pub(crate) mod arnoldi;
pub(crate) mod blas;
pub(crate) mod centred;
pub(crate) mod clustering;
pub(crate) mod compaction;
pub(crate) mod distances;
pub(crate) mod engine;
pub(crate) mod extremes;
pub(crate) mod gemv;
pub(crate) mod graphs;
pub(crate) mod join;
pub(crate) mod lists;
pub(crate) mod masked;
pub(crate) mod multigrid;
pub(crate) mod multiplication;
pub(crate) mod passes;
pub(crate) mod prepared;
pub(crate) mod selection;
pub(crate) mod sparsify;
pub(crate) mod spgemm;
pub(crate) mod spmm;
pub(crate) mod stack;
pub(crate) mod staging;
pub(crate) mod structure;
pub(crate) mod traversal;
pub(crate) mod triangular;
pub(crate) mod values;

/// Evaluates an expression with the back end of a device, which implements every family's trait.
macro_rules! dispatch {
    ($device:expr, |$backend:ident| $work:expr) => {
        match $device.0 {
            $crate::runtime::device::Kind::Cpu => {
                let $backend = &$crate::backend::cpu::Cpu;
                $work
            }
            $crate::runtime::device::Kind::Cuda(gpu) => {
                let $backend = &$crate::backend::cuda::Cuda::new(gpu)?;
                $work
            }
        }
    };
}
pub(crate) use dispatch;
