//! Distances and search on the CPU. Queries are shared among threads, and every result is computed in
//! `f64`. `docs/engines-cpu.md` explains the index.

mod accumulator;
mod cells;
mod columns;
mod copies;
mod engine;
mod filter;
mod groups;
mod guess;
mod gustavson;
mod head;
mod index;
mod lists;
mod lopsided;
mod passes;
mod planner;
mod postings;
mod prefix;
mod products;
pub(super) mod ranking;
mod rows;
mod scoring;
mod screen;
mod summaries;
mod sums;
mod sweep;
mod touched;
mod tuning;

use rayon::prelude::*;

use self::engine::IndexEngine;
use self::gustavson::GustavsonEngine;
use self::rows::DirectEngine;
use super::Cpu;
use crate::algebra::number::Real;
use crate::backend::distances::{Corpus, Distances, Purpose};
use crate::backend::engine::{Choice, Engine, Engines};
use crate::data::compressed::Compressed;
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::host::GRAIN;

impl Distances for Cpu {
    fn first_invalid<T: Real>(&self, values: &Buffer<T>, floor: f64) -> Result<Option<usize>> {
        let is_invalid = |&value: &T| !(value.into().is_finite() & (value.into() >= floor));
        // Without an early exit, the test of a piece is vector code.
        let has_invalid = |piece: &[T]| piece.iter().fold(false, |any, value| any | is_invalid(value));
        let first = values.host().par_chunks(GRAIN).position_first(has_invalid).map(|piece| piece * GRAIN);
        Ok(first.and_then(|first| Some(first + values.host()[first..].iter().position(is_invalid)?)))
    }

    fn pair_distances<T: Real>(
        &self,
        queries: &Compressed<T>,
        corpus: &Corpus<T>,
        pairs: &Pattern,
    ) -> Result<Buffer<T>> {
        rows::pair_distances(queries, corpus, pairs).map(Buffer::from)
    }
}

impl Engines for Cpu {
    fn engine<T: Real>(
        &self,
        corpus: &Corpus<T>,
        purpose: Purpose,
        choice: Choice,
    ) -> Result<Box<dyn Engine<T>>> {
        let Some(estimator) = choice.estimator(corpus)? else {
            return Ok(Box::new(DirectEngine(corpus.clone())));
        };
        if matches!(choice, Choice::Bounds { .. } | Choice::Gemm { .. })
            && estimator.layout().screen.is_none()
        {
            return Err(choice.refused(corpus));
        }
        if planner::suits_gustavson(corpus, estimator.layout(), purpose, choice)? {
            return Ok(Box::new(GustavsonEngine::new(corpus)?));
        }
        Ok(Box::new(IndexEngine::new(corpus, estimator, purpose, choice)?))
    }
}
