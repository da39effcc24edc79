//! The built-in metrics by name, and what turns any metric into one that is ready to run.

use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, OnceLock};

use super::formula::{Columns, Formula};
use super::hints::{Estimate, Hints};
use super::measure::Measure;
use super::metrics::{angles, differences, distributions, sets};
use crate::error::{Error, Result, ensure};

/// A built-in distance between a query `a` and a corpus row `b` over `d` columns.
///
/// Each is SciPy's metric of that name on the dense rows, unless it says otherwise.
/// `docs/metrics.md` has the accuracy, and the cases in which a definition divides by zero.
/// For a metric of your own, implement [`Formula`].
///
/// ```
/// use sparring::Metric;
///
/// assert_eq!("cityblock".parse::<Metric>()?, Metric::Manhattan);
/// assert_eq!(Metric::KlDivergence.to_string(), "kl_divergence");
/// # Ok::<(), sparring::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Metric {
    /// `1 - a.b / (|a| |b|)`. An empty row is at distance 1 from every other row.
    Cosine,
    /// The square root of the sum of `(a - b)^2`. Also `l2`.
    Euclidean,
    /// The sum of `(a - b)^2`.
    SqEuclidean,
    /// The sum of `|a - b|`. Also `l1` and `cityblock`.
    Manhattan,
    /// The `p`-th root of the sum of `|a - b|^p`, for a finite `p` from 0.01 up. Parsed, `p` is 2.
    Minkowski(f64),
    /// The largest `|a - b|`. Also `linf`.
    Chebyshev,
    /// The sum of `|a - b| / (|a| + |b|)`.
    Canberra,
    /// The sum of `|a - b|` over the sum of `|a + b|`.
    BrayCurtis,
    /// Cosine, once each row's mean is taken off. A constant row is at distance 1 from every other row.
    Correlation,
    /// `a.b`, a similarity: the largest ranks first, and a radius is a lower bound. Also `dot`.
    InnerProduct,
    /// The share of the `d` columns where the values differ.
    Hamming,
    /// The share of the columns nonzero in either row that are not nonzero in both.
    Jaccard,
    /// The columns nonzero in just one row, over the nonzeros of both.
    Dice,
    /// The share of the `d` columns that are not nonzero in both rows.
    RussellRao,
    /// The square root of the Jensen-Shannon divergence, in nats, of the rows scaled to sum 1.
    JensenShannon,
    /// The norm of `sqrt a - sqrt b` over `sqrt 2`, of the rows scaled to sum 1.
    Hellinger,
    /// The sum of `a ln(a / b)`, of the rows scaled to sum 1. Infinite where `b = 0 < a`.
    KlDivergence,
}

/// Each metric's name, then its aliases.
const NAMES: [(Metric, &[&str]); 17] = [
    (Metric::Cosine, &["cosine"]),
    (Metric::Euclidean, &["euclidean", "l2"]),
    (Metric::SqEuclidean, &["sqeuclidean"]),
    (Metric::Manhattan, &["manhattan", "l1", "cityblock", "taxicab"]),
    (Metric::Minkowski(2.0), &["minkowski", "lp"]),
    (Metric::Chebyshev, &["chebyshev", "linf"]),
    (Metric::Canberra, &["canberra"]),
    (Metric::BrayCurtis, &["braycurtis"]),
    (Metric::Correlation, &["correlation"]),
    (Metric::InnerProduct, &["inner_product", "dot"]),
    (Metric::Hamming, &["hamming"]),
    (Metric::Jaccard, &["jaccard"]),
    (Metric::Dice, &["dice"]),
    (Metric::RussellRao, &["russellrao"]),
    (Metric::JensenShannon, &["jensenshannon"]),
    (Metric::Hellinger, &["hellinger"]),
    (Metric::KlDivergence, &["kl_divergence", "kl"]),
];

impl Metric {
    /// Its place in [`NAMES`].
    fn number(self) -> usize {
        let same = |(known, _): &(Self, _)| std::mem::discriminant(known) == std::mem::discriminant(&self);
        NAMES.iter().position(same).expect("every metric has a name")
    }

