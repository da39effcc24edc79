//! The nearest few rows by the [prefix filter](crate::backend::join), with a threshold that rises as a query's list
//! fills. It serves cosine and the inner product, and wins on short rows that have rare columns, such as names.
//!
//! A query takes its columns from rarest to commonest, and stops when its rest can no longer reach the threshold. A row
//! that it meets is bounded from their two sketches, and only then multiplied. The direct engine scores the few best.

mod index;
mod planner;
mod probe;

pub(super) use self::planner::PrefixPlan;
use self::probe::Prober;
use super::index::InvertedIndex;
use super::lists::Searcher;
use super::ranking::Collector;
use super::rows::DirectScorer;
use super::sweep::Sweep;
use crate::algebra::number::Real;
use crate::backend::distances::Corpus;
use crate::data::compressed::Compressed;
use crate::error::Result;
use crate::runtime::host;

/// One thread's scratch.
pub(super) struct PrefixSearcher<'a, T> {
    plan: &'a PrefixPlan,
    prober: Prober<'a, T>,
    direct: DirectScorer<'a, T>,
    sweep: Sweep<'a, T>,
}

impl<'a, T: Real> PrefixSearcher<'a, T> {
    pub(super) fn new(
        plan: &'a PrefixPlan,
        queries: &'a Compressed<T>,
        corpus: &'a Corpus<T>,
        index: &'a InvertedIndex,
    ) -> Result<Self> {
        Ok(Self {
            plan,
            prober: Prober::new(&plan.index, queries, corpus, &index.copies)?,
            direct: DirectScorer::new(queries, corpus),
            sweep: Sweep::new(queries, corpus, index)?,
        })
    }
}

impl<T: Real> Searcher for PrefixSearcher<'_, T> {
    fn search(&mut self, collectors: &mut [&mut Collector]) -> Result<()> {
        let copies = &self.sweep.scorer.index.copies;
        let mut left = host::with_capacity(collectors.len())?;
        for collector in collectors {
            let Some(rows) = self.prober.candidates(collector, self.plan.budget)? else {
                left.push(&mut **collector);
                continue;
            };
            for row in rows {
                let key = self.direct.key(collector.query, row)?;
                collector.offer(key)?;
                collector.offer_copies(key, copies.of(row))?;
            }
        }
        self.sweep.search(&mut left)
    }
}
