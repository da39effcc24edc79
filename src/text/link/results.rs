//! What linking finds, and how it decided.

use std::fmt;

/// What a [`Linker`](super::Linker) found, with the weights and the cut that it chose.
#[derive(Clone, Debug)]
pub struct Linked<F> {
    found: F,
    weights: Vec<(String, f64)>,
    cut: Cut,
}

/// What records had to reach to be linked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cut {
    /// This similarity. Within one table, it is the mean similarity between two groups that were joined.
    Similarity(f64),
    /// This margin, which is a pair's similarity less half that of its rivals: the best other candidates of its rows. It is
    /// infinite if no pair stood out.
    Margin(f64),
}

impl<F> Linked<F> {
    pub(super) fn new(found: F, cut: Cut, names: Vec<String>, weights: &[f32]) -> Self {
        let total = weights.iter().copied().map(f64::from).sum::<f64>().max(f64::MIN_POSITIVE);
        Self {
            found,
            cut,
            weights: names
                .into_iter()
                .zip(weights)
                .map(|(name, &own)| (name, f64::from(own) / total))
                .collect(),
        }
    }

    /// The links, or each row's group.
    pub fn found(&self) -> &F {
        &self.found
    }

    /// The same, without a copy.
    pub fn into_found(self) -> F {
        self.found
    }

    /// Each column that was compared, by its name in the left table, with its share of the weight.
    pub fn weights(&self) -> &[(String, f64)] {
        &self.weights
    }

    /// What records had to reach.
    pub fn cut(&self) -> Cut {
        self.cut
    }
}

impl fmt::Display for Cut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Similarity(least) => write!(f, "a similarity of {least:.2}"),
            Self::Margin(least) if least.is_finite() => write!(f, "a margin of {least:.2} over the rivals"),
            Self::Margin(_) => f.write_str("no pair stands out from its rivals"),
        }
    }
}
