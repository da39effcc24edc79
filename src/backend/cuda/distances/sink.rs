//! What a kernel of search takes beside its index: which rows it may return, and where they go.

use super::collected::{Collected, RawCollector};
use super::top_k::{RawTopK, TopK};
use super::tuning::BATCH_QUERIES;
use crate::algebra::number::Real;
use crate::backend::cuda::views::{RawBitmap, RawCsr, RawNumbering, RawPattern};
use crate::backend::distances::{Filter, Request};
use crate::error::Result;
use crate::runtime::cuda::source::NONE;
use crate::runtime::cuda::{Argument, Ptr, Session, twin};

/// The class of `lists.cuh` that a kernel is compiled with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum List {
    Short,
    Long,
    Open,
}

impl List {
    pub(super) fn prelude(self) -> String {
        format!("typedef class {self:?}List List;\n")
    }
}

pub(super) enum Sink<'a, T> {
    /// With a flag for a list that should be full, and is not.
    TopK(&'a mut TopK<T>, Ptr<'a, u32>),
    Collected(&'a mut Collected),
}

impl<T: Real> Sink<'_, T> {
    pub(super) fn list(&self) -> List {
        match self {
            Self::TopK(top_k, _) if top_k.is_short() => List::Short,
            Self::TopK(_, _) => List::Long,
            Self::Collected(_) => List::Open,
        }
    }

    /// The size of a finished list of keys, which each part of a split query leaves behind.
    pub(super) fn list_bytes(&self) -> usize {
        match self {
            Self::TopK(top_k, _) => top_k.list_bytes(),
            Self::Collected(_) => 0,
        }
    }

    /// The shared memory of a list, in a block of this many threads.
    pub(super) fn shared_bytes(&self, threads: usize) -> usize {
        match self {
            Self::TopK(top_k, _) => top_k.shared_bytes(threads),
            Self::Collected(_) => 0,
        }
    }

    /// The most queries in a batch. A launch may have twice as many blocks.
    pub(super) fn most_queries(&self) -> usize {
        match self {
            Self::TopK(top_k, _) => top_k.most_queries(),
            Self::Collected(_) => BATCH_QUERIES,
        }
    }

    /// The most memory that it takes beside the result.
    pub(super) fn scratch_bytes(&self) -> usize {
        match self {
            Self::TopK(top_k, _) => top_k.scratch_bytes(),
            Self::Collected(found) => found.bytes(),
        }
    }

    /// The sink as a launch of this many blocks takes it.
    pub(super) fn bind<'a>(&'a mut self, session: &'a Session, blocks: usize) -> Result<RawSink<'a, T>> {
        Ok(match self {
            Self::TopK(top_k, any_short) => {
                RawSink { top_k: top_k.bind(session, blocks, *any_short)?, found: RawCollector::default() }
            }
            Self::Collected(found) => {
                RawSink { top_k: RawTopK::default(), found: (&mut **found).lower(session)? }
            }
        })
    }
}

twin! {
    /// `Sink` of `lists.cuh`.
    pub(super) struct RawSink<'a, T> as Sink {
        top_k: RawTopK<'a, T>,
        found: RawCollector<'a>,
    }
}

twin! {
    /// `Filter` of `ranking.cuh`. It is only ever part of a `Selection`.
    pub(crate) struct RawFilter<'a, T> from<T: Real> filter: &'a Filter<'a, T> {
        numbering: RawNumbering<'a> = filter.numbering,
        removed: RawBitmap<'a> = filter.removed,
        among: RawBitmap<'a> = filter.among,
        queries: RawCsr<'a, T> = filter.overlap.map(|overlap| overlap.queries),
        rows: RawCsr<'a, T> = filter.overlap.map(|overlap| overlap.rows),
    }
}

twin! {
    /// `Selection` of `ranking.cuh`.
    pub(crate) struct RawSelection<'a, T> as Selection
    from<T: Real> request: &'a Request<'a, T> {
        excluded: RawPattern<'a> = request.excluded.map(|(pattern, _)| pattern),
        filter: RawFilter<'a, T> = &request.filter,
        radii: Ptr<'a, T> = request.radii.map(|radii| radii.gpu()),
        radius: f64 = request.radius.map_or(f64::NAN, Into::into),
        first_excluded: u32 = request.excluded.map_or(0, |(_, first)| first as u32),
        first_self: u32 = request.first_self.and_then(|row| row.try_into().ok()).unwrap_or(NONE),
        is_filtered: u32 = u32::from(!request.filter.is_idle()),
        needs_shared_entry: u32 = u32::from(request.filter.needs_shared_entry()),
    }
}
