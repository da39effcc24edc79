//! The largest values of each row of a product. That is a search for inner products among the columns of the right
//! factor. But where rows have few terms, as a graph's do, the CPU multiplies sooner than it builds an index.

use super::blocks::{self, Blocks};
use super::neighbor_index::NeighborIndex;
use super::options::IndexOptions;
use super::queries::{CheckedQueries, Queries};
use super::radius::Beyond;
use super::search::Search;
use crate::algebra::metric::Metric;
use crate::algebra::number::Real;
use crate::backend::compaction::is_mostly_empty;
use crate::backend::cpu::top_products::{stores_zeros, sums_plainly, terms_of_rows, top_products};
use crate::backend::dispatch;
use crate::backend::selection::Selection;
use crate::backend::values::Elementwise;
use crate::data::compressed::{Compressed, Csc, Csr};
use crate::data::neighbors::Neighbors;
use crate::error::{Result, check_shapes, ensure};
use crate::ops::precompiled::precompiled;
use crate::runtime::device::Device;

/// No search takes less time for a row than adding this many terms.
const FEW_TERMS_PER_ROW: f64 = 4096.0;

/// An index takes as long to build as this many terms for each of its entries.
const TERMS_PER_INDEXED_ENTRY: f64 = 16.0;

/// An index rules a cell out in the time of this many terms. With a threshold, a join may be quicker still.
const TERMS_PER_CELL: f64 = 0.05;

/// The `n` largest values of each row of `a * b`, largest first, and equal ones by column. A cell whose row and column
/// share no nonzero is never among them, and a negative value may be.
///
/// ```
/// use sparring::{Csr, Device, TopProducts};
///
/// let device = Device::auto();
/// let a = Csr::from_triplets(&device, (3, 2), &[0, 1, 2], &[0, 0, 1], &[1.0f32, 3.0, 2.0])?;
/// for block in TopProducts::new(&device, 2).above(1.0).blocks(&a, &a.transpose())? {
///     let found = block?.1.to_host()?;
///     assert_eq!((found.ids(1), found.distances(1)), (&[1, 0][..], &[9.0, 3.0][..]));
/// }
/// # Ok::<(), sparring::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct TopProducts {
    device: Device,
    n: usize,
    threshold: Option<f64>,
}

/// What [`TopProducts::blocks`] takes as `b`: a `&Csr`, a `&Csc`, or a `Vec<Csc>` whose columns follow each other.
#[derive(Clone, Debug)]
pub struct RightFactor<T: Real>(FactorStorage<T>);

#[derive(Clone, Debug)]
enum FactorStorage<T: Real> {
    Rows(Csr<T>),
    Columns(Vec<Csc<T>>),
}

impl<T: Real> From<&Csr<T>> for RightFactor<T> {
    fn from(matrix: &Csr<T>) -> Self {
        Self(FactorStorage::Rows(matrix.clone()))
    }
}

impl<T: Real> From<&Csc<T>> for RightFactor<T> {
    fn from(matrix: &Csc<T>) -> Self {
        vec![matrix.clone()].into()
    }
}

impl<T: Real> From<Vec<Csc<T>>> for RightFactor<T> {
    fn from(matrices: Vec<Csc<T>>) -> Self {
        Self(FactorStorage::Columns(matrices))
    }
}

impl TopProducts {
    /// It computes on this device. The factors are there, or on the CPU.
    pub fn new(device: &Device, n: usize) -> Self {
        Self { device: device.clone(), n, threshold: None }
    }

    /// Keeps only values that are strictly above this one, once it is rounded to their type.
    pub fn above(self, threshold: impl Into<f64>) -> Self {
        Self { threshold: Some(threshold.into()), ..self }
    }

    /// The result, as a stream of blocks of the rows of `a`. Its ids are columns of `b`.
    pub fn blocks<T: Real>(
        &self,
        a: impl Into<Queries<T>>,
        b: impl Into<RightFactor<T>>,
    ) -> Result<Blocks<Neighbors<T>>> {
        let start =
            precompiled!(start: fn(&TopProducts, Queries<T>, RightFactor<T>) -> Result<Blocks<Neighbors<T>>>);
        start(self, a.into(), b.into())
    }

