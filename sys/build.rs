//! Chooses the bindings: those in `src/generated/`, or with the feature `bindgen`, new ones.

use std::error::Error;
use std::path::PathBuf;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    // `include!` takes this from `src/`, so a build stays valid when the sources move.
    let folder = PathBuf::from("generated");
    #[cfg(feature = "bindgen")]
    let folder = from_headers::generate()?.unwrap_or(folder);
    println!("cargo::rustc-env=SPARRING_BINDINGS={}", folder.display());
    Ok(())
}

#[cfg(feature = "bindgen")]
mod from_headers {
    use std::env;
    use std::ffi::OsString;

    use bindgen::{Builder, EnumVariation, RustEdition, RustTarget};

    use super::{Error, PathBuf};

    /// The installations to look in: those that these variables name, and then the usual ones.
    const ROOT_VARIABLES: [&str; 3] = ["CUDA_PATH", "CUDA_HOME", "CONDA_PREFIX"];
    const USUAL_ROOTS: [&str; 3] = ["/usr/local/cuda", "/opt/cuda", "/usr"];

    /// Where headers lie under a toolkit or a conda environment.
    const INCLUDE_FOLDERS: [&str; 3] =
        ["include", "targets/x86_64-linux/include", "targets/sbsa-linux/include"];

    /// Returns the folder of the new bindings, or `None` on a machine without CUDA's headers, so that
    /// `--all-features` builds anywhere.
    pub fn generate() -> Result<Option<PathBuf>, Box<dyn Error>> {
        let Some(includes) = include_folders() else {
            println!(
                "cargo::warning=the feature `bindgen` found no cusparse.h, so the bindings for CUDA 13.0 \
                 are used; name the headers' folders in SPARRING_CUDA_INCLUDE"
            );
            return Ok(None);
        };
        let base = Builder::default()
            .header("wrapper.h")
            .clang_args(includes.iter().map(|folder| format!("-I{}", folder.display())))
            .parse_callbacks(Box::new(bindgen::CargoCallbacks::new()))
            .rust_target(RustTarget::stable(88, 0).map_err(|error| error.to_string())?)
            .rust_edition(RustEdition::Edition2024)
            .use_core()
            .generate_comments(false)
            .layout_tests(false)
            .allowlist_recursively(false)
            .wrap_unsafe_ops(true)
            // A newer library may return a value that is not listed, so enums become integer newtypes.
            .default_enum_style(EnumVariation::NewType { is_bitfield: false, is_global: false });

        let out = PathBuf::from(env::var("OUT_DIR")?);
        let write = |module: &str, builder: Builder| -> Result<(), Box<dyn Error>> {
            let bindings =
                builder.generate().map_err(|error| format!("with headers in {includes:?}: {error}"))?;
            Ok(bindings.write_to_file(out.join(format!("{module}.rs")))?)
        };
        let shared_types = "cudaStream_t|CUstream_st|float2|double2|cu(Float|Double)?Complex";
        write(
            "common",
            base.clone().allowlist_file(r".*[/\\]library_types\.h").allowlist_type(shared_types),
        )?;
        for name in ["Cublas", "Cusparse", "Nvrtc"] {
            let module = name.to_lowercase();
            let headers = format!(r".*[/\\]{module}[^/\\]*\.h");
            write(&module, base.clone().dynamic_library_name(name).allowlist_file(headers))?;
        }
        Ok(Some(out))
    }

    fn include_folders() -> Option<Vec<PathBuf>> {
        if let Some(list) = variable("SPARRING_CUDA_INCLUDE") {
            return Some(env::split_paths(&list).collect());
        }
        let named: Vec<OsString> = ROOT_VARIABLES.into_iter().filter_map(variable).collect();
        let roots = named.into_iter().map(PathBuf::from).chain(USUAL_ROOTS.map(PathBuf::from));
        roots
            .flat_map(|root| INCLUDE_FOLDERS.map(|folder| root.join(folder)))
            .find(|folder| folder.join("cusparse.h").is_file())
            .map(|folder| vec![folder])
    }

    fn variable(name: &str) -> Option<OsString> {
        println!("cargo::rerun-if-env-changed={name}");
        env::var_os(name).filter(|value| !value.is_empty())
    }
}
