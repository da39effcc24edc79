//! The connected components of the pairs within a radius, without a list of those pairs.
//!
//! A crowd of `n` near-copies has `n²` pairs, of which `n` would connect it. So a sample of the rows is grouped first,
//! by this same method. A crowd shows there as a large group, and every row is linked to the nearest of a few of its
//! members. What is left to search are the pairs that are not within one crowd.

use super::cancellation::Cancellation;
use super::neighbor_index::NeighborIndex;
use super::queries::{CheckedQueries, Queries};
use super::search::Search;
use crate::algebra::number::Real;
use crate::data::components::Components;
use crate::data::compressed::Csr;
use crate::error::Result;
use crate::ops::precompiled::precompiled;
use crate::runtime::host;

/// So few rows have too few pairs to be worth a sample.
const FEW_ROWS: usize = 256;

/// A sample has one of this many rows.
const ROWS_PER_SAMPLED: usize = 16;

/// Rows are linked to this many members of each group of the sample.
const HUBS: usize = 4;

/// A group of this many rows is a crowd.
const CROWD: usize = 32;

/// Up to this many pairs for each row are simply all found.
const PAIRS_PER_ROW: usize = 16;

impl<T: Real> NeighborIndex<T> {
    /// For each row, the lowest row that a chain of [`pairs`](Self::pairs) within the radius connects it to. A removed
    /// row is a group of its own. [`pairs`](Self::pairs) has an example.
    ///
    /// No list of the pairs is held, and those within a large group of near-copies are mostly never found.
    pub fn groups(&self, radius: impl Into<f64>) -> Result<Vec<u32>> {
        self.groups_cancellable(radius, || false)
    }

    /// As [`groups`](Self::groups), but asks `is_cancelled` after each step, and ends with
    /// [`Error::Cancelled`](crate::Error::Cancelled) once that is true.
    pub fn groups_cancellable(
        &self,
        radius: impl Into<f64>,
        is_cancelled: impl Fn() -> bool + Send + Sync + 'static,
    ) -> Result<Vec<u32>> {
        let mut components = Components::new(self.shape.0)?;
        self.join_groups(radius.into(), &mut components, &Cancellation::when(is_cancelled))?;
        Ok(components.finish())
    }

    /// Joins the components of all pairs within the radius.
    pub(crate) fn join_groups(
        &self,
        radius: f64,
        components: &mut Components,
        cancellation: &Cancellation,
    ) -> Result<()> {
        precompiled!(connect_all: fn(Grouping<T>) -> Result<()>)(Grouping {
            index: self,
            radius,
            components,
            cancellation,
        })
    }
}

fn connect_all<T: Real>(mut grouping: Grouping<T>) -> Result<()> {
    let index = grouping.index;
    // This refuses an index that cannot be its own queries.
    CheckedQueries::new("groups", index, Queries::own_rows(), 0)?;
    let mut live = host::with_capacity(index.live_rows())?;
    live.extend((0..index.shape.0 as u32).filter(|&row| index.contains(row as usize)));
    grouping.connect(&live)
}

pub(super) struct Grouping<'a, T> {
    pub(super) index: &'a NeighborIndex<T>,
    pub(super) radius: f64,
    pub(super) components: &'a mut Components,
    pub(super) cancellation: &'a Cancellation,
}

