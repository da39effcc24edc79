//! Lists of names as their distinct *spellings*: the texts that they fold to. Copies of a name share one, so
//! they neither change its weights nor cost another search.

use super::MAX_FIELD_BYTES;
use super::distinct::DistinctTexts;
use super::fold::Folder;
use super::texts::Texts;
use crate::error::{Result, check_size, ensure};

/// A left and a right list, which may be the same one. Spellings are numbered in the order of their first
/// rows, with those of the right list first.
pub(super) struct SpelledLists {
    pub(super) spellings: DistinctTexts,
    /// The names as they are, letter for letter.
    names: DistinctTexts,
    /// Where the left list starts among all rows. It is 0 for one list.
    left_start: usize,
    pub(super) left_rows: usize,
    pub(super) is_one_list: bool,
}

impl SpelledLists {
    /// Also returns the text of each spelling.
    pub(super) fn new(left: &[&str], right: Option<&[&str]>) -> Result<(Self, Texts)> {
        check_names(if right.is_some() { "the left list" } else { "the list" }, left)?;
        let before = right.unwrap_or_default();
        check_names("the right list", before)?;
        let (count, right_rows) = (before.len() + left.len(), right.unwrap_or(left).len());
        let name = |row: usize| before.get(row).copied().unwrap_or_else(|| left[row - before.len()]);

        let folded =
            Texts::tabulate(count, |folder: &mut Folder, row, texts| texts.push(folder.fold(name(row))?))?;
        let (spellings, names) = rayon::join(
            || DistinctTexts::new(count, right_rows, |row| &folded[row]),
            || DistinctTexts::new(count, right_rows, name),
        );
        let ((spellings, first_rows), (names, _)) = (spellings?, names?);
        let texts =
            Texts::tabulate(first_rows.len(), |(), at, texts| texts.push(&folded[first_rows[at] as usize]))?;
        let lists = Self {
            spellings,
            names,
            left_start: before.len(),
            left_rows: left.len(),
            is_one_list: right.is_none(),
        };
        Ok((lists, texts))
    }

    /// The spelling of a left row, unless folding left nothing of it.
    pub(super) fn spelling_of(&self, left: usize) -> Option<u32> {
        self.spellings.number(self.left_start + left)
    }

    /// The right rows that are the same as a left row, letter for letter. They rise.
    pub(super) fn copies_of(&self, left: usize) -> &[u32] {
        self.names.number(self.left_start + left).map_or(&[], |name| self.names.right_rows(name))
    }

    pub(super) fn are_copies(&self, left: usize, right: usize) -> bool {
        self.names.number(self.left_start + left) == self.names.number(right)
    }
}

fn check_names(title: &str, names: &[&str]) -> Result<()> {
    check_size("the number of names", names.len())?;
    for (row, name) in names.iter().enumerate() {
        ensure!(
            name.len() <= MAX_FIELD_BYTES,
            "row {row} of {title} (counted from 0) has {} bytes, past the limit of {MAX_FIELD_BYTES}",
            name.len()
        );
    }
    Ok(())
}
