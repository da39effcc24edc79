//! From a file's rows to a matrix: settles the index base, the shape, and what blank lines mean.

use std::iter;
use std::path::Path;
use std::sync::Arc;

use super::preamble::{IndexBase, Preamble};
use super::rows::{Labels, ParsedRows};
use crate::io::contents::{Contents, FileLayout, FileValues};
use crate::io::fault::{Fault, refuse, within_limit};
use crate::io::text::Text;

/// What a file has beside its matrix.
pub struct Annotations {
    pub labels: Arc<Labels>,
    pub base: IndexBase,
}

/// A file whose indices are still as written, since their base may depend on other files.
pub struct Unbased {
    rows: ParsedRows,
    /// The base that the caller or the file itself states.
    base: Option<IndexBase>,
    /// The width that the file declares.
    cols: Option<usize>,
}

impl Unbased {
    pub fn read(path: &Path, base: Option<IndexBase>, most_entries: usize) -> Result<Self, Fault> {
        let mut text = Text::open(path)?;
        let preamble = text.parse_start(Preamble::parse)?;
        let mut base = base.or(preamble.base);
        let mut rows = ParsedRows::default();
        text.parse_rest(|lines| ParsedRows::parse(lines, base), |part, _| rows.append(part, most_entries))?;

        let Some((height, width)) = preamble.shape else {
            if rows.ends.is_empty() {
                refuse!("the file is empty: it has no rows");
            }
            check_unambiguous(&rows)?;
            let cols = preamble.cols.map(|cols| within_limit("columns", cols)).transpose()?;
            return Ok(Self { rows, base, cols });
        };
        fit_height(&mut rows, within_limit("rows", height)?)?;
        let cols = within_limit("columns", width)?;
        // Files with counts are zero-based by custom, but only a one-based file can reach its width.
        let is_one_based = rows.indices.contains(&(cols as u32)) && !rows.indices.contains(&0);
        base.get_or_insert(if is_one_based { IndexBase::One } else { IndexBase::Zero });
        Ok(Self { rows, base, cols: Some(cols) })
    }

    pub fn is_zero_based(&self) -> bool {
        self.base.map_or_else(|| self.rows.indices.contains(&0), |base| base == IndexBase::Zero)
    }

    /// `shared_base` applies unless the file's own base is known.
    pub fn into_contents(self, shared_base: IndexBase) -> Result<(Contents, Annotations), Fault> {
        let ParsedRows { ends: mut offsets, mut indices, values, labels, .. } = self.rows;
        let base = self.base.unwrap_or(shared_base);
        if base == IndexBase::One {
            indices.iter_mut().for_each(|index| *index -= 1);
        }
        let used = within_limit("columns", indices.iter().max().map_or(0, |&last| u64::from(last) + 1))?;
        let cols = self.cols.unwrap_or(used);
        if used > cols {
            refuse!("the file declares {cols} columns, but the indices need {used}");
        }
        let shape = (offsets.len(), cols);
        offsets.try_reserve_exact(1)?;
        offsets.insert(0, 0);
        let layout = FileLayout::Compressed { offsets, indices };
        Ok((
            Contents { shape, layout, values: FileValues::F64(values), transposed: false },
            Annotations { labels: labels.into(), base },
        ))
    }
}

/// Blank lines are empty rows if the declared height needs them: all that a row follows, and perhaps
/// some at the end.
fn fit_height(rows: &mut ParsedRows, declared: usize) -> Result<(), Fault> {
    let found = rows.ends.len();
    let blank = rows.blank_lines.len();
    match declared.checked_sub(found) {
        Some(0) => Ok(()),
        Some(missing) if (rows.inner_blank_lines()..=blank).contains(&missing) => {
            rows.add_blank_rows(missing)
        }
        _ => refuse!(
            "the first line declares {declared} rows, but {found} rows and {blank} blank lines follow"
        ),
    }
}

/// Refuses a file whose missing labels let it mean two things.
fn check_unambiguous(rows: &ParsedRows) -> Result<(), Fault> {
    if rows.unlabeled > 0 && rows.inner_blank_lines() > 0 {
        refuse!(
            "a blank line follows {} rows, and since rows here may lack a label, it could be an empty row; \
             delete it, or write an empty row as the label 0",
            rows.blank_lines[0]
        );
    }
    if rows.unlabeled == rows.ends.len() && may_start_with_weights(rows) {
        refuse!(
            "no line has a label, and each starts as with XGBoost's label:weight; remove the weights or, if those \
             pairs are features, start each line with the label 0"
        );
    }
    Ok(())
}

/// Whether each row's first pair could be a label and its weight. Then it stands apart from the rising indices after
/// it: either some first key is out of their order, or the first keys are just the two classes 0 and 1.
fn may_start_with_weights(rows: &ParsedRows) -> bool {
    let starts = iter::once(&0).chain(&rows.ends);
    let keys = || starts.clone().zip(&rows.ends).map(|(&start, &end)| &rows.indices[start..end]);
    let has_class = |class: u32| keys().any(|keys| keys[0] == class);
    keys().all(|keys| keys.len() >= 2 && keys[1..].is_sorted())
        && (keys().any(|keys| keys[0] > keys[1])
            || (keys().all(|keys| keys[0] <= 1) && has_class(0) && has_class(1)))
}
