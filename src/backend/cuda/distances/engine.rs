//! The engine that searches through an index: by bounds or by postings, as the planner says.

use once_cell::sync::OnceCell;

use super::batch::{Batch, batches};
use super::bounds::{self, BoundsIndex};
use super::metric_kernels::MetricKernels;
use super::planner::{IndexPlan, Planner};
use super::postings::{self, PostingsIndex};
use super::search::search;
use super::shapes::{PostingsShape, Precision};
use super::sink::List;
use super::sorted_rows::{self, SortedRows};
use super::survey::Survey;
use super::tuning::{BATCH_QUERIES, THREADS_FOR_ALL_SHAPES};
use crate::algebra::number::Real;
use crate::backend::cuda::Cuda;
use crate::backend::distances::{Corpus, Purpose, Request};
use crate::backend::engine::Engine;
use crate::data::compressed::Compressed;
use crate::data::neighbors::Neighbors;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::{AnySource, GpuLimits};

pub(super) struct IndexEngine<T> {
    plan: IndexPlan,
    rows: SortedRows<T>,
    bounds: Option<BoundsIndex>,
    /// Beside bounds, they are built by the first call that needs them.
    postings: OnceCell<PostingsIndex>,
}

/// What a plan compiles for its build, and for a search with this kind of list or else for all distances.
pub(super) fn sources<T: Real>(
    limits: &GpuLimits,
    kernels: &MetricKernels<T>,
    plan: &IndexPlan,
    list: Option<List>,
) -> Vec<AnySource> {
    let mut sources =
        [sorted_rows::sources(kernels), postings::sources(kernels, plan.postings, list)].concat();
    if let Some(((shape, _), list)) = plan.bounds.zip(list) {
        sources.extend(bounds::sources(limits, kernels, list));
        sources.extend(bounds::head_sources(limits, Some(shape)));
    }
    sources
}

/// What an index is likely to compile, as far as that is known before the survey. With threads to spare, it is also what
/// a corpus of any other shape would compile.
pub(super) fn likely_sources<T: Real>(
    planner: &Planner,
    corpus: &Corpus<T>,
    may_bound: bool,
) -> Vec<AnySource> {
    let Planner { limits, layout, purpose, .. } = *planner;
    let precision = Precision { layout, work_bytes: size_of::<T>() };
    let kernels = MetricKernels::<T>::new(&corpus.measure, precision);
    let has_spare_threads = rayon::current_num_threads() >= THREADS_FOR_ALL_SHAPES;
    let short_rows = planner.has_short_rows(corpus.rows.pattern.rows(), corpus.rows.pattern.nnz());
    let postings = |short_rows| {
        postings::sources(&kernels, PostingsShape::new(limits, precision, short_rows), usual_list(purpose))
    };

    let mut sources = [sorted_rows::sources(&kernels), postings(short_rows)].concat();
    if may_bound || (has_spare_threads && planner.reason_against_any_bounds().is_none()) {
        sources.extend(bounds::sources(limits, &kernels, List::Short));
        sources.extend(has_spare_threads.then(|| bounds::head_sources(limits, None)).into_iter().flatten());
    }
    if has_spare_threads && purpose == Purpose::Search {
        sources.extend(postings(!short_rows));
    }
    sources
}

fn usual_list(purpose: Purpose) -> Option<List> {
    (purpose == Purpose::Search).then_some(List::Short)
}

impl<T: Real> IndexEngine<T> {
    pub(super) fn build(
        session: &Cuda,
        corpus: &Corpus<T>,
        purpose: Purpose,
        survey: &Survey,
        plan: IndexPlan,
    ) -> Result<Self> {
        let kernels = MetricKernels::new(&corpus.measure, plan.precision);
        let sources = sources(&session.gpu.limits, &kernels, &plan, usual_list(purpose));
        session.gpu.programs.while_compiling(sources, || ());

        let rows = SortedRows::new(session, corpus, kernels, &survey.statistics, purpose)?;
        let bounds =
            plan.bounds.map(|(shape, _)| BoundsIndex::build(session, &rows, survey, shape)).transpose()?;
        let engine = Self { plan, rows, bounds, postings: OnceCell::new() };
        if engine.bounds.is_none() {
            engine.postings()?;
        }
        Ok(engine)
    }

    fn postings(&self) -> Result<&PostingsIndex> {
        self.postings.get_or_try_init(|| {
            PostingsIndex::build(&Cuda::new(self.rows.gpu)?, &self.rows, self.plan.postings)
        })
    }
}

impl<T: Real> Engine<T> for IndexEngine<T> {
    fn bytes(&self) -> usize {
        let bounds = self.bounds.as_ref().map_or(0, BoundsIndex::bytes);
        self.rows.bytes() + bounds + self.postings.get().map_or(0, PostingsIndex::bytes)
    }

    fn bytes_to_come(&self) -> usize {
        if self.postings.get().is_none() { self.plan.postings_bytes } else { 0 }
    }

    fn search(&self, queries: &Compressed<T>, request: &Request<T>) -> Result<Neighbors<T>> {
        let count = queries.pattern.rows();
        let k = request.radius.is_none().then_some(request.k);
        let bounds = self.bounds.as_ref().zip(self.plan.plan_call(count, queries.pattern.nnz(), k));
        if bounds.is_none() {
            // The scratch of their build is freed before that of the search is taken.
            self.postings()?;
        }
        let session = &Cuda::new(self.rows.gpu)?;
        search(session, &self.rows.corpus, count, request, |range, sink| {
            let most = bounds.map_or(sink.most_queries(), |(bounds, _)| bounds.most_queries(sink));
            batches(&queries.pattern, range, most)?.into_iter().try_for_each(|part| {
                let batch = Batch::new(session, &self.rows, queries, part)?;
                let Some((bounds, costs)) = bounds else {
                    return self.postings()?.search(session, &batch, None, request, sink);
                };
                match bounds.search(session, &batch, costs, request, sink)? {
                    Some(deferred) => {
                        self.postings()?.search(session, &batch, Some(&deferred), request, sink)
                    }
                    None => Ok(()),
                }
            })
        })
    }

    fn distances(&self, queries: &Compressed<T>) -> Result<Buffer<T>> {
        let postings = self.postings()?;
        let session = &Cuda::new(self.rows.gpu)?;
        let count = queries.pattern.rows();
        let mut out = session.alloc::<T>(count * self.rows.count())?;
        for part in batches(&queries.pattern, 0..count, BATCH_QUERIES)? {
            let batch = Batch::new(session, &self.rows, queries, part)?;
            // SAFETY: `out` has a cell for each pair.
            unsafe { postings.distances(session, &batch, &mut out)? };
        }
        Ok(out.into())
    }
}
