//! Where CUDA libraries get installed.

use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, fmt, fs, iter};

use super::os;

/// Where libraries lie under a toolkit, a conda environment or one wheel's folder.
const LIBRARY_FOLDERS: &[&str] = if cfg!(windows) {
    &["", "bin/x64", "bin/x86_64", "bin/arm64", "bin", "Library/bin/x64", "Library/bin"]
} else {
    &["", "lib64", "lib", "targets/x86_64-linux/lib", "targets/sbsa-linux/lib"]
};

/// The folders that wheels make in `site-packages/nvidia`: one for CUDA 13, one each for CUDA 12.
const WHEELS: &[&str] = &["cu13", "cublas", "cuda_nvrtc", "cusparse", "nvjitlink"];

const TOOLKITS: &[&str] = &["/usr/local/cuda", "/opt/cuda", "/usr/lib/cuda"];

pub(super) enum Place {
    /// Whatever the operating system finds by bare name.
    System,
    /// One installation, with those of its folders that may hold libraries.
    Root { origin: &'static str, root: PathBuf, folders: Vec<PathBuf> },
}

impl Place {
    pub fn root(origin: &'static str, root: PathBuf) -> Self {
        let root = path::absolute(&root).unwrap_or(root);
        let folders = library_folders(&root);
        Self::Root { origin, root, folders }
    }

    /// The files worth opening here, given the names that the library may have.
    pub fn candidates(&self, names: &[String]) -> Vec<PathBuf> {
        match self {
            Self::System => names.iter().map(PathBuf::from).collect(),
            Self::Root { folders, .. } => names
                .iter()
                .flat_map(|name| folders.iter().map(move |folder| folder.join(name)))
                .filter(|file| file.is_file())
                .collect(),
        }
    }

    /// A file of this installation whose name starts with `prefix`.
    pub fn find_by_prefix(&self, prefix: &str) -> Option<PathBuf> {
        let Self::Root { folders, .. } = self else {
            return None;
        };
        folders.iter().flat_map(|folder| children(folder, prefix)).next()
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::System => f.write_str("the system's loader"),
            Self::Root { origin, root, .. } => write!(f, "{} ({origin})", root.display()),
        }
    }
}

/// Every place, best first. Python is started only if the search gets that far.
///
/// `loaded` is the library's file if the process has it already, as after `import torch`.
pub(super) fn all(loaded: Option<PathBuf>) -> Box<dyn Iterator<Item = Place>> {
    if let Some(chosen) = variable("SPARRING_CUDA_DIR") {
        return Box::new(iter::once(chosen));
    }
    let toolkits = TOOLKITS.iter().map(PathBuf::from).filter(|root| root.is_dir());
    let loaded = loaded.and_then(|file| Some(Place::root("already loaded", file.parent()?.into())));
    Box::new(
        loaded
            .into_iter()
            .chain(os::own_file().and_then(|file| packages_around(&file)))
            .chain(["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(variable))
            .chain([Place::System])
            .chain(["CUDA_PATH", "CUDA_HOME"].into_iter().filter_map(variable))
            .chain(toolkits.map(|root| Place::root("toolkit", root)))
            .chain(iter::once_with(python_packages).flatten()),
    )
}

fn variable(name: &'static str) -> Option<Place> {
    let root = env::var_os(name).filter(|value| !value.is_empty())?;
    Some(Place::root(name, root.into()))
}

/// The packages beside a Python extension, whose environment need not be activated.
fn packages_around(file: &Path) -> Option<Place> {
    let is_packages = |folder: &&Path| folder.ends_with("site-packages") || folder.ends_with("dist-packages");
    file.ancestors().find(is_packages).map(|folder| Place::root("this package's environment", folder.into()))
}

fn python_packages() -> Vec<Place> {
    let python = if cfg!(windows) { "python" } else { "python3" };
    let script = "import sys; sys.stdout.buffer.write('\\n'.join(sys.path).encode())";
    let Ok(output) = Command::new(python).args(["-c", script]).output() else {
        return Vec::new();
    };
    String::from_utf8_lossy(&output.stdout)
        .lines()
        .map(PathBuf::from)
        .filter(|folder| folder.is_absolute())
        .filter(|folder| folder.ends_with("site-packages") || folder.join("nvidia").is_dir())
        .map(|folder| Place::root("Python", folder))
        .collect()
}

/// `root` may be a toolkit, an environment, its `site-packages`, or any folder on the way from
/// there to the libraries.
fn library_folders(root: &Path) -> Vec<PathBuf> {
    let site_packages = children(&root.join("lib"), "python")
        .into_iter()
        .chain([root.join("Lib")])
        .map(|python| python.join("site-packages"))
        .chain([root.to_owned()]);
    site_packages
        .map(|packages| packages.join("nvidia"))
        .chain([root.to_owned()])
        .flat_map(|nvidia| WHEELS.iter().map(move |wheel| nvidia.join(wheel)))
        .chain([root.to_owned()])
        .flat_map(|prefix| LIBRARY_FOLDERS.iter().map(move |folder| prefix.join(folder)))
        .filter(|folder| folder.is_dir())
        .collect()
}

/// The entries of `folder` whose names start with `prefix`, sorted.
fn children(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix))
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    paths
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn install(root: &Path, file: &str) -> PathBuf {
        let path = root.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, "").unwrap();
        path
    }

    #[test]
    fn every_usual_layout_is_searched() {
        for folder in [
            ".",
            "lib64",
            "targets/x86_64-linux/lib",
            "cu13/lib",
            "nvidia/cu13/lib",
            "lib/python3.12/site-packages/nvidia/cu13/lib",
            "lib/python3.9/site-packages/nvidia/cusparse/lib",
        ] {
            let root = tempfile::tempdir().unwrap();
            let file = install(root.path(), &format!("{folder}/libcusparse.so.12"));
            install(root.path(), "lib64/stubs/libcusparse.so.12");
            let place = Place::root("test", root.path().into());
            assert_eq!(place.candidates(&["libcusparse.so.12".into()]), [file]);
        }
    }

    #[test]
    fn an_extension_finds_the_wheels_beside_it() {
        let root = tempfile::tempdir().unwrap();
        let file = install(root.path(), "site-packages/nvidia/cu13/lib/libnvrtc.so.13");
        let place = packages_around(&root.path().join("site-packages/sparring/_native.so")).unwrap();
        assert_eq!(place.candidates(&["libnvrtc.so.13".into()]), [file]);
        assert!(packages_around(&root.path().join("bin/sparring")).is_none());
    }

    #[test]
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    fn only_a_library_that_the_process_has_counts_as_loaded() {
        assert!(os::loaded_file("libc.so.6", "getpid").unwrap().is_file());
        assert_eq!(os::loaded_file("libresolv.so.2", "inet_net_pton"), None);
    }

    #[test]
    fn a_companion_is_found_in_another_wheel() {
        let root = tempfile::tempdir().unwrap();
        let file = install(root.path(), "nvidia/nvjitlink/lib/libnvJitLink.so.12");
        let place = Place::root("test", root.path().into());
        assert_eq!(place.find_by_prefix("libnvJitLink.so.12"), Some(file));
        assert_eq!(place.find_by_prefix("libnvJitLink.so.13"), None);
    }
}
