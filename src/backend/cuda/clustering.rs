//! [`Clustering`]: `kernels/clustering.cu`.

use super::Cuda;
use super::pieces::Pieces;
use super::tuning::{BLOCK, CENTER_PIECE_LENGTH, CENTERS_PER_LANE, WARP};
use crate::algebra::number::Real;
use crate::backend::clustering::{Centers, Clustering, ROUNDINGS, TRUSTED_RATIO};
use crate::data::compressed::Compressed;
use crate::data::dense::DenseMatrix;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::kernels::clustering::{
    ADD_SQUARES, ClusteringCu, JOIN_PIECES, JOIN_SQUARES, NEAREST_CENTERS, SQUARED_DISTANCES, SUM_PIECES,
};
use crate::runtime::cuda::{Grid, Ptr, Source, constants, twin};

pub(super) fn source<T: Real>() -> Source<ClusteringCu, T> {
    Source::with_values("").with(constants![CENTERS_PER_LANE, ROUNDINGS, TRUSTED_RATIO])
}

twin! {
    /// `Centers` of `clustering.cu`.
    pub(crate) struct RawCenters<'a, T> as Centers from<T: Real> own: &'a Centers<T> {
        cells: Ptr<'a, T> = own.cells.cells.gpu(),
        squares: Ptr<'a, f64> = own.squares.gpu(),
        count: u32 = own.count() as u32,
    }
}

/// The pieces of the data's transpose, which stay with it.
struct ColumnPieces(Pieces);

/// The threads that take one row.
fn lanes_for<T: Real>(rows: &Compressed<T>, centers: &Centers<T>) -> usize {
    assert_eq!(rows.pattern.cols(), centers.cells.shape().0, "a center has a cell for each column");
    centers.count().next_power_of_two().min(WARP)
}

impl Clustering for Cuda {
    fn centers<T: Real>(&self, cells: DenseMatrix<T>) -> Result<Centers<T>> {
        let (source, (rows, count)) = (&source::<T>(), cells.shape());
        let span = rows.isqrt() + 1;
        let spans = rows.div_ceil(span);
        let (mut parts, mut squares) = (self.alloc::<f64>(2 * spans * count)?, self.alloc::<f64>(2 * count)?);
        let arguments = (cells.cells.gpu(), rows as u64, count as u32, span as u64, spans as u64, &mut parts);
        // SAFETY: the sizes are the arrays' own.
        unsafe {
            self.for_each(source, ADD_SQUARES, spans * count, arguments)?;
            self.for_each(source, JOIN_SQUARES, count, (&parts, count as u32, spans as u64, &mut squares))?;
        }
        Ok(Centers { cells, squares: squares.into() })
    }

    fn nearest_centers<T: Real>(
        &self,
        rows: &Compressed<T>,
        centers: &Centers<T>,
    ) -> Result<(Buffer<u32>, Buffer<f64>)> {
        let (size, lanes) = (rows.pattern.rows(), lanes_for(rows, centers));
        let (mut labels, mut distances) = (self.alloc::<u32>(size)?, self.alloc::<f64>(size)?);
        let arguments = (rows, centers, lanes as u32, &mut labels, &mut distances);
        let grid = Grid::new((size * lanes).div_ceil(BLOCK), BLOCK);
        // SAFETY: the centers fit the rows, each of which has a team, a label and a distance.
        unsafe { self.launch(self.program(&source::<T>())?, NEAREST_CENTERS, grid, arguments)? };
        Ok((labels.into(), distances.into()))
    }

    fn squared_distances<T: Real>(
        &self,
        rows: &Compressed<T>,
        centers: &Centers<T>,
        caps: Option<&Buffer<f64>>,
    ) -> Result<DenseMatrix<f64>> {
        let (size, lanes) = (rows.pattern.rows(), lanes_for(rows, centers));
        let mut distances = DenseMatrix::for_overwrite(&rows.device(), (size, centers.count()))?;
        let arguments = (rows, centers, lanes as u32, caps.map(Buffer::gpu), distances.cells.gpu_mut());
        // SAFETY: the centers fit the rows, each of which has any cap and a distance to each center.
        unsafe { self.for_each(&source::<T>(), SQUARED_DISTANCES, size * lanes, arguments)? };
        Ok(distances)
    }

    fn move_centers<T: Real>(
        &self,
        columns: &Compressed<T>,
        (labels, weights): (&Buffer<u32>, &Buffer<f64>),
        divisors: &[f64],
        cells: &mut DenseMatrix<T>,
    ) -> Result<()> {
        assert_eq!(cells.shape(), (columns.pattern.rows(), divisors.len()), "the centers fit the data");
        let cut = || Pieces::cut(self, &columns.pattern, CENTER_PIECE_LENGTH).map(ColumnPieces);
        let ColumnPieces(Pieces { pieces, split_rows, partials, .. }) = &*columns.plans.shared(cut)?;
        let (source, count, divisors) = (&source::<T>(), divisors.len(), &self.upload(divisors)?);
        let (mut partials, cells) =
            (self.alloc::<f64>(partials * count)?, self.write(cells.cells.gpu_mut())?);
        let (labels, weights, width) = (labels.gpu(), weights.gpu(), count as u32);
        let arguments =
            (columns, pieces, pieces.len() as u32, labels, weights, divisors, width, cells, &mut partials);
        let grid = Grid::new(pieces.len().div_ceil(BLOCK / WARP), BLOCK);
        // SAFETY: the pieces are the matrix's, each row of the data has a label and a weight, and each partial sum is
        // written before it is read.
        unsafe {
            self.launch(self.program(source)?, SUM_PIECES, grid, arguments)?;
            let arguments = (split_rows, split_rows.len() as u32, &partials, divisors, width, cells);
            self.for_each(source, JOIN_PIECES, split_rows.len() * count, arguments)
        }
    }
}
