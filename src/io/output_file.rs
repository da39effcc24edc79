//! A file that appears whole or not at all.

use std::collections::LinkedList;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{self, Path, PathBuf};
use std::sync::Mutex;

use tempfile::TempPath;

use crate::runtime::host::lock;

/// The temporary files of this process, or `None` once they were abandoned.
///
/// A linked list takes in a node that was made beforehand. So memory does not run out while the
/// lock is held, and a handler of that failure can take the lock.
static UNFINISHED: Mutex<Option<LinkedList<PathBuf>>> = Mutex::new(Some(LinkedList::new()));

/// A file that takes its name only once it is complete. Every matrix is written through one.
///
/// Until [`commit`](Self::commit) it is a temporary file beside its destination, and dropping it leaves nothing.
/// On Linux it has no name until then, if the file system allows, so even a process that is killed leaves nothing.
///
/// A file that it replaces passes on its permissions and, where that is allowed, its owner and group. Symbolic
/// links lead to the new file, and other hard links keep the old one.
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
    file: File,
    /// Absent while the file has no name.
    name: Option<TemporaryName>,
    destination: PathBuf,
}

impl OutputFile {
    /// Starts the file. It is an error if the path names a read-only file, or something that is no file.
    pub fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        let destination = fs::canonicalize(&path).or_else(|_| path::absolute(&path))?;
        let old = fs::metadata(&destination).ok();
        if let Some(old) = &old {
            check_replaceable(&destination, old)?;
        }
        let folder = folder_of(&destination)?;
        let (file, name) = match nameless::create(folder) {
            Some(file) => (file, None),
            None => TemporaryName::new(folder, |path| File::create_new(path))
                .map(|(file, name)| (file, Some(name)))?,
        };
        if let Some(old) = old {
            #[cfg(unix)]
            copy_owner(&old, &file);
            file.set_permissions(old.permissions())?;
        }
        Ok(Self { file, name, destination })
    }

    /// Waits until the content is on the disk, and gives the file its name.
    pub fn commit(self) -> io::Result<()> {
        self.file.sync_data()?;
        let folder = folder_of(&self.destination)?;
        // Only a rename replaces a file in one step, so a nameless file gets a temporary name first.
        let link =
            || TemporaryName::new(folder, |path| nameless::link(&self.file, path)).map(|((), name)| name);
        self.name.map_or_else(link, Ok)?.path.persist(&self.destination)?;
        // The new name lasts through a loss of power once its folder is synced. Not every system can open a
        // folder, and the file is whole either way.
        let _ = File::open(folder).and_then(|folder| folder.sync_all());
        Ok(())
    }

    /// Deletes every unfinished file of this process, and refuses to finish another.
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
        &mut self.file
    }

    /// A nameless file on the destination's disk, since the system's temporary folder may be memory.
    pub(super) fn scratch(&self) -> io::Result<File> {
        tempfile::tempfile_in(folder_of(&self.destination)?)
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

fn folder_of(path: &Path) -> io::Result<&Path> {
    Ok(path.parent().ok_or(ErrorKind::IsADirectory)?)
}

/// Only root may give a file away, but a member of its group may keep that.
#[cfg(unix)]
fn copy_owner(old: &fs::Metadata, file: &File) {
    use std::os::unix::fs::{MetadataExt, fchown};

    let _ = fchown(file, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(file, None, Some(old.gid())));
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

/// A hidden name, which is deleted when it is dropped.
#[derive(Debug)]
struct TemporaryName {
    path: TempPath,
    _listing: Listing,
}

impl TemporaryName {
    /// Has `create` make a file under a new name, and lists that in the same step, so that
    /// [`OutputFile::abandon_all`] cannot miss it.
    fn new<F>(folder: &Path, create: impl Fn(&Path) -> io::Result<F>) -> io::Result<(F, Self)> {
        let create_listed = |path: &Path| {
            let owned = path.to_owned();
            let mut node = LinkedList::from([owned.clone()]);
            let mut unfinished = lock(&UNFINISHED);
            let paths = unfinished.as_mut().ok_or(ErrorKind::Interrupted)?;
            let file = create(path)?;
            paths.append(&mut node);
            Ok((file, Listing(owned)))
        };
        let made = tempfile::Builder::new().prefix(".sparring-").make_in(folder, create_listed)?;
        let ((file, listing), path) = made.into_parts();
        Ok((file, Self { path, _listing: listing }))
    }
}

/// Files that get their first name only when they are complete.
#[cfg(target_os = "linux")]
mod nameless {
    use std::ffi::CString;
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::OpenOptionsExt;
    use std::path::Path;

    /// Some file systems, such as NFS, cannot make one, and without `/proc` it could not be named.
    pub fn create(folder: &Path) -> Option<File> {
        let file = File::options().write(true).custom_flags(libc::O_TMPFILE).open(folder).ok()?;
        Path::new(&descriptor_path(&file)).exists().then_some(file)
    }

    pub fn link(file: &File, path: &Path) -> io::Result<()> {
        let (from, to) = (CString::new(descriptor_path(file))?, CString::new(path.as_os_str().as_bytes())?);
        // SAFETY: both pointers are to strings that end in a zero and outlive the call.
        let status = unsafe {
            libc::linkat(libc::AT_FDCWD, from.as_ptr(), libc::AT_FDCWD, to.as_ptr(), libc::AT_SYMLINK_FOLLOW)
        };
        if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }

    fn descriptor_path(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use std::fs::File;
    use std::io;
    use std::path::Path;

    pub fn create(_folder: &Path) -> Option<File> {
        None
    }

    pub fn link(_file: &File, _path: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
