//! A file that appears whole or not at all.

use std::collections::LinkedList;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{self, Path, PathBuf};
use std::sync::Mutex;

use tempfile::NamedTempFile;

use crate::runtime::host::lock;

/// The temporary files of this process, or `None` once they were abandoned.
///
/// A linked list takes in a node that was made beforehand. So memory does not run out while the
/// lock is held, and a handler of that failure can take the lock.
static UNFINISHED: Mutex<Option<LinkedList<PathBuf>>> = Mutex::new(Some(LinkedList::new()));

/// A file that takes its name only once it is complete. Every matrix is written through one.
///
/// Until [`commit`](Self::commit) it is a temporary file beside its destination, and dropping it
/// leaves nothing. A file that it replaces passes on its permissions, and links to it stay intact.
///
/// ```
/// use std::io::Write;
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("labels.txt");
///
/// let mut file = sparring::io::OutputFile::create(&path)?;
/// writeln!(file, "first row")?;
/// assert!(!path.exists());
/// file.commit()?;
/// assert_eq!(std::fs::read_to_string(&path)?, "first row\n");
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct OutputFile {
    temporary: NamedTempFile,
    destination: PathBuf,
    _listing: Listing,
}

impl OutputFile {
    /// Starts the file. It is an error if the path names a read-only file, or something that is no file.
    pub fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        let destination = fs::canonicalize(&path).or_else(|_| path::absolute(&path))?;
        let old = fs::metadata(&destination).ok();
        if let Some(old) = &old {
            check_replaceable(&destination, old)?;
        }
        let folder = destination.parent().ok_or(ErrorKind::IsADirectory)?;
        let made = tempfile::Builder::new().prefix(".sparring-").make_in(folder, create_listed)?;
        let ((file, listing), temporary_path) = made.into_parts();
        let temporary = NamedTempFile::from_parts(file, temporary_path);
        if let Some(old) = old {
            temporary.as_file().set_permissions(old.permissions())?;
        }
        Ok(Self { temporary, destination, _listing: listing })
    }

    /// Waits until the content is on the disk, and gives the file its name.
    pub fn commit(mut self) -> io::Result<()> {
        self.file().sync_data()?;
        self.temporary.persist(&self.destination)?;
        // The new name lasts through a loss of power once its folder is synced. Not every system can open a
        // folder, and the file is whole either way.
        let _ = self.destination.parent().map(|folder| File::open(folder)?.sync_all());
        Ok(())
    }

    /// Deletes every unfinished file of this process, and refuses to start another.
    ///
    /// It is for a program that is about to exit without running destructors, as after Ctrl-C. It
    /// takes a lock, so call it from a thread, and not from inside a signal handler.
    pub fn abandon_all() {
        for path in lock(&UNFINISHED).take().into_iter().flatten() {
            // The file may have been committed a moment ago.
            let _ = fs::remove_file(path);
        }
    }

    pub(super) fn file(&mut self) -> &mut File {
        self.temporary.as_file_mut()
    }

    /// A nameless file on the destination's disk, since the system's temporary folder may be memory.
    pub(super) fn scratch(&self) -> io::Result<File> {
        tempfile::tempfile_in(self.destination.parent().ok_or(ErrorKind::IsADirectory)?)
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file().flush()
    }
}

/// A rename needs only the folder's permission, so the old file's own must be asked for.
fn check_replaceable(path: &Path, old: &fs::Metadata) -> io::Result<()> {
    if !old.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let is_denied = |error: io::Error| error.kind() == ErrorKind::PermissionDenied;
    if old.permissions().readonly() || File::options().write(true).open(path).is_err_and(is_denied) {
        return Err(io::Error::new(ErrorKind::PermissionDenied, "the file is read-only"));
    }
    Ok(())
}

/// Keeps a path in [`UNFINISHED`] until it is dropped.
#[derive(Debug)]
struct Listing(PathBuf);

impl Drop for Listing {
    fn drop(&mut self) {
        if let Some(paths) = &mut *lock(&UNFINISHED) {
            paths.extract_if(|path| *path == self.0).next();
        }
    }
}

/// Creates a file and lists it in one step, so that [`OutputFile::abandon_all`] cannot miss it.
fn create_listed(path: &Path) -> io::Result<(File, Listing)> {
    let owned = path.to_owned();
    let mut node = LinkedList::from([owned.clone()]);
    let mut unfinished = lock(&UNFINISHED);
    let paths = unfinished.as_mut().ok_or(ErrorKind::Interrupted)?;
    let file = File::create_new(path)?;
    paths.append(&mut node);
    Ok((file, Listing(owned)))
}
