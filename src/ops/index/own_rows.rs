//! Putting a query's own row at the head of its list, when the queries are rows of the corpus.
//!
//! An engine does not know which row a query is. So it may put copies with lower numbers before that row, or
//! fill the list with them. And it puts a row with no direction at distance 1 from itself. A removed
//! row is searched as an empty query, and its list is dropped here.

use std::ops::Range;

use rayon::prelude::*;

use super::queries::CheckedQueries;
use super::search::Search;
use crate::algebra::number::Real;
use crate::backend::dispatch;
use crate::backend::structure::{Structure, offsets_of};
use crate::backend::values::Norm;
use crate::data::compressed::{Compressed, Csr};
use crate::data::neighbors::Neighbors;
use crate::error::{Result, check_size};
use crate::runtime::buffer::Buffer;
use crate::runtime::host;

/// A thread rewrites the lists of at least this many queries.
const QUERIES_PER_TASK: usize = 1024;

impl<T: Real> CheckedQueries<T> {
    /// The lists of the queries at some positions, each with its own row where the search wants that.
    pub(super) fn place_own_rows(
        &self,
        search: &Search,
        (positions, queries): (&Range<usize>, &Compressed<T>),
        found: Neighbors<T>,
    ) -> Result<Neighbors<T>> {
        let hints = self.index.setup.measure.hints;
        let has_removed = self.are_own_rows() && self.index.live_rows() < self.count;
        let places_own =
            search.self_first || (self.are_own_rows() && hints.needs_direction && !search.exclude_self);
        if !(places_own || has_removed) {
            return Ok(found);
        }
        let first = search.numbers_of(positions).start as u32;
        let are_alike = self.index.weighs_both_alike();
        let is_own_at_zero = are_alike && hints.zero_if_equal;
        if is_own_at_zero && !has_removed && all_start_at_zero(&found, search.self_first.then_some(first))? {
            return Ok(found);
        }
        let lists = found.to_host()?;
        let is_admitted = self.admitted(search, positions, queries)?;

        // The distance at which a query's own row is to be put first, unless the list stays as it is.
        let new_head = |query: usize| {
            let (own, ids, distances) = (first + query as u32, lists.ids(query), lists.distances(query));
            let listed = ids.iter().position(|&id| id == own).map(|place| distances[place]);
            let best = distances.first().copied();
            let distance = match listed {
                _ if !places_own || !is_admitted[query] => None,
                _ if is_own_at_zero => Some(T::zero()),
                None if are_alike && hints.nearest_to_itself => best,
                listed => listed.filter(|_| listed == best),
            };
            distance.filter(|_| distance != best || (search.self_first && ids[0] != own))
        };
        let heads = host::tabulate(lists.len(), new_head)?;
        if !has_removed && heads.iter().all(Option::is_none) {
            return Ok(found);
        }

        let list = |query: usize| {
            let head = heads[query].map(|distance| (first + query as u32, distance));
            let old = lists.ids(query).iter().copied().zip(lists.distances(query).iter().copied());
            let others = old.filter(move |&(id, _)| head.is_none_or(|(own, _)| id != own));
            let is_removed = has_removed && !self.index.contains(first as usize + query);
            head.into_iter().chain(others).take(if is_removed { 0 } else { search.k.unwrap_or(usize::MAX) })
        };
        let lengths = host::tabulate(lists.len(), |query| list(query).count())?.into_iter();
        let offsets =
            offsets_of(lengths, |total| check_size("the number of neighbors in one result", total))?;
        let total = offsets[lists.len()] as usize;
        let (mut ids, mut distances) = (host::for_overwrite(total)?, host::for_overwrite(total)?);
        let places = (host::cut(&mut ids, &offsets)?, host::cut(&mut distances, &offsets)?);
        places.into_par_iter().enumerate().with_min_len(QUERIES_PER_TASK).for_each(|(query, places)| {
            let places = places.0.iter_mut().zip(places.1);
            places.zip(list(query)).for_each(|((id, distance), item)| (*id, *distance) = item);
        });
        let device = found.device();
        Ok(Neighbors {
            corpus_rows: found.corpus_rows,
            offsets: Buffer::from_vec(&device, offsets)?,
            ids: Buffer::from_vec(&device, ids)?,
            distances: Buffer::from_vec(&device, distances)?,
        })
    }

    /// For each query, whether its own row is live and passes the search's filters.
    fn admitted(
        &self,
        search: &Search,
        positions: &Range<usize>,
        queries: &Compressed<T>,
    ) -> Result<Vec<bool>> {
        let excluded = search.excluded_from(positions.start, self.count);
        let excluded = excluded
            .map(|(cells, row)| cells.slice_rows(row..row + positions.len())?.to_host())
            .transpose()?;
        let largest =
            search.overlapping.then(|| Csr(queries.clone()).row_norms(Norm::Max)?.to_vec()).transpose()?;
        let first = search.numbers_of(positions).start;
        host::tabulate(positions.len(), |query| {
            let own = (first + query) as u32;
            let is_excluded = excluded.as_ref().is_some_and(|cells| {
                cells.indices()[cells.offsets()[query]..cells.offsets()[query + 1]]
                    .binary_search(&own)
                    .is_ok()
            });
            self.index.contains(own as usize)
                && !is_excluded
                && search.among.as_ref().is_none_or(|set| set.bitmap().contains(own))
                && largest.as_ref().is_none_or(|largest| !largest[query].is_zero())
        })
    }
}

/// Whether each list starts at distance 0, and with its own row if the `first` of those is given. That is the usual case,
/// and only the first items leave the device to show it.
fn all_start_at_zero<T: Real>(found: &Neighbors<T>, first: Option<u32>) -> Result<bool> {
    if !found.offsets.to_vec()?.is_sorted_by(|start, end| start < end) {
        return Ok(false);
    }
    let starts = found.offsets.slice(0..found.len())?;
    dispatch!(found.device(), |backend| {
        let are_zero =
            backend.gather(&found.distances, &starts)?.to_vec()?.iter().all(|distance| distance.is_zero());
        let Some(first) = first.filter(|_| are_zero) else { return Ok(are_zero) };
        Ok(backend
            .gather_indices(&found.ids, &starts)?
            .to_vec()?
            .into_iter()
            .eq((first..).take(starts.len())))
    })
}
