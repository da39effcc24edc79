//! The planner chooses the engine on a GPU: [`Planner::plan_index`] once for a corpus, and
//! [`IndexPlan::plan_call`] once for each search. Both are pure functions of statistics, and log their reasons.

mod costs;
mod profile;
#[cfg(test)]
mod tests;

use std::iter::successors;

use self::costs::CostModel;
pub(super) use self::costs::{CallCosts, WorkBudget};
use self::profile::Profile;
use super::shapes::{BoundsShape, HEAD_STEP, PostingsShape, Precision, own_heads};
use super::survey::{Statistics, SurveyCounts};
use super::tuning::{SHORT_ROWS, WIDEST_OWN_HEAD};
use crate::algebra::hints::Lift;
use crate::algebra::split::Layout;
use crate::backend::distances::Purpose;
use crate::backend::engine::Choice;
use crate::runtime::cuda::GpuLimits;

/// The `k` that an index is planned for, and that a search by radius is taken to have.
const USUAL_K: usize = 10;

/// The cost model is rough, so bounds are built only if they should be this many times as quick. Once built,
/// they serve a call if they should be this many: a batch takes longer than its mean query would say.
const SPEEDUP_TO_BUILD: f64 = 1.45;
const SPEEDUP_TO_USE: f64 = 1.2;

/// Where a row's own size does not count against it, as under cosine, only its bound can rule it out. On
/// rows with no near neighbors that leaves about three times as many to score, so bounds need more in hand.
const SPEEDUP_TO_BUILD_ON_BOUNDS_ALONE: f64 = 1.55;

/// Heads for cuBLAS grow by this factor, in multiples of this many columns, up to the widest.
const WIDE_GROWTH: f64 = 1.2;
const WIDE_STEP: usize = 256;
const WIDEST_HEAD: usize = 1 << 15;

/// Terms are widened if one sampled row in this many points the same way as another.
const ROWS_PER_PARALLEL_ROW: usize = 16;

/// From this length on, the rounding of `f32` terms leaves a Euclidean distance open between two rows whose cosine is
/// 0.95, as that of mostly full rows without negative values often is.
const LONG_EUCLIDEAN_ROW: usize = 1024;

/// All that a plan depends on, beside the corpus.
pub(super) struct Planner<'a> {
    pub(super) limits: &'a GpuLimits,
    /// It loads a large library, so it is asked only about a plan that needs it.
    pub(super) has_cublas: fn() -> bool,
    pub(super) metric: &'a str,
    pub(super) layout: Layout,
    pub(super) purpose: Purpose,
    pub(super) choice: Choice,
}

/// What to build for a corpus. Where there are bounds, the postings wait for the first call that needs them.
#[derive(Clone, Copy)]
pub(super) struct IndexPlan {
    pub(super) precision: Precision,
    pub(super) postings: PostingsShape,
    /// About the most memory that postings take which are built later.
    pub(super) postings_bytes: usize,
    pub(super) bounds: Option<(BoundsShape, CostModel)>,
    /// A test chose the engine, which then takes every query that it can.
    is_forced: bool,
}

