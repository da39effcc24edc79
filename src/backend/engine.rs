//! An engine is a corpus made ready for queries. Each back end has several, and its
//! `distances/planner` picks by the data.

#[cfg(test)]
mod tests;
#[cfg(test)]
pub(super) mod workloads;

use super::distances::{Corpus, Purpose, Request};
use crate::algebra::estimator::Estimator;
use crate::algebra::number::Real;
use crate::data::compressed::Compressed;
use crate::data::neighbors::Neighbors;
use crate::error::{Error, Result};
use crate::runtime::buffer::Buffer;

/// The queries were checked against the corpus, and there is at least one.
pub(crate) trait Engine<T>: Send + Sync {
    /// The memory that it takes beside the corpus.
    fn bytes(&self) -> usize;

    /// About the most memory that later calls may add to that, on a GPU.
    fn bytes_to_come(&self) -> usize {
        0
    }

    fn search(&self, queries: &Compressed<T>, request: &Request<T>) -> Result<Neighbors<T>>;

    /// An engine for just one search of `count` queries, of which these are some, if building it would save time.
    fn for_search(
        &self,
        _: &Compressed<T>,
        _: &Request<T>,
        _count: usize,
    ) -> Result<Option<Box<dyn Engine<T>>>> {
        Ok(None)
    }

    /// The distance of each query to each row, query after query.
    fn distances(&self, queries: &Compressed<T>) -> Result<Buffer<T>>;
}

/// Which engine to build. The library asks for `Auto` or `Direct`, and tests force the others.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(dead_code)]
pub(crate) enum Choice {
    /// The one that suits the data.
    Auto,
    /// No index: each pair is computed from its two rows.
    Direct,
    /// An inverted index, whose postings are all added.
    Postings,
    /// The `head` most frequent columns are only bounded, for `bucket` rows at a time. It needs a lift.
    Bounds { head: usize, bucket: usize },
    /// The CPU bounds the `head` most frequent columns by a dense matrix product. It needs a lift.
    Gemm { head: usize },
    /// As `Auto`, but the CPU takes a search through its prefix engine wherever it can, and gives up no query as slow.
    Prefix,
}

impl Choice {
    /// The form of the metric that goes through an index, or `None` if the direct engine is to serve.
    pub(super) fn estimator<T>(self, corpus: &Corpus<T>) -> Result<Option<&dyn Estimator>> {
        let reason = match (self, corpus.measure.estimator.as_deref()) {
            (Self::Direct, _) => "an index would not repay its build",
            (Self::Auto, None) => "its formula does not split",
            (_, None) => return Err(self.refused(corpus)),
            (_, estimator) => return Ok(estimator),
        };
        log::debug!("{} goes through the direct engine, as {reason}", corpus.measure.name);
        Ok(None)
    }

    /// The error of a back end that cannot build this engine for a corpus.
    pub(super) fn refused<T>(self, corpus: &Corpus<T>) -> Error {
        Error::InvalidInput(format!("the engine {self:?} cannot serve {}", corpus.measure.name))
    }
}

pub(crate) trait Engines {
    /// The engine keeps a clone of the corpus, which has at least one row unless the choice is `Direct`.
    fn engine<T: Real>(
        &self,
        corpus: &Corpus<T>,
        purpose: Purpose,
        choice: Choice,
    ) -> Result<Box<dyn Engine<T>>>;
}
