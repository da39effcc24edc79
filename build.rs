//! Embeds `kernels/` in the library, and declares each kernel to Rust with the types of its parameters.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use xxhash_rust::xxh3::Xxh3;

/// Every kernel's definition starts with these words.
const KERNEL_START: &str = "extern \"C\" __global__ void";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=kernels");
    let mut names = file_names("")?;
    names.extend(file_names("lib/")?);
    names.sort();

    let mut files = Vec::new();
    let mut hash = Xxh3::new();
    for name in names {
        let text = fs::read_to_string(Path::new("kernels").join(&name))?;
        hash.update(name.as_bytes());
        hash.update(text.as_bytes());
        files.push((name, text));
    }
    let mut code = declarations(&files)?;
    writeln!(code, "pub(crate) const FILES: &[(&str, &str)] = &{files:?};")?;
    writeln!(code, "pub(super) const FILES_HASH: u128 = {};", hash.digest128())?;
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("kernels.rs"), code)?)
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

/// The Rust that `src/runtime/cuda/kernels.rs` describes.
fn declarations(files: &[(String, String)]) -> Result<String, Box<dyn std::error::Error>> {
    let mut code = String::new();
    let mut type_names = BTreeSet::new();
    let mut types_by_file = BTreeSet::new();
    for (file, text) in files {
        let Some(module) = file.strip_suffix(".cu") else { continue };
        let text: Vec<&str> = text.lines().filter_map(|line| line.split("//").next()).collect();
        let marker: String =
            file.split(['_', '.']).map(|word| word[..1].to_uppercase() + &word[1..]).collect();
        writeln!(code, "#[allow(clippy::type_complexity)] pub(crate) mod {module} {{ use super::*;")?;
        writeln!(code, "pub(crate) enum {marker} {{}}")?;
        writeln!(code, "impl KernelFile for {marker} {{ const NAME: &str = {file:?}; }}")?;
        for definition in text.join(" ").split(KERNEL_START).skip(1) {
            let (name, parameters) = signature(definition).ok_or(format!("{file}: cannot read a kernel"))?;
            let mut list = String::new();
            for Parameter { base, is_pointer } in parameters {
                let type_name = base.split('<').next().unwrap_or_default().to_owned();
                if is_pointer {
                    write!(list, "Pointer<types::{type_name}>,")?;
                } else {
                    write!(list, "types::{type_name},")?;
                }
                type_names.insert(type_name);
                types_by_file.insert((file, base));
            }
            let constant = name.to_uppercase();
            writeln!(
                code,
                "pub(crate) const {constant}: Kernel<{marker}, ({list})> = Kernel::new(c{name:?});"
            )?;
        }
        writeln!(code, "}}")?;
    }
    writeln!(code, "#[allow(dead_code, non_camel_case_types)] pub(crate) mod types {{")?;
    for name in type_names {
        writeln!(code, "pub(crate) enum {name} {{}}")?;
    }
    let types_by_file = Vec::from_iter(types_by_file);
    writeln!(
        code,
        "}}\n#[cfg(test)] pub(crate) const PARAMETER_TYPES: &[(&str, &str)] = &{types_by_file:?};"
    )?;
    Ok(code)
}

struct Parameter {
    /// The type, or what it points to, without qualifiers: `u32` or `Strided<Value>`.
    base: String,
    is_pointer: bool,
}

/// Reads `[__launch_bounds__(...)] name(type name, ...) {`.
fn signature(definition: &str) -> Option<(&str, Vec<Parameter>)> {
    let (head, _body) = definition.split_once('{')?;
    let (before, list) = head.trim_end().strip_suffix(')')?.rsplit_once('(')?;
    let name = before.split_whitespace().last()?;
    Some((name, list.split(',').map(parameter).collect::<Option<_>>()?))
}

fn parameter(text: &str) -> Option<Parameter> {
    let plain = text.replace("const ", "").replace("__grid_constant__", "").replace('*', " ");
    Some(Parameter { base: plain.split_whitespace().next()?.to_owned(), is_pointer: text.contains('*') })
}
