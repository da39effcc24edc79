//! Putting a query's own row at the head of its list, when the queries are rows of the corpus.
//!
//! An engine does not know which row a query is. So it may put copies with lower numbers before that row, or
//! fill the list with them. And it puts a row with no direction at distance 1 from itself. A removed
//! row is searched as an empty query, and its list is dropped here.

use std::ops::Range;

use super::queries::CheckedQueries;
use super::search::Search;
use crate::algebra::number::Real;
use crate::backend::structure::offsets_of;
use crate::backend::values::Norm;
use crate::data::compressed::{Compressed, Csr};
use crate::data::neighbors::Neighbors;
use crate::error::{Result, check_size};
use crate::runtime::buffer::Buffer;
use crate::runtime::host;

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
        let lists = found.to_host()?;
        let first = search.numbers_of(positions).start as u32;
        let is_admitted = self.admitted(search, positions, queries)?;
        let are_alike = self.index.weighs_both_alike();

        // The distance at which a query's own row is to be put first, unless the list stays as it is.
        let new_head = |query: usize| {
            let (own, ids, distances) = (first + query as u32, lists.ids(query), lists.distances(query));
            let listed = ids.iter().position(|&id| id == own).map(|place| distances[place]);
            let best = distances.first().copied();
            let distance = match listed {
                _ if !places_own || !is_admitted[query] => None,
                _ if are_alike && hints.zero_if_equal => Some(T::zero()),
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
        let lengths = (0..lists.len()).map(|query| list(query).count());
        let offsets =
            offsets_of(lengths, |total| check_size("the number of neighbors in one result", total))?;
        let total = offsets[lists.len()] as usize;
        let mut items = (host::with_capacity(total)?, host::with_capacity(total)?);
        items.extend((0..lists.len()).flat_map(list));
        let device = found.device();
        Ok(Neighbors {
            corpus_rows: found.corpus_rows,
            offsets: Buffer::from_vec(&device, offsets)?,
            ids: Buffer::from_vec(&device, items.0)?,
            distances: Buffer::from_vec(&device, items.1)?,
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
