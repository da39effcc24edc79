//! The summaries of the index's rows, and their ranges over each group.

use std::array;

use rayon::prelude::*;

use super::tuning::GROUP;
use crate::algebra::interval::Interval;
use crate::algebra::summary::{FIELDS, LENGTH, Summary};
use crate::backend::cpu::scratch;
use crate::error::Result;
use crate::runtime::host::{self, GRAIN};

/// A node of the tree of ranges joins this many of the level below.
pub(super) const BRANCHES: usize = 8;

/// What is known of a group of rows, or of several.
#[derive(Clone, Copy)]
pub(super) struct Ranges {
    pub(super) fields: Summary<Interval<f64>>,
    /// The lowest row number, which decides ties.
    pub(super) first_id: u32,
}

impl Ranges {
    fn join(self, other: Self) -> Self {
        let hull = |field: usize| Interval {
            low: self.fields[field].low.min(other.fields[field].low),
            high: self.fields[field].high.max(other.fields[field].high),
        };
        Self { fields: array::from_fn::<_, FIELDS, _>(hull), first_id: self.first_id.min(other.first_id) }
    }

    /// The ranges of several groups together.
    pub(super) fn of_all(parts: &[Self]) -> Self {
        parts.iter().copied().fold(parts[0], Self::join)
    }

    /// Whether the estimate can be trusted with every row.
    pub(super) fn is_trusted(&self) -> bool {
        self.fields[LENGTH].high.is_finite()
    }
}

/// Each field is an array by position, padded to whole groups. A field that is 0 throughout takes no
/// memory, and neither does one that repeats another.
pub(super) struct Summaries {
    arrays: Vec<Vec<f64>>,
    /// The array of each field but the length.
    sources: [Option<usize>; LENGTH],
    /// A length only scales a bound on errors, so it can be rounded.
    lengths: Vec<f32>,
    all_trusted: bool,
    pub(super) groups: Vec<Ranges>,
    /// The levels of a tree whose leaves are the groups, up to its root.
    above: Vec<Vec<Ranges>>,
}

impl Summaries {
    /// `ids` has the row at each position.
    pub(super) fn new(ids: &[u32], summary: impl Fn(usize) -> Summary<f64> + Sync + Send) -> Result<Self> {
        let count = ids.len();
        let padded = count.next_multiple_of(GROUP);
        let everywhere = |holds: &(dyn Fn(Summary<f64>) -> bool + Sync)| {
            (0..count).into_par_iter().with_min_len(GRAIN).all(|position| holds(summary(position)))
        };
        let mut arrays = Vec::new();
        let mut sources = [None; LENGTH];
        for field in (0..LENGTH).filter(|&field| !everywhere(&|row| row[field] == 0.0)) {
            let same = (0..field).find(|&other| everywhere(&|row| row[field] == row[other]));
            sources[field] = same.map_or(Some(arrays.len()), |other| sources[other]);
            if same.is_none() {
                arrays.push(host::tabulate(padded, |position| summary(position.min(count - 1))[field])?);
            }
        }
        let lengths = host::tabulate(count, |position| summary(position)[LENGTH] as f32)?;

        let mut summaries =
            Self { arrays, sources, lengths, all_trusted: false, groups: Vec::new(), above: Vec::new() };
        let of_row = |position| Ranges {
            fields: summaries.get(position).map(Interval::point),
            first_id: ids[position],
        };
        let mut groups = host::with_capacity(padded / GROUP)?;
        groups.par_extend(
            (0..count).into_par_iter().step_by(GROUP).with_min_len(GRAIN / GROUP / FIELDS).map(|first| {
                (first + 1..count.min(first + GROUP)).map(of_row).fold(of_row(first), Ranges::join)
            }),
        );
        summaries.groups = groups;
        while let nodes @ [_, _, ..] = summaries.level(summaries.height()) {
            let level = scratch::collect(nodes.chunks(BRANCHES).map(Ranges::of_all))?;
            scratch::push(&mut summaries.above, level)?;
        }
        summaries.all_trusted = summaries.root().is_trusted();
        Ok(summaries)
    }

    /// The level of the tree's root. That of the groups is 0.
    pub(super) fn height(&self) -> usize {
        self.above.len()
    }

    pub(super) fn level(&self, level: usize) -> &[Ranges] {
        level.checked_sub(1).map_or(&self.groups, |above| &self.above[above])
    }

    pub(super) fn root(&self) -> &Ranges {
        &self.level(self.height())[0]
    }

    /// Whether the estimate can be trusted with a position's row.
    #[inline(always)]
    pub(super) fn is_trusted(&self, position: usize) -> bool {
        self.all_trusted || self.lengths[position].is_finite()
    }

    #[inline(always)]
    pub(super) fn field(&self, field: usize, position: usize) -> f64 {
        self.sources[field].map_or(0.0, |array| self.arrays[array][position])
    }

    #[inline(always)]
    pub(super) fn get(&self, position: usize) -> Summary<f64> {
        let field = |field: usize| self.field(field, position);
        [field(0), field(1), field(2), field(3), self.lengths[position].into()]
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, position: usize) {
        self.arrays.iter().for_each(|array| scratch::prefetch(&array[position]));
        scratch::prefetch(&self.lengths[position]);
    }

    /// One field of a group's rows.
    #[inline]
    pub(super) fn of_group(&self, field: usize, group: usize) -> &[f64; GROUP] {
        self.sources[field].map_or(&[0.0; GROUP], |array| &self.arrays[array].as_chunks().0[group])
    }

    pub(super) fn bytes(&self) -> usize {
        let fields: usize = self.arrays.iter().map(|array| size_of_val(&array[..])).sum();
        let tree: usize = (0..=self.height()).map(|level| size_of_val(self.level(level))).sum();
        fields + size_of_val(&self.lengths[..]) + tree
    }
}
