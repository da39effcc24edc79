//! Finds and opens a CUDA library: the first candidate that loads and suits the driver wins.

mod driver;
mod error;
mod os;
mod places;
mod version;

use std::mem;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use driver::Support;
pub use error::LoadError;
use libloading::Library;
use places::Place;
pub use version::Version;

/// What the loader must know about one library.
pub(crate) trait Bindings: Sized {
    /// The name in messages.
    const NAME: &str;
    /// The PyPI package, less its `nvidia-`.
    const PACKAGE: &str;
    /// The function that [`Self::version`] calls.
    const VERSION_SYMBOL: &str;

    /// The library's file name under a major version of CUDA.
    fn file(cuda: u32) -> String;

    /// How the name starts of the file that it needs, and may not find by itself.
    fn companion(cuda: u32) -> String;

    /// Looks up every function.
    ///
    /// # Safety
    ///
    /// `library` must be the one that the bindings describe.
    unsafe fn bind(library: Library) -> Result<Self, libloading::Error>;

    /// Asks the library for its version.
    fn version(&self) -> Option<Version>;

    /// The major version of CUDA that ships `version`.
    fn cuda_major(version: Version) -> u32 {
        version.major
    }
}

pub(crate) struct Loaded<B> {
    pub library: Box<B>,
    pub path: PathBuf,
    pub version: Version,
}

pub(crate) type Lazy<B> = LazyLock<Result<Loaded<B>, LoadError>>;

pub(crate) fn get<B>(lazy: &'static Lazy<B>) -> Result<&'static Loaded<B>, LoadError> {
    lazy.as_ref().map_err(Clone::clone)
}

pub(crate) fn load<B: Bindings>() -> Result<Loaded<B>, LoadError> {
    let loaded = [13, 12].into_iter().find_map(|cuda| os::loaded_file(&B::file(cuda), B::VERSION_SYMBOL));
    driver::support().search(|support| search(places::all(loaded.clone()), support))
}

fn search<B: Bindings>(
    places: impl Iterator<Item = Place>,
    support: Support,
) -> Result<Loaded<B>, LoadError> {
    let mut files = Vec::from([13, 12].map(B::file));
    files.dedup();
    let mut tried = Vec::new();
    for place in places {
        let candidates = place.candidates(&files);
        if candidates.is_empty() {
            tried.push(format!("{place}: no {}", files.join(" or ")));
        }
        for candidate in candidates {
            match open(&place, &candidate, support) {
                Ok(loaded) => return Ok(loaded),
                Err(cause) => tried.push(format!("{place}: {cause}")),
            }
        }
    }
    Err(LoadError::new(B::NAME, B::PACKAGE, support, tried))
}

fn open<B: Bindings>(place: &Place, file: &Path, support: Support) -> Result<Loaded<B>, String> {
    let companions: Vec<Library> = [13, 12]
        .into_iter()
        .filter(|&cuda| file.ends_with(B::file(cuda)))
        .filter_map(|cuda| place.find_by_prefix(&B::companion(cuda)))
        .filter_map(|companion| os::open(&companion).ok())
        .collect();

    let library = os::open(file)?;
    let path = os::file_of(&library, B::VERSION_SYMBOL).unwrap_or_else(|| file.to_owned());
    let refuse = |cause: &str| format!("{} {cause}", path.display());

    // SAFETY: the file has the library's name, and NVIDIA keeps the signatures of its functions.
    let library = Box::new(unsafe { B::bind(library) }.map_err(|e| refuse(&e.to_string()))?);
    let version = library.version().ok_or_else(|| refuse(&format!("is not {}", B::NAME)))?;
    support.check(B::cuda_major(version)).map_err(|cause| refuse(&cause))?;

    mem::forget(companions);
    Ok(Loaded { library, path, version })
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::nvrtc::Nvrtc;

    fn failure(root: &Path, support: Support) -> String {
        let place = Place::root("SPARRING_CUDA_DIR", root.to_owned());
        let found = search::<Nvrtc>([place].into_iter(), support);
        found.err().expect("nothing usable is there").to_string()
    }

    #[test]
    fn an_empty_folder_gives_what_was_tried_and_what_to_install() {
        let root = tempfile::tempdir().unwrap();
        let message = failure(root.path(), Support::Both);
        assert!(message.contains(root.path().to_str().unwrap()), "{message}");
        assert!(message.contains(&Nvrtc::file(13)), "{message}");
        assert!(message.contains("pip install nvidia-cuda-nvrtc`"), "{message}");
    }

    #[test]
    fn an_old_driver_gets_advice_for_cuda_12() {
        let root = tempfile::tempdir().unwrap();
        let message = failure(root.path(), Support::OldDriver);
        assert!(message.contains("nvidia-cuda-nvrtc-cu12`"), "{message}");
    }

    #[test]
    fn a_damaged_library_is_named() {
        let root = tempfile::tempdir().unwrap();
        let file = root.path().join(Nvrtc::file(12));
        fs::write(&file, "not a library").unwrap();
        let message = failure(root.path(), Support::Both);
        assert!(message.contains(file.to_str().unwrap()), "{message}");
    }

    #[test]
    #[ignore = "needs NVRTC 13"]
    fn nvrtc_13_loads_unless_the_driver_is_too_old() {
        let path = crate::nvrtc::path().unwrap();
        assert!(path.is_file());
        assert_eq!(crate::nvrtc::version().unwrap().major, 13);

        let message = failure(path.parent().unwrap(), Support::OldDriver);
        assert!(message.contains("needs driver 580"), "{message}");
    }
}
