//! Distances and search on a GPU: picks the engine. `docs/engines.md` explains each.

mod ahead;
mod batch;
mod bounds;
#[cfg(test)]
pub(super) mod catalog;
mod collected;
mod design;
mod direct;
mod places;
mod postings;
mod search;
mod sink;
mod sorted_rows;
mod survey;
#[cfg(test)]
mod tests;
mod tuning;

use std::sync::Arc;

use self::bounds::{Bounds, Forecast, Surveyed};
use self::design::Design;
use self::direct::DirectEngine;
use self::postings::Postings;
use self::sorted_rows::SortedRows;
use self::survey::Survey;
use self::tuning::{SHORT_ROWS, WIDEST_OWN_HEAD};
use super::Cuda;
use crate::algebra::number::Real;
use crate::backend::distances::{Corpus, Distances, Purpose};
use crate::backend::engine::{Choice, Engine, Engines};
use crate::data::compressed::Compressed;
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::kernels::results::{ANY_INVALID, FIND_INVALID, ResultsCu};
use crate::runtime::cuda::readback::read_back;
use crate::runtime::cuda::source::Source;

fn results_source<T: Real>(similarity: bool) -> Source<ResultsCu, T> {
    Source::with_values(&format!("constexpr bool SIMILARITY = {similarity};"))
}

impl Distances for Cuda {
    fn first_invalid<T: Real>(&self, values: &Buffer<T>, floor: f64) -> Result<Option<usize>> {
        let count = values.len();
        let source = results_source::<T>(false);
        // SAFETY: the count is the array's own, and the kernel writes one number.
        let any: Vec<u32> = unsafe {
            read_back(self, 1, |any| {
                self.for_each(&source, ANY_INVALID, count, (values.gpu(), count as u32, floor, any))
            })?
        };
        if any == [0] {
            return Ok(None);
        }
        let mut first = self.alloc::<u32>(1)?;
        self.fill_bytes(&mut first, u8::MAX)?;
        let arguments = (values.gpu(), count as u32, floor, &mut first);
        // SAFETY: the count is the array's own.
        unsafe { self.for_each(&source, FIND_INVALID, count, arguments)? };
        Ok(Some(self.item(&first, 0)? as usize))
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
        let name = &corpus.measure.name;
        let pattern = &corpus.rows.pattern;
        let layout = match (choice, &corpus.measure.estimator) {
            (Choice::Direct, _) | (Choice::Auto, None) => {
                log::debug!(
                    "{name} goes through the direct engine, as it does not split or the queries are few"
                );
                return Ok(Box::new(DirectEngine { gpu: self.gpu, corpus: corpus.clone() }));
            }
            (_, None) => return Err(choice.refused(corpus)),
            (_, Some(estimator)) => estimator.layout(),
        };
        // Short rows over many columns have too few products for bounds to save any.
        let has_products = pattern.nnz() >= SHORT_ROWS * pattern.rows() || pattern.cols() <= WIDEST_OWN_HEAD;
        let applies = purpose == Purpose::Search && layout.lift.is_some() && layout.bounded;
        let may_bound = applies && (has_products || choice != Choice::Auto);
        let survey = Survey::take(self, &corpus.rows, may_bound)?;
        let reason_to_widen = survey.reason_to_widen(layout, pattern.cols());
        if let Some(reason) = reason_to_widen {
            log::debug!("{name} is computed in f64 for this corpus, as {reason}");
        }
        let design = Design::new::<T>(&corpus.measure, layout, reason_to_widen.is_some());

        let limits = &self.gpu.limits;
        let (shape, forecast) = match choice {
            Choice::Auto if may_bound => {
                let forecast = Forecast::best(&Surveyed::new::<T>(limits, pattern, &design, &survey));
                (forecast.map(|forecast| forecast.shape), forecast)
            }
            Choice::Auto | Choice::Postings => (None, None),
            Choice::Bounds { head, bucket } if may_bound => {
                (Some(bounds::Shape::new(limits, pattern.rows(), head, bucket)), None)
            }
            _ => return Err(choice.refused(corpus)),
        };

        if choice == Choice::Auto {
            ahead::compile::<T>(self, &design, pattern, purpose, shape);
        }
        let rows = Arc::new(SortedRows::new(self, corpus, design, &survey, purpose)?);
        let Some(shape) = shape else {
            let reason = if applies { "bounds promise little on this corpus" } else { "bounds do not apply" };
            log::debug!("{name} goes through the postings engine, as {reason}");
            return Ok(Box::new(Postings::build(self, rows)?));
        };
        let gain = forecast.map_or(1.0, |forecast| forecast.gain());
        log::debug!(
            "{name} goes through the bounds engine, which should be {gain:.1} times as quick: {shape:?}"
        );
        Ok(Box::new(Bounds::build(self, rows, &survey, shape, forecast)?))
    }
}
