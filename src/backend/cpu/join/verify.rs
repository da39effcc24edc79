//! Deciding a pair of postings from their two rows.

use crate::backend::cpu::scratch::prefetch_start;
use crate::backend::cpu::views::{CompressedView, PatternView};
use crate::backend::join::{JoinRequest, Prefixes};

/// A row that has this many times the entries of the other is searched by bisection, and not walked.
const SKEW: usize = 8;

/// Ranks and their values.
type ScaledRow<'a> = (&'a [u32], &'a [f32]);

pub(super) struct Verifier<'a> {
    join: JoinRequest<'a>,
    sides: [&'a Prefixes; 2],
}

impl<'a> Verifier<'a> {
    pub(super) fn new(join: JoinRequest<'a>) -> Self {
        Self { join, sides: [join.queries.unwrap_or(join.corpus), join.corpus] }
    }

    /// Asks for the rows of two postings ahead of their use, so that the cache misses of many pairs overlap.
    pub(super) fn prefetch(&self, postings: [usize; 2]) {
        for (side, posting) in self.sides.iter().zip(postings) {
            let at = side.entries.host()[posting] as usize;
            prefetch_start(&side.rows.pattern.indices().host()[at..], 2);
            prefetch_start(&side.rows.values.host()[at..], 2);
        }
    }

    /// The number of entries in the rows of two postings.
    pub(super) fn entries_of(&self, postings: [usize; 2]) -> u64 {
        let length = |(side, posting): (&&Prefixes, usize)| {
            PatternView::new(&side.rows.pattern).entries(side.owners.host()[posting] as usize).len() as u64
        };
        self.sides.iter().zip(postings).map(length).sum()
    }

    /// The query and the row of two postings of one column, if the rows first meet there, pass the filters and
    /// reach the threshold.
    pub(super) fn pair_of(&self, postings: [usize; 2]) -> Option<[u32; 2]> {
        let owners = [0, 1].map(|side| self.sides[side].owners.host()[postings[side]]);
        let [query, row] = owners;
        let pair = if self.join.queries.is_some() { owners } else { [query.min(row), query.max(row)] };
        if !self.allows(pair) {
            return None;
        }
        let [(a_before, a), (b_before, b)] = [0, 1].map(|side| {
            let (view, row) = (CompressedView::new(&self.sides[side].rows), owners[side] as usize);
            let at =
                self.sides[side].entries.host()[postings[side]] as usize - view.pattern.entries(row).start;
            let (ranks, values) = view.row(row);
            (&ranks[..at], (&ranks[at..], &values[at..]))
        });
        (!share_a_column(a_before, b_before) && product(a, b) >= self.join.threshold.product())
            .then_some(pair)
    }

    fn allows(&self, [query, row]: [u32; 2]) -> bool {
        let JoinRequest { request, first_query, .. } = self.join;
        let (query, filter) = (query as usize, &request.filter);
        let number = filter.numbering.map_or(row, |numbering| numbering.of(row));
        let is_excluded =
            |(cells, first)| PatternView::new(cells).row(first + query).binary_search(&number).is_ok();
        first_query.is_none_or(|first| number as usize > first + query)
            && request.first_self.is_none_or(|first| number as usize != first + query)
            && !request.excluded.is_some_and(is_excluded)
            && !filter.removed.is_some_and(|removed| removed.contains(number))
            && filter.among.is_none_or(|among| among.contains(number))
    }
}

/// It goes backward, so that all the postings of one pair together walk its rows only once.
fn share_a_column<'a>(mut a: &'a [u32], mut b: &'a [u32]) -> bool {
    while let (Some(&x), Some(&y)) = (a.last(), b.last()) {
        if x == y {
            return true;
        }
        let (ahead, other, bound) = if x > y { (&mut a, b.len(), y) } else { (&mut b, a.len(), x) };
        let kept = if ahead.len() > SKEW * other {
            ahead.partition_point(|&rank| rank <= bound)
        } else {
            ahead.len() - 1
        };
        *ahead = &ahead[..kept];
    }
    false
}

fn product(a: ScaledRow, b: ScaledRow) -> f64 {
    let ((ranks, values), (long_ranks, long_values)) = if a.0.len() <= b.0.len() { (a, b) } else { (b, a) };
    if long_ranks.len() > SKEW * ranks.len() {
        let term = |(rank, &value): (&u32, &f32)| {
            Some(f64::from(value) * f64::from(long_values[long_ranks.binary_search(rank).ok()?]))
        };
        return ranks.iter().zip(values).filter_map(term).sum();
    }
    let (mut i, mut j, mut sum) = (0, 0, 0.0);
    while let (Some(&x), Some(&y)) = (ranks.get(i), long_ranks.get(j)) {
        sum += f64::from(values[i]) * f64::from(long_values[j]) * f64::from(u8::from(x == y));
        (i, j) = (i + usize::from(x <= y), j + usize::from(y <= x));
    }
    sum
}