/// Sets of rows are rising lists of live rows' numbers.
impl<T: Real> Grouping<'_, T> {
    /// Joins all pairs of these rows.
    pub(super) fn connect(&mut self, rows: &[u32]) -> Result<()> {
        // Taking a row now as the query and now as the corpus needs a symmetric metric.
        if rows.len() <= FEW_ROWS || !self.index.setup.measure.hints.is_symmetric {
            return self.link_among(rows);
        }
        // The place within each run of rows varies, so that no period in the rows hides a crowd.
        let sampled = |(at, run): (usize, &[u32])| {
            run[(at as u32).wrapping_mul(0x9e37_79b9) as usize / (1 << 28) % run.len()]
        };
        let sample: Vec<u32> = rows.chunks(ROWS_PER_SAMPLED).enumerate().map(sampled).collect();
        self.connect(&sample)?;
        let groups = self.components.groups_of(&sample, 2)?;
        if pairs_in(&groups) * ROWS_PER_SAMPLED.pow(2) > PAIRS_PER_ROW * rows.len() {
            let hubs =
                sorted(groups.iter().flat_map(|group| group.iter().step_by(group.len().div_ceil(HUBS))));
            self.link(rows, &hubs, Search::nearest(1).radius(self.radius))?;
        }

        let crowds = self.components.groups_of(rows, CROWD)?;
        if pairs_in(&crowds) <= PAIRS_PER_ROW * rows.len() {
            return self.link_among(rows);
        }
        let crowded = sorted(crowds.iter().flatten());
        let others: Vec<u32> =
            rows.iter().copied().filter(|row| crowded.binary_search(row).is_err()).collect();
        self.link_among(&others)?;
        self.link(&others, &crowded, Search::within(self.radius))?;
        // Any two crowds differ in some bit of their positions.
        for bit in (0..usize::BITS).map(|bit| 1 << bit).take_while(|&bit| bit < crowds.len()) {
            let half = |wanted| {
                sorted(
                    crowds
                        .iter()
                        .enumerate()
                        .filter(|(at, _)| at & bit == wanted)
                        .flat_map(|(_, crowd)| crowd),
                )
            };
            self.link(&half(0), &half(bit), Search::within(self.radius))?;
        }
        Ok(())
    }

    /// Joins each pair of these rows, by finding them all.
    fn link_among(&mut self, rows: &[u32]) -> Result<()> {
        let pairs = Search::pairs(self.radius);
        if rows.len() == self.index.live_rows() {
            return self.absorb(self.index, Queries::own_rows(), &pairs, |_, at| at);
        }
        self.absorb(&self.index_of(rows)?, Queries::own_rows(), &pairs, |_, at| rows[at as usize])
    }

    /// Joins each of the `queries` with the rows of `corpus` that a search finds for it.
    fn link(&mut self, queries: &[u32], corpus: &[u32], search: Search) -> Result<()> {
        let number = |side: usize, at: u32| [queries, corpus][side][at as usize];
        self.absorb(&self.index_of(corpus)?, self.matrices_of(queries)?.into(), &search, number)
    }

    /// `number` gives the row that a query, on side 0, or a row of this index, on side 1, stands for.
    fn absorb(
        &mut self,
        index: &NeighborIndex<T>,
        queries: Queries<T>,
        search: &Search,
        number: impl Fn(usize, u32) -> u32,
    ) -> Result<()> {
        self.cancellation.for_each_list(index, queries, search, |query, ids| {
            ids.iter().for_each(|&id| self.components.join(number(0, query as u32), number(1, id)));
        })
    }

    pub(super) fn matrices_of(&self, rows: &[u32]) -> Result<Vec<Csr<T>>> {
        let parts = self.index.segments.iter().filter_map(|segment| segment.rows_among(rows).transpose());
        parts.map(|part| Ok(Csr(part?.0.with_cols(self.index.shape.1)))).collect()
    }

    /// An index of some rows, numbered from 0. They were weighed already.
    pub(super) fn index_of(&self, rows: &[u32]) -> Result<NeighborIndex<T>> {
        let shape = (0, self.index.shape.1);
        let mut index =
            NeighborIndex { shape, segments: Vec::new(), removed: None, weights: None, ..self.index.clone() };
        index.setup.is_lazy = true;
        self.matrices_of(rows)?.iter().try_for_each(|matrix| index.add(matrix).map(drop))?;
        Ok(index)
    }
}

fn pairs_in(groups: &[Vec<u32>]) -> usize {
    groups.iter().map(|group| group.len() * (group.len() - 1) / 2).sum()
}

fn sorted<'a>(rows: impl Iterator<Item = &'a u32>) -> Vec<u32> {
    let mut rows: Vec<u32> = rows.copied().collect();
    rows.sort_unstable();
    rows
}
