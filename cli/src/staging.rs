//! Makes an output file appear whole or not at all, also after Ctrl-C.
//!
//! The file is written in a temporary folder beside its destination and then moved out. A signal
//! runs no destructors, so its handler removes that folder, with whatever the library put there.

use std::path::{self, Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, process};

use anyhow::{Context, Result, anyhow, ensure};

/// What shells report for a command that was interrupted.
const INTERRUPTED: i32 = 130;

/// Locked while the folder is made, emptied or removed.
static FOLDER: Mutex<Option<PathBuf>> = Mutex::new(None);

fn lock() -> MutexGuard<'static, Option<PathBuf>> {
    FOLDER.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Lets `write` create a file at a temporary path, and on success moves it to `path`.
pub fn stage(path: &Path, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let cannot_write = || format!("cannot write {}", path.display());
    // Following links keeps them intact.
    let destination = fs::canonicalize(path).or_else(|_| path::absolute(path)).with_context(cannot_write)?;
    let old = fs::metadata(&destination).ok();
    ensure!(old.as_ref().is_none_or(fs::Metadata::is_file), "{}: it is not a regular file", cannot_write());
    let (parent, name) = destination.parent().zip(path.file_name()).with_context(cannot_write)?;

    let folder = {
        let mut registered = lock();
        // This fails if the signals are ignored, as under nohup. They should then stay so.
        let _ = ctrlc::try_set_handler(remove_folder_and_exit);
        let folder = tempfile::Builder::new().prefix(".sparring-").tempdir_in(parent);
        let folder = folder.map_err(|error| anyhow!(error.kind())).with_context(cannot_write)?;
        *registered = Some(folder.path().to_owned());
        folder
    };

    let staged = folder.path().join(name);
    let written = write(&staged);
    let _no_signal_meanwhile = lock();
    written.map_err(|error| {
        anyhow!(format!("{error:#}").replace(&*staged.to_string_lossy(), &path.to_string_lossy()))
    })?;
    if let Some(old) = old {
        fs::set_permissions(&staged, old.permissions()).with_context(cannot_write)?;
    }
    fs::rename(&staged, &destination).with_context(cannot_write)
}

fn remove_folder_and_exit() {
    let registered = lock();
    if let Some(folder) = &*registered {
        // The main thread still runs, and may add a file at the wrong moment.
        let _removed = (0..3).any(|_| fs::remove_dir_all(folder).is_ok());
    }
    process::exit(INTERRUPTED);
}
