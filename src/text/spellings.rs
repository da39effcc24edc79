//! Lists of names as their distinct *spellings*: the texts that they fold to. Copies of a name share one, so
//! they neither change its weights nor cost another search.

use std::collections::HashMap;

use rayon::prelude::*;

use super::MAX_FIELD_BYTES;
use super::fold::fold;
use crate::error::{Result, check_size, ensure};

/// A left and a right list, which may be the same one. Spellings are numbered in the order of their first
/// rows, with those of the right list first.
pub(super) struct SpelledLists {
    /// The spelling of each left row, unless folding left nothing of it.
    pub(super) left_spellings: Vec<Option<u32>>,
    /// The right rows of each spelling that has any, rising.
    pub(super) right_rows: Vec<Vec<u32>>,
    pub(super) copies: Copies,
    pub(super) is_one_list: bool,
}

impl SpelledLists {
    /// Also returns the text of each spelling.
    pub(super) fn new(left: &[&str], right: Option<&[&str]>) -> Result<(Self, Vec<String>)> {
        let folded_left = fold_all(if right.is_some() { "the left list" } else { "the list" }, left)?;
        let folded_right = right.map(|right| fold_all("the right list", right)).transpose()?;
        let mut numbers = HashMap::new();
        let mut number = |text: String| {
            let next = numbers.len() as u32;
            (!text.is_empty()).then(|| *numbers.entry(text).or_insert(next))
        };
        let right_spellings: Option<Vec<_>> =
            folded_right.map(|texts| texts.into_iter().map(&mut number).collect());
        let left_spellings: Vec<_> = folded_left.into_iter().map(number).collect();

        let mut right_rows: Vec<Vec<u32>> = Vec::new();
        for (&spelling, row) in right_spellings.as_ref().unwrap_or(&left_spellings).iter().zip(0..) {
            let Some(spelling) = spelling else { continue };
            match right_rows.get_mut(spelling as usize) {
                Some(rows) => rows.push(row),
                None => right_rows.push(vec![row]),
            }
        }
        let mut texts = vec![String::new(); numbers.len()];
        numbers.into_iter().for_each(|(text, number)| texts[number as usize] = text);
        let copies = Copies::new(left, right.unwrap_or(left));
        Ok((Self { left_spellings, right_rows, copies, is_one_list: right.is_none() }, texts))
    }
}

fn fold_all(title: &str, names: &[&str]) -> Result<Vec<String>> {
    check_size("the number of names", names.len())?;
    for (row, name) in names.iter().enumerate() {
        ensure!(
            name.len() <= MAX_FIELD_BYTES,
            "row {row} of {title} (counted from 0) has {} bytes, past the limit of {MAX_FIELD_BYTES}",
            name.len()
        );
    }
    Ok(names.par_iter().map(|name| fold(name)).collect())
}

/// Which right rows are the same as a left row, letter for letter. Those of one name form a linked list.
pub(super) struct Copies {
    first_of_left: Vec<Option<u32>>,
    next_of_right: Vec<Option<u32>>,
    /// The last row of a name stands for it.
    last_of_right: Vec<u32>,
}

impl Copies {
    fn new(left: &[&str], right: &[&str]) -> Self {
        let mut first = HashMap::with_capacity(right.len());
        let mut next_of_right = vec![None; right.len()];
        let mut last_of_right = vec![0; right.len()];
        for (row, name) in right.iter().enumerate().rev() {
            next_of_right[row] = first.insert(name, row as u32);
            last_of_right[row] = next_of_right[row].map_or(row as u32, |next| last_of_right[next as usize]);
        }
        let first_of_left = left.par_iter().map(|name| first.get(name).copied()).collect();
        Self { first_of_left, next_of_right, last_of_right }
    }

    /// The copies of a left row, rising.
    pub(super) fn of(&self, left: usize) -> impl Iterator<Item = u32> {
        std::iter::successors(self.first_of_left[left], |&row| self.next_of_right[row as usize])
    }

    pub(super) fn are_same(&self, left: usize, right: usize) -> bool {
        self.first_of_left[left]
            .is_some_and(|first| self.last_of_right[first as usize] == self.last_of_right[right])
    }
}
