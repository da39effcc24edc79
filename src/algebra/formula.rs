//! The trait through which every metric, built in or a user's own, is defined.

use super::number::Number;

/// A distance or a similarity between two sparse rows. Write it once: it runs compiled on both
/// devices, wherever a [`Metric`] does.
///
/// Only [`distance`](Self::distance) is required. Stored zeros count as absent.
///
/// ```
/// use sparring::{Csr, Device, Formula, Number, Pair};
///
/// struct WeightedJaccard;
///
/// impl Formula for WeightedJaccard {
///     const SPLITS: bool = true;
///
///     fn distance<N: Number>(&self, pair: &impl Pair<N>) -> N {
///         let common = pair.sum(|a, b| a.min(b));
///         let all = pair.sum(|a, b| a.max(b));
///         N::select(all.is_zero(), N::zero(), N::one() - common / all)
///     }
/// }
///
/// let rows = Csr::from_triplets(&Device::auto(), (2, 2), &[0, 1, 1], &[0, 0, 1], &[1.0f32, 2.0, 2.0])?;
/// assert_eq!(rows.distances(&rows, WeightedJaccard)?.to_vec()?, [0.0, 0.75, 0.75, 0.0]);
/// # Ok::<(), sparring::Error>(())
/// ```
///
/// A formula that breaks a promise below gets wrong numbers, and nothing worse. A kernel's memory
/// is laid out from one reading of the formula, and every write whose place depends on a computed
/// value is checked against the size of its array.
///
/// [`Metric`]: super::metric::Metric
pub trait Formula: Send + Sync + 'static {
    /// The columns that a [`Pair`] runs over.
    const COLUMNS: Columns = Columns::Union;

    /// Lets the formula go through the inverted index, which is often a hundred times faster.
    ///
    /// It promises that each term given to [`Pair::sum`] depends only on its two values and the
    /// formula's own fields. The index serves formulas with one or two sums and no other reducer;
    /// any other is computed pair by pair, as if this were `false`.
    const SPLITS: bool = false;

    /// Whether larger values are nearer. A search's radius is then a lower bound.
    const SIMILARITY: bool = false;

    /// Whether a negative value in the input is an error.
    const NONNEGATIVE: bool = false;

    /// The result for one pair of rows.
    fn distance<N: Number>(&self, pair: &impl Pair<N>) -> N;

    /// What becomes of each of a row's values, absent ones included, before a [`Pair`] sees it.
    /// A formula that [splits](Self::SPLITS) is fast only if 0 stays 0.
    fn transform<N: Number>(&self, row: &impl Row<N>) -> impl Fn(N) -> N {
        let _ = row;
        |value| value
    }

    /// Two numbers about a row, for [`Pair::statistics`].
    fn statistics<N: Number>(&self, row: &impl Row<N>) -> [N; 2] {
        let _ = row;
        [N::zero(); 2]
    }

    /// Lets a GPU add in fixed point, which is faster still, for a formula that
    /// [splits](Self::SPLITS) over the union of columns.
    ///
    /// It promises, for each term `f` and whatever the other row, that the magnitudes of
    /// `f(a, b) - f(a, 0) - f(0, b)` over the query's columns add up to no more than this. For
    /// Manhattan that is twice the sum of `|a|`.
    fn bound<N: Number>(&self, query: &impl Row<N>) -> Option<N> {
        let _ = query;
        None
    }
}

/// Which columns of two rows a formula sees. Columns that are empty in both are always skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Columns {
    /// Those where either row is nonzero.
    Union,
    /// Those where both rows are nonzero.
    Shared,
}

/// Seals [`Row`] and [`Pair`].
pub trait SealedRow {}

/// The nonzero values of one row, as stored, for a [`Formula`] to reduce.
pub trait Row<N: Number>: SealedRow {
    /// The sum of a term over the values.
    fn sum(&self, term: impl Fn(N) -> N) -> N;

    /// The largest term, or minus infinity for an empty row.
    fn max(&self, term: impl Fn(N) -> N) -> N;

    /// The number of columns of the matrix.
    fn columns(&self) -> N;

    /// The number of nonzero values.
    #[inline]
    fn count(&self) -> N {
        self.sum(|_| N::one())
    }
}

/// A query and a corpus row, column by column, for a [`Formula`] to reduce. A term gets the query's
/// [transformed](Formula::transform) value, then the corpus row's.
pub trait Pair<N: Number>: SealedRow {
    /// The sum of a term over the [columns](Formula::COLUMNS).
    fn sum(&self, term: impl Fn(N, N) -> N) -> N;

    /// The largest term, or minus infinity if there is no column.
    fn max(&self, term: impl Fn(N, N) -> N) -> N;

    /// The smallest term, or infinity if there is no column.
    #[inline]
    fn min(&self, term: impl Fn(N, N) -> N) -> N {
        -self.max(|a, b| -term(a, b))
    }

    /// The [statistics](Formula::statistics) of the query, and of the corpus row.
    fn statistics(&self) -> ([N; 2], [N; 2]);

    /// The number of columns of the matrices.
    fn columns(&self) -> N;
}