    /// The right factor by rows and the terms of each row of the product, if the CPU can and should add them all.
    fn plan_direct<T: Real>(
        &self,
        a: &CheckedQueries<T>,
        b: &FactorStorage<T>,
    ) -> Result<Option<(Compressed<T>, Vec<u32>)>> {
        let Some(stored) = b.whole().filter(|b| !b.device().is_cuda()) else {
            return Ok(None);
        };
        let (entries, sizes) = (stored.pattern.nnz(), stored.pattern.shape());
        if is_mostly_empty(sizes.0.max(sizes.1), entries) || !a.matrices().all(|a| sums_plainly([a, stored]))
        {
            return Ok(None);
        }
        let rows = match b {
            FactorStorage::Rows(matrix) => matrix.0.clone(),
            FactorStorage::Columns(matrices) => matrices[0].to_csr()?.0,
        };
        let rows = without_zeros(&rows)?;
        let terms = terms_of_rows(a.matrices(), &rows.pattern)?;
        let total = terms.iter().map(|&terms| u64::from(terms)).sum::<u64>() as f64;
        let may_join = self.threshold.is_some_and(|threshold| threshold > 0.0);
        let of_a_search = if may_join { 0.0 } else { TERMS_PER_CELL * rows.pattern.cols() as f64 };
        let of_an_index =
            TERMS_PER_INDEXED_ENTRY * entries as f64 + a.count as f64 * of_a_search.max(FEW_TERMS_PER_ROW);
        log::debug!(
            "the product has {total:.1e} terms, and an index would cost as much as {of_an_index:.1e}"
        );
        Ok((total <= of_an_index).then_some((rows, terms)))
    }

    fn by_search<T: Real>(
        &self,
        mut index: NeighborIndex<T>,
        a: Queries<T>,
        b: FactorStorage<T>,
    ) -> Result<Blocks<Neighbors<T>>> {
        let columns = match b {
            FactorStorage::Rows(matrix) => vec![matrix.to_csc()?],
            FactorStorage::Columns(matrices) => matrices,
        };
        columns.into_iter().try_for_each(|matrix| index.add(&matrix.transpose()).map(drop))?;
        let least = self.threshold.map(|threshold| T::constant(threshold).into());
        let search = Search::nearest(self.n).radius(least.unwrap_or(f64::NEG_INFINITY)).overlapping();
        Ok(index.search_blocks(a, &search)?.map_each(move |found| {
            // A search keeps the values at its radius too.
            let Some(radius) = least.filter(|_| found.total() > 0) else { return Ok(found) };
            let test = Beyond { radius, similarity: false };
            let above = dispatch!(found.device(), |backend| backend
                .find_nonzeros(&backend.map_by(&found.distances, &test)?))?;
            if above.len() == found.total() { Ok(found) } else { found.items(&above) }
        }))
    }
}

impl<T: Real> FactorStorage<T> {
    fn shapes(&self) -> Vec<(usize, usize)> {
        match self {
            Self::Rows(matrix) => vec![matrix.shape()],
            Self::Columns(matrices) => matrices.iter().map(Csc::shape).collect(),
        }
    }

    /// Its arrays, if it is one matrix.
    fn whole(&self) -> Option<&Compressed<T>> {
        match self {
            Self::Rows(matrix) => Some(&matrix.0),
            Self::Columns(matrices) => {
                matrices.first().filter(|_| matrices.len() == 1).map(|matrix| &matrix.0)
            }
        }
    }
}

/// A stored zero would make a row and a column seem to overlap.
fn without_zeros<T: Real>(matrix: &Compressed<T>) -> Result<Compressed<T>> {
    if stores_zeros(matrix) { Ok(Csr(matrix.clone()).without_zeros()?.0) } else { Ok(matrix.clone()) }
}

fn start<T: Real>(
    options: &TopProducts,
    a: Queries<T>,
    RightFactor(b): RightFactor<T>,
) -> Result<Blocks<Neighbors<T>>> {
    const OPERATION: &str = "top products";
    ensure!(options.n > 0, "the number of values to keep in a row must be at least 1");
    ensure!(!options.threshold.is_some_and(f64::is_nan), "the threshold is NaN");
    let (lefts, rights) = (a.shapes(), b.shapes());
    ensure!(!lefts.is_empty() && !rights.is_empty(), "{OPERATION} need a matrix as each factor");
    for (&left, &right) in lefts.iter().flat_map(|left| rights.iter().map(move |right| (left, right))) {
        check_shapes(
            OPERATION,
            left,
            right,
            left.1 == right.0,
            "the left factor needs a column for each row of the right one",
        )?;
    }

    let index = IndexOptions::new(&options.device).lazy().empty(rights[0].0, Metric::InnerProduct)?;
    if !options.device.is_cuda() {
        let checked = CheckedQueries::new(OPERATION, &index, a.clone(), 0)?;
        if let Some((rows, terms)) = options.plan_direct(&checked, &b)? {
            let (n, above) = (options.n, options.threshold.map(T::constant));
            let multiply = move |a: &Compressed<T>, terms: &[u32]| {
                top_products([&without_zeros(a)?, &rows], terms, n, above)
            };
            return Ok(blocks::of_products(checked, terms, n, multiply));
        }
    }
    options.by_search(index, a, b)
}
