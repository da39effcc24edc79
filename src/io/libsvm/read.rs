//! From a file's rows to a matrix: settles the index base, the shape, and what blank lines mean.

use std::path::Path;

use super::preamble::{IndexBase, Preamble};
use super::rows::{Labels, Rows};
use crate::io::contents::{Contents, Layout, Values};
use crate::io::fault::{Fault, refuse, within_limit};
use crate::io::text::Text;

/// A file whose indices are still as written, since their base may depend on other files.
pub struct Unbased {
    rows: Rows,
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
        let mut rows = Rows::default();
        text.parse_rest(|lines| Rows::parse(lines, base), |part, _| rows.append(part, most_entries))?;

        let Some((height, width)) = preamble.shape else {
            if rows.ends.is_empty() {
                refuse!("the file is empty: it has no rows");
            }
            warn_if_unlabeled(&rows, path);
            return Ok(Self { rows, base, cols: None });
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
    pub fn into_contents(self, shared_base: IndexBase) -> Result<(Contents, Labels), Fault> {
        let Rows { ends: mut offsets, mut indices, values, labels, .. } = self.rows;
        if self.base.unwrap_or(shared_base) == IndexBase::One {
            indices.iter_mut().for_each(|index| *index -= 1);
        }
        let used = within_limit("columns", indices.iter().max().map_or(0, |&last| u64::from(last) + 1))?;
        let cols = self.cols.unwrap_or(used);
        if used > cols {
            refuse!("the first line declares {cols} columns, but the indices need {used}");
        }
        let shape = (offsets.len(), cols);
        offsets.try_reserve_exact(1)?;
        offsets.insert(0, 0);
        let layout = Layout::Compressed { offsets, indices };
        Ok((Contents { shape, layout, values: Values::F64(values), transposed: false }, labels))
    }
}

/// Blank lines are empty rows if the declared height needs them: all that a row follows, and perhaps
/// some at the end.
fn fit_height(rows: &mut Rows, declared: usize) -> Result<(), Fault> {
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

/// Without any label, a file can mean something else than it is read as.
fn warn_if_unlabeled(rows: &Rows, path: &Path) {
    if rows.has_labels {
        return;
    }
    let path = path.display();
    log::warn!(
        "{path}: no line has a label, so every pair is read as a feature; if lines start with \
         XGBoost's label:weight, remove the weights"
    );
    let skipped = rows.inner_blank_lines();
    if skipped > 0 {
        log::warn!(
            "{path}: blank lines were skipped ({skipped} in all); if they are empty rows, the later rows \
             have moved up, so give each a label"
        );
    }
}
