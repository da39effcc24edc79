//! Embeds `kernels/` in the library, with a hash of its content for the kernel cache's key.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use xxhash_rust::xxh3::Xxh3;

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=kernels");
    let mut names = file_names("")?;
    names.extend(file_names("lib/")?);
    names.sort();

    let (mut files, mut hash) = (Vec::new(), Xxh3::new());
    for name in names {
        let text = fs::read_to_string(Path::new("kernels").join(&name))?;
        hash.update(name.as_bytes());
        hash.update(text.as_bytes());
        files.push((name, text));
    }
    let code = format!(
        "pub(crate) const FILES: &[(&str, &str)] = &{files:?};\nconst FILES_HASH: u128 = {};\n",
        hash.digest128()
    );
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
    fs::write(out.join("kernels.rs"), code)
}

/// The CUDA files in one folder of `kernels/`, named as an `#include` names them.
fn file_names(folder: &str) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(Path::new("kernels").join(folder))? {
        let name = format!("{folder}{}", entry?.file_name().display());
        if name.ends_with(".cu") || name.ends_with(".cuh") {
            names.push(name);
        }
    }
    Ok(names)
}
