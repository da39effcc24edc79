//! Distances and search on a GPU. `docs/engines.md` follows a query through these modules.

mod batch;
mod bounds;
#[cfg(test)]
pub(super) mod catalog;
mod collected;
mod direct;
mod engine;
mod metric_kernels;
mod planner;
mod postings;
mod results;
mod search;
mod shapes;
mod sink;
mod sorted_rows;
mod survey;
#[cfg(test)]
mod tests;
mod top_k;
mod tuning;

use self::direct::DirectEngine;
use self::engine::IndexEngine;
use self::planner::Planner;
use self::survey::Survey;
use super::Cuda;
use crate::algebra::number::Real;
use crate::backend::distances::{Corpus, Distances, Purpose};
use crate::backend::engine::{Choice, Engine, Engines};
use crate::data::compressed::Compressed;
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::cublas;

impl Distances for Cuda {
    fn first_invalid<T: Real>(&self, values: &Buffer<T>, floor: f64) -> Result<Option<usize>> {
        results::first_invalid(self, values.gpu(), floor)
    }

    fn pair_distances<T: Real>(
        &self,
        queries: &Compressed<T>,
        corpus: &Corpus<T>,
        pairs: &Pattern,
    ) -> Result<Buffer<T>> {
        direct::distances(self, queries, corpus, Some(pairs))
    }
}

impl Engines for Cuda {
    fn engine<T: Real>(
        &self,
        corpus: &Corpus<T>,
        purpose: Purpose,
        choice: Choice,
    ) -> Result<Box<dyn Engine<T>>> {
        let Some(estimator) = choice.estimator(corpus)? else {
            return Ok(Box::new(DirectEngine { gpu: self.gpu, corpus: corpus.clone() }));
        };
        let planner = Planner {
            limits: &self.gpu.limits,
            has_cublas: || cublas::library().is_ok(),
            metric: &corpus.measure.name,
            layout: estimator.layout(),
            purpose,
            choice,
        };
        let pattern = &corpus.rows.pattern;
        let may_bound =
            planner.reason_against_bounds(pattern.rows(), pattern.cols(), pattern.nnz()).is_none();
        match choice {
            Choice::Auto | Choice::Postings => {}
            Choice::Bounds { .. } if may_bound => {}
            _ => return Err(choice.refused(corpus)),
        }
        let programs = &self.gpu.programs;
        let is_first = !programs.is_known(&survey::source::<T>().untyped);
        let likely = if is_first { engine::likely_sources(&planner, corpus, may_bound) } else { Vec::new() };
        let engine = programs.while_compiling(likely, || {
            let survey = Survey::take(self, &corpus.rows, may_bound)?;
            IndexEngine::build(self, corpus, purpose, &survey, planner.plan_index(&survey.statistics))
        })?;
        Ok(Box::new(engine))
    }
}
