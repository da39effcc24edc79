//! The ways to weigh counts, and their formulas. `ops/weights.rs` fits and applies them.

use std::fmt;
use std::str::FromStr;

use super::mapping::Mapping;
use super::metric::Metric;
use super::number::Number;
use crate::error::{Error, Result, ensure};

/// A way to turn counts into weights. To search by one, use
/// [`NeighborIndex::weighted`](crate::NeighborIndex::weighted). To get the weights themselves, [`fit`](Self::fit) it.
///
/// Below, `n` is the number of rows of the corpus, and `df` the number of those that are not 0 in a column.
///
/// ```
/// use sparring::Weighting;
///
/// assert_eq!("TF-IDF".parse::<Weighting>()?, Weighting::TfIdf);
/// assert_eq!("bm25".parse::<Weighting>()?, Weighting::Bm25 { k1: 1.2, b: 0.75 });
/// # Ok::<(), sparring::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Weighting {
    /// `count * (1 + ln((1 + n) / (1 + df)))`, and then each row over its Euclidean norm. This is
    /// scikit-learn's `TfidfTransformer` with its defaults.
    TfIdf,
    /// `ln(1 + (n - df + 0.5) / (df + 0.5)) * count * (k1 + 1) / (count + k1 * (1 - b + b * length / mean))`,
    /// where a row's length is its sum, and the mean is that of the corpus's lengths. These are the weights of
    /// the corpus alone. A row's score is their inner product with a query's counts.
    Bm25 {
        /// How slowly a count's weight levels off: from 0, where every count weighs the same, to 1e6.
        k1: f64,
        /// How much a long row is held back: from 0, not at all, to 1.
        b: f64,
    },
    /// `ln(1 + count)`.
    Log1p,
    /// 1 for each value that is not 0.
    Binary,
}

/// At this `k1`, BM25 is already linear in any count that people have.
const LARGEST_K1: f64 = 1e6;

impl Weighting {
    /// BM25 with its usual parameters: `k1` is 1.2, and `b` is 0.75.
    pub const BM25: Self = Self::Bm25 { k1: 1.2, b: 0.75 };

    const ALL: [Self; 4] = [Self::TfIdf, Self::BM25, Self::Log1p, Self::Binary];

    /// The metric that it is made for: the inner product for BM25, and else cosine.
    pub fn metric(self) -> Metric {
        if self.weighs_queries() { Metric::Cosine } else { Metric::InnerProduct }
    }

    /// Whether queries are weighed as the corpus is. Under BM25 they keep their counts.
    pub fn weighs_queries(self) -> bool {
        !matches!(self, Self::Bm25 { .. })
    }

    pub(crate) fn check(self) -> Result<()> {
        if let Self::Bm25 { k1, b } = self {
            ensure!((0.0..=LARGEST_K1).contains(&k1), "bm25: k1 is {k1}, but must be from 0 to {LARGEST_K1}");
            ensure!((0.0..=1.0).contains(&b), "bm25: b is {b}, but must be from 0 to 1");
        }
        Ok(())
    }

    /// Whether a weight depends on the corpus, and not on its own count alone.
    pub(crate) fn learns(self) -> bool {
        matches!(self, Self::TfIdf | Self::Bm25 { .. })
    }

    pub(crate) fn refuses_negatives(self) -> bool {
        matches!(self, Self::Bm25 { .. } | Self::Log1p)
    }

    /// The factor of a column in which `having` of the corpus's `rows` are not 0.
    pub(crate) fn idf(self, rows: f64, having: f64) -> f64 {
        match self {
            Self::TfIdf => 1.0 + ((1.0 + rows) / (1.0 + having)).ln(),
            Self::Bm25 { .. } => ((rows - having + 0.5) / (having + 0.5)).ln_1p(),
            Self::Log1p | Self::Binary => 1.0,
        }
    }
}

/// The name, without the parameters.
impl fmt::Display for Weighting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::TfIdf => "tfidf",
            Self::Bm25 { .. } => "bm25",
            Self::Log1p => "log1p",
            Self::Binary => "binary",
        })
    }
}

impl FromStr for Weighting {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.replace(['_', '-', ' '], "").to_lowercase();
        Self::ALL.into_iter().find(|weighting| weighting.to_string() == name).ok_or_else(|| {
            let names = Self::ALL.map(|weighting| weighting.to_string()).join(", ");
            Error::InvalidInput(format!("{text:?} is not a weighting; choose from {names}"))
        })
    }
}

pub(crate) struct Log1p;

impl Mapping for Log1p {
    fn apply<N: Number>(&self, count: N) -> N {
        count.ln_1p()
    }
}

pub(crate) struct Presence;

impl Mapping for Presence {
    fn apply<N: Number>(&self, count: N) -> N {
        N::select(count.is_zero(), N::zero(), N::one())
    }
}

/// From a row's length to the factor of its counts in BM25: `1 / (1 - b + b * length / mean)`.
pub(crate) struct Brevity {
    pub(crate) b: f64,
    pub(crate) mean: f64,
}

impl Mapping for Brevity {
    fn apply<N: Number>(&self, length: N) -> N {
        // A corpus without counts has no length to compare with, so every row is then of the mean length.
        let (base, slope) = if self.mean > 0.0 { (1.0 - self.b, self.b / self.mean) } else { (1.0, 0.0) };
        let divisor = N::parameter(base) + N::parameter(slope) * length;
        N::select(divisor.is_zero(), N::zero(), N::one() / divisor)
    }
}

/// BM25's curve, which rises from 0 toward `k1 + 1`, of a count that was scaled by its row's [`Brevity`].
pub(crate) struct Saturation {
    pub(crate) k1: f64,
}

impl Mapping for Saturation {
    fn apply<N: Number>(&self, count: N) -> N {
        let share = count / (count + N::parameter(self.k1));
        N::select(count.is_zero(), N::zero(), N::parameter(self.k1 + 1.0) * share)
    }
}