impl Planner<'_> {
    /// Why a corpus of this size gets no bounds, whatever it holds. Its columns then need not be counted.
    pub(super) fn reason_against_bounds(
        &self,
        rows: usize,
        columns: usize,
        entries: usize,
    ) -> Option<&'static str> {
        let has_few_products =
            self.choice == Choice::Auto && self.has_short_rows(rows, entries) && columns > WIDEST_OWN_HEAD;
        self.reason_against_any_bounds().or(has_few_products.then_some("short rows have few products"))
    }

    /// Why no corpus gets bounds.
    pub(super) fn reason_against_any_bounds(&self) -> Option<&'static str> {
        if self.purpose != Purpose::Search {
            Some("all distances are wanted")
        } else if self.layout.lift.is_none() || !self.layout.bounded {
            Some("the metric has no upper bound")
        } else {
            (self.choice == Choice::Postings).then_some("it was asked for")
        }
    }

    /// Whether the postings engine searches with its smaller blocks.
    pub(super) fn has_short_rows(&self, rows: usize, entries: usize) -> bool {
        self.purpose == Purpose::Search && entries < SHORT_ROWS * rows
    }

    pub(super) fn plan_index(&self, corpus: &Statistics) -> IndexPlan {
        let metric = self.metric;
        let reason_to_widen = self.reason_to_widen(corpus).inspect(|reason| {
            log::debug!("{metric} is computed in f64 for this corpus, as {reason}");
        });
        let work_bytes = if reason_to_widen.is_some() { size_of::<f64>() } else { corpus.value_bytes };
        let precision = Precision { layout: self.layout, work_bytes };
        let postings =
            PostingsShape::new(self.limits, precision, self.has_short_rows(corpus.rows, corpus.entries));
        let is_forced = self.choice != Choice::Auto;
        let mut plan = IndexPlan { precision, postings, postings_bytes: 0, bounds: None, is_forced };
        if let Some(reason) = self.reason_against_bounds(corpus.rows, corpus.columns, corpus.entries) {
            log::debug!("{metric} goes through the postings engine, as {reason}");
            return plan;
        }

        let profile = Profile::new(corpus, precision, postings);
        let Some((shape, model, speedup)) = self.quickest_bounds(&profile) else {
            log::debug!("{metric} goes through the postings engine, as no bounds fit the memory");
            return plan;
        };
        if self.is_worth_building(speedup) || is_forced {
            log::debug!(
                "{metric} goes through the bounds engine, as it should be {speedup:.2} times as quick: \
                 {shape:?}"
            );
            plan.bounds = Some((shape, model));
            plan.postings_bytes = profile.postings_bytes();
        } else {
            log::debug!(
                "{metric} goes through the postings engine, as bounds would be only {speedup:.2} times as quick"
            );
        }
        plan
    }

    fn is_worth_building(&self, speedup: f64) -> bool {
        let size_counts = self.layout.screen.is_some_and(|screen| screen.offset.is_some());
        speedup > if size_counts { SPEEDUP_TO_BUILD } else { SPEEDUP_TO_BUILD_ON_BOUNDS_ALONE }
    }

    /// Why terms in `f32` would leave many pairs to be computed directly, if they would.
    fn reason_to_widen(&self, corpus: &Statistics) -> Option<&'static str> {
        let SurveyCounts { longest_row, long_rows, signed_rows, extreme_rows, parallel_rows, .. } =
            corpus.found;
        // Only a Euclidean distance is a difference of norms and an inner product, which cancels.
        let is_euclidean = self.layout.shift_free && matches!(self.layout.lift, Some(Lift::Identity));
        let has_full_rows = longest_row as usize > LONG_EUCLIDEAN_ROW.max(corpus.columns / 2);
        if self.layout.counts {
            (corpus.columns > 1 << f32::MANTISSA_DIGITS)
                .then_some("the number of columns is not exact in f32")
        } else if extreme_rows > 1 && !self.layout.scale_free {
            Some("its values are very large or very small")
        } else if parallel_rows as usize * ROWS_PER_PARALLEL_ROW > corpus.samples() {
            Some("its rows nearly point one way")
        } else if is_euclidean && has_full_rows && signed_rows == 0 {
            Some("it has long, mostly full rows")
        } else {
            (long_rows > 1).then_some("it has very long rows")
        }
    }

    /// Of the shapes that fit the memory, the quickest for many queries like the corpus's rows, with its
    /// speedup over the postings engine.
    fn quickest_bounds(&self, profile: &Profile) -> Option<(BoundsShape, CostModel, f64)> {
        let corpus = profile.statistics;
        let price = |shape| {
            let model = CostModel::new(self.limits, profile, shape);
            (
                shape,
                model,
                model.of_call(corpus.entries as f64 / corpus.rows as f64, USUAL_K).speedup(usize::MAX),
            )
        };
        if let Choice::Bounds { head, bucket } = self.choice {
            return Some(price(BoundsShape::new(self.limits, corpus, head, bucket)));
        }
        let widest = corpus.columns.next_multiple_of(HEAD_STEP).clamp(HEAD_STEP, WIDEST_HEAD);
        let wider = |&head: &usize| {
            (head < widest).then(|| ((head as f64 * WIDE_GROWTH) as usize).next_multiple_of(WIDE_STEP))
        };
        let wide = successors(Some(WIDEST_OWN_HEAD), wider).map(|head| (head, 1));
        let shapes = own_heads()
            .chain(wide)
            .map(|(head, bucket)| BoundsShape::new(self.limits, corpus, head.min(widest), bucket));

        let room = profile.room_for_bounds();
        let mut fitting: Vec<_> =
            shapes.filter(|&shape| profile.bounds_bytes(shape) <= room).map(price).collect();
        fitting.sort_by(|(.., a), (.., b)| b.total_cmp(a));
        fitting.into_iter().find(|&(shape, _, speedup)| {
            !shape.by_cublas || !self.is_worth_building(speedup) || (self.has_cublas)()
        })
    }
}

impl IndexPlan {
    /// The costs that the bounds engine is to keep to, or `None` if the postings engine takes the call.
    /// The call has at least one query, and no `k` if it is by radius.
    pub(super) fn plan_call(&self, queries: usize, entries: usize, k: Option<usize>) -> Option<CallCosts> {
        let (_, model) = self.bounds?;
        let costs = model.of_call(entries as f64 / queries as f64, k.unwrap_or(USUAL_K));
        if self.is_forced {
            return Some(costs.without_budget());
        }
        let speedup = costs.speedup(queries);
        let engine = if speedup > SPEEDUP_TO_USE { "bounds" } else { "postings" };
        log::debug!(
            "search: the {engine} engine answers, as bounds should be {speedup:.2} times as quick \
             for {queries} queries"
        );
        (speedup > SPEEDUP_TO_USE).then_some(costs)
    }
}