    fn build(self, narrow: bool) -> Measure {
        use {angles::*, differences::*, distributions::*, sets::*};

        match self {
            Self::Cosine => self.pair(Cosine, CosineEstimate),
            Self::Euclidean => self.pair(Euclidean::<false>, EuclideanEstimate::<false>),
            Self::SqEuclidean => self.pair(Euclidean::<true>, EuclideanEstimate::<true>),
            Self::Manhattan => self.pair(Manhattan, Manhattan),
            Self::Minkowski(p) if p >= Minkowski::CHEBYSHEV_FROM => self.pair(Chebyshev, ChebyshevEstimate),
            Self::Minkowski(p) => {
                // The own sums and the terms must cancel, so both use the p that the terms can hold.
                self.pair(Minkowski(p), MinkowskiEstimate(if narrow { f64::from(p as f32) } else { p }))
            }
            Self::Chebyshev => self.pair(Chebyshev, ChebyshevEstimate),
            Self::Canberra => self.pair(Canberra, Canberra),
            Self::BrayCurtis => self.pair(BrayCurtis::<false>, BrayCurtis::<true>),
            Self::Correlation => self.pair(Correlation, CorrelationEstimate),
            Self::InnerProduct => self.pair(InnerProduct, InnerProduct),
            Self::Hamming => self.pair(Hamming, Hamming),
            Self::Jaccard => self.pair(Sets(Jaccard), Sets(Jaccard)),
            Self::Dice => self.pair(Sets(Dice), Sets(Dice)),
            Self::RussellRao => self.pair(Sets(RussellRao), Sets(RussellRao)),
            Self::JensenShannon => self.pair(JensenShannon, JensenShannonEstimate),
            Self::Hellinger => self.pair(Hellinger, HellingerEstimate),
            Self::KlDivergence => {
                let mut measure = self.pair(KlDivergence, KlSparseEstimate);
                measure.for_full_rows = Some(Arc::new(self.pair(KlDivergence, KlDenseEstimate)));
                measure
            }
        }
    }

    fn pair(self, definition: impl Formula, estimate: impl Estimate) -> Measure {
        let hints = estimate.hints();
        Measure::new(self.to_string(), Arc::new(definition), Arc::new(estimate), hints)
    }

    #[cfg(test)]
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        NAMES.into_iter().map(|(metric, _)| metric)
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(NAMES[self.number()].1[0])
    }
}

/// Takes a name or an alias, in any letter case, with or without `_` and `-`.
impl FromStr for Metric {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let plain = |name: &str| name.replace(['_', '-', ' '], "").to_lowercase();
        let found = NAMES.iter().find(|(_, names)| names.iter().any(|name| plain(name) == plain(text)));
        found.map(|&(metric, _)| metric).ok_or_else(|| {
            Error::InvalidInput(format!(
                "{text:?} is not a metric; choose from {}",
                NAMES.map(|(_, names)| names[0]).join(", ")
            ))
        })
    }
}

/// What operations take as a metric: a [`Metric`], or any [`Formula`].
pub trait IntoMetric: IntoMeasure {}

/// Other crates cannot name this, which seals [`IntoMetric`].
pub trait IntoMeasure {
    /// `narrow` says whether the values are `f32`.
    #[doc(hidden)]
    fn into_measure(self, narrow: bool) -> Result<Arc<Measure>>;

    /// The metric itself, unless it is a user's formula.
    #[doc(hidden)]
    fn built_in(&self) -> Option<Metric> {
        None
    }
}

impl IntoMetric for Metric {}

impl IntoMeasure for Metric {
    fn built_in(&self) -> Option<Metric> {
        Some(*self)
    }

    fn into_measure(self, narrow: bool) -> Result<Arc<Measure>> {
        if let Self::Minkowski(p) = self {
            ensure!(p.is_finite() && p >= 0.01, "minkowski needs a finite p of at least 0.01, not {p}");
            return Ok(Arc::new(self.build(narrow)));
        }
        // A measure keeps its CUDA text, which takes longer to write than a small job to run.
        static BUILT: [OnceLock<Arc<Measure>>; NAMES.len()] = [const { OnceLock::new() }; NAMES.len()];
        Ok(BUILT[self.number()].get_or_init(|| Arc::new(self.build(narrow))).clone())
    }
}

impl<F: Formula> IntoMetric for F {}

impl<F: Formula> IntoMeasure for F {
    fn into_measure(self, _: bool) -> Result<Arc<Measure>> {
        // In fixed point a small sum looks like none, so every pair that shares no column would
        // have to be recomputed.
        let hints = Hints { use_bound: F::COLUMNS == Columns::Union, ..Hints::NONE };
        let formula = Arc::new(self);
        Ok(Arc::new(Measure::new(std::any::type_name::<F>().into(), formula.clone(), formula, hints)))
    }
}
