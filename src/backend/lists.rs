//! Joining what the segments of an index found into one result.

use super::distances::Request;
use crate::algebra::number::Real;
use crate::data::neighbors::Neighbors;
use crate::data::row_numbers::{Bitmap, Numbering};
use crate::error::Result;
use crate::runtime::buffer::Buffer;

/// What is added to a distance to move it outward. Under a similarity, neither part is positive.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Slack {
    pub(crate) relative: f64,
    pub(crate) absolute: f64,
}

impl Slack {
    pub(crate) const NONE: Self = Self { relative: 0.0, absolute: 0.0 };

    /// An infinite distance stays as it is.
    pub(crate) fn loosen<T: Real>(self, distance: T) -> T {
        let wide: f64 = distance.into();
        if wide.is_finite() {
            T::constant(wide + wide.abs() * self.relative + self.absolute)
        } else {
            distance
        }
    }
}

pub(crate) trait Lists {
    /// For each query, the best `k` rows of both its lists that are within the radius, in the order of a
    /// result. The first lists are sorted, and the second may be in any order. None is longer than `k`, and no
    /// row is within the radius in both.
    fn merge<T: Real>(
        &self,
        parts: [&Neighbors<T>; 2],
        request: &Request<T>,
        similarity: bool,
    ) -> Result<Neighbors<T>>;

    /// [`Request::radii`]: the last distance of each list of `k` rows, loosened, and else the radius.
    fn radii<T: Real>(&self, best: &Neighbors<T>, request: &Request<T>, slack: Slack) -> Result<Buffer<T>>;

    /// The same lists, of which none is longer than `k`, each filled up to `k` items with
    /// [`PADDING`](crate::data::neighbors::PADDING) at the `worst` distance. `k` is at least 1, and the whole is
    /// within the limit of size.
    fn pad<T: Real>(&self, lists: &Neighbors<T>, k: usize, worst: T) -> Result<Neighbors<T>>;

    /// Copies each column of a segment's distances to the column of `all` that has its row's number, unless
    /// the row is removed. Both hold the same queries, at least one, and `all` has a column for each number.
    fn spread<T: Real>(
        &self,
        own: &Buffer<T>,
        numbering: &Numbering,
        removed: Option<&Bitmap>,
        all: &mut Buffer<T>,
    ) -> Result<()>;
}
