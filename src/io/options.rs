//! The choices that a file cannot make for itself. `reader.rs` and `writer.rs` act on them.

use std::sync::Arc;

use super::format::Format;
use super::libsvm::{IndexBase, Labels};
use crate::error::MAX_SIZE;

/// Options for reading and writing. [`read`](super::read) and [`write`](super::write) use the defaults.
///
/// ```
/// use sparring::io::{IndexBase, Options};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("train.svm");
///
/// std::fs::write(&path, "1 2:0.5\n")?;
/// assert_eq!(Options::new().read(&path)?.shape(), (1, 2));
/// assert_eq!(Options::new().index_base(IndexBase::Zero).read(&path)?.shape(), (1, 3));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub(super) index_base: Option<IndexBase>,
    pub(super) usual_base: Option<IndexBase>,
    pub(super) labels: Option<Arc<Labels>>,
    pub(super) format: Option<Format>,
    any_size: bool,
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the index of a LIBSVM file's first column.
    ///
    /// By default, files are written one-based, and read so unless they use index 0 or state their base.
    #[must_use]
    pub fn index_base(mut self, base: IndexBase) -> Self {
        self.index_base = Some(base);
        self
    }

    /// Sets the base of the LIBSVM files to read that neither use index 0 nor state their base, as queries should
    /// have that of their corpus. By default it is one.
    #[must_use]
    pub fn usual_index_base(mut self, base: IndexBase) -> Self {
        self.usual_base = Some(base);
        self
    }

    /// Sets the format of the files to read whose name states none. The content is never used to guess.
    ///
    /// ```
    /// use sparring::io::{Format, Options};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("train.txt");
    ///
    /// std::fs::write(&path, "1 2:0.5\n")?;
    /// assert_eq!(Options::new().format(Format::Libsvm).read(&path)?.shape(), (1, 2));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn format(mut self, format: Format) -> Self {
        self.format = Some(format);
        self
    }

    /// Also reads sparse files of more than 2^31 - 1 entries, which are otherwise refused before they take
    /// memory. Only [`to_csr_blocks`](super::MatrixFile::to_csr_blocks) can put such a file on a device.
    #[must_use]
    pub fn any_size(mut self) -> Self {
        self.any_size = true;
        self
    }

    /// The most entries that a sparse file may have.
    pub(super) fn most_entries(&self) -> usize {
        if self.any_size { isize::MAX as usize } else { MAX_SIZE }
    }
}
