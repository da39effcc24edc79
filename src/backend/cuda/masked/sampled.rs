//! A product at the entries of a pattern: cuSPARSE SDDMM for two dense factors in ordinary
//! arithmetic, and else `kernels/sampled.cu`.

use sparring_sys::cusparse::cusparseSDDMMAlg_t;

use crate::algebra::number::Real;
use crate::algebra::semiring::{Evaluate, Semiring};
use crate::algebra::symbolic::Code;
use crate::backend::cuda::Cuda;
use crate::backend::cuda::descriptors::{AS_STORED, Order, SparseArrays, describe_matrix};
use crate::backend::cuda::held_rows::{CHUNKED, DENSE, HASHED, HeldRows, Partners};
use crate::backend::cuda::semiring::semiring_program;
use crate::backend::cuda::tuning::TEAM;
use crate::backend::staging::Staging;
use crate::data::mask::FactorRows;
use crate::data::pattern::Pattern;
use crate::data::view::DenseView;
use crate::error::Result;
use crate::runtime::cuda::cusparse::{cusparse, data_type, with_cusparse};
use crate::runtime::cuda::driver::output;
use crate::runtime::cuda::kernels::sampled::{DENSE_BY_DENSE, DENSE_BY_SPARSE, SPARSE_BY_SPARSE, SampledCu};
use crate::runtime::cuda::library::AlignedScalar;
use crate::runtime::cuda::{GpuBuffer, Grid, Ptr, Source, constants};

pub(super) fn source<T: Real>(semiring: &Code) -> Source<SampledCu, T> {
    Source::with_values(&semiring.text).with(constants![TEAM, DENSE, HASHED, CHUNKED])
}

pub(super) fn compute<T: Real, S: Semiring>(
    session: &Cuda,
    a: FactorRows<T>,
    b: FactorRows<T>,
    pattern: &Pattern,
    semiring: &S,
) -> Result<GpuBuffer<T>> {
    // Zeros, because cuSPARSE multiplies what it finds there by beta.
    let mut values = session.zeros::<T>(pattern.nnz())?;
    if pattern.nnz() == 0 {
        return Ok(values);
    }
    let out = session.write(&mut values)?;
    if let (FactorRows::Dense(a), FactorRows::Dense(b), true) = (a, b, S::IS_ORDINARY && a.shape().1 > 0) {
        let suits = |view: DenseView<T>| Order::Rows.pitch::<T>(view.window).is_some();
        session
            .reading(a, suits(a), |a| session.reading(b, suits(b), |b| sddmm(session, a, b, pattern, out)))?;
        return Ok(values);
    }

    let (program, ring) = semiring_program(session, source::<T>, semiring)?;
    let grid = Grid::over(pattern.nnz() * TEAM);
    // SAFETY: the shapes fit, `out` has an item for each entry, and a bucket's grid has its shared memory.
    unsafe {
        match (a, b) {
            (FactorRows::Dense(a), FactorRows::Dense(b)) => {
                session.launch(program, DENSE_BY_DENSE, grid, (ring, a, b, pattern, out))
            }
            (FactorRows::Dense(dense), FactorRows::Sparse(sparse))
            | (FactorRows::Sparse(sparse), FactorRows::Dense(dense)) => {
                let swapped = u32::from(matches!(a, FactorRows::Sparse(_)));
                session.launch(
                    program,
                    DENSE_BY_SPARSE,
                    grid,
                    (ring, dense, &sparse.0, swapped, pattern, out),
                )
            }
            (FactorRows::Sparse(a), FactorRows::Sparse(b)) => HeldRows::new(a.pattern(), 0..pattern.rows())
                .for_each_bucket(session, Partners::Listed(pattern), TEAM, |grid, bucket| {
                    session.launch(program, SPARSE_BY_SPARSE, grid, (ring, &a.0, &b.0, bucket, pattern, out))
                }),
        }?;
    }
    Ok(values)
}

/// Both factors are stored by rows, which is also cuSPARSE's quickest case.
fn sddmm<T: Real>(
    session: &Cuda,
    a: DenseView<T>,
    b: DenseView<T>,
    pattern: &Pattern,
    values: Ptr<T>,
) -> Result<()> {
    let rows = session.read(pattern.offsets().gpu())?;
    let cols = session.read(pattern.indices().gpu())?;
    let c = SparseArrays { shape: pattern.shape(), nnz: pattern.nnz(), compressed: true, rows, cols, values }
        .describe(session)?;
    let left = describe_matrix(session, session.read(a.cells.gpu())?, a.window, Order::Rows)?;
    let right = describe_matrix(session, session.read(b.cells.gpu())?, b.window.transpose(), Order::Columns)?;
    let [alpha, beta] = [T::one(), T::zero()].map(AlignedScalar);
    let algorithm = cusparseSDDMMAlg_t::CUSPARSE_SDDMM_ALG_DEFAULT;
    let alpha = alpha.as_ptr();
    let beta = beta.as_ptr();
    let kind = data_type::<T>();
    let a = left.raw();
    let b = right.raw();
    let c = c.raw();
    // SAFETY: the operands are live and their shapes fit, and the workspace has the size asked for.
    with_cusparse(session, |handle| unsafe {
        let bytes = output(|out| {
            cusparse!(cusparseSDDMM_bufferSize(
                handle, AS_STORED, AS_STORED, alpha, a, b, beta, c, kind, algorithm, out
            ))
        })?;
        let mut workspace = session.alloc::<u8>(bytes)?;
        let workspace = session.write(&mut workspace)?.raw();
        cusparse!(cusparseSDDMM(
            handle, AS_STORED, AS_STORED, alpha, a, b, beta, c, kind, algorithm, workspace
        ))
    })
}
