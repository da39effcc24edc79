//! The folders that 10x Genomics' Cell Ranger writes.

use std::fs;
use std::path::{Path, PathBuf};

use super::fault::{Fault, refuse};
use crate::error::Result;

/// The files of a 10x folder. Its matrix is genes by cells, and [`read`](super::read) of the folder gives the
/// transpose, so that each cell is a row.
///
/// Each name may be in any letter case, may end in `.gz`, and may start with a sample's name, as in GEO.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TenX {
    /// `matrix.mtx`.
    pub matrix: PathBuf,
    /// `barcodes.tsv`, with a line for each cell.
    pub barcodes: Option<PathBuf>,
    /// `features.tsv` or `genes.tsv`, with a line for each gene.
    pub features: Option<PathBuf>,
}

impl TenX {
    /// Looks the files up. It is an error if the folder has no matrix, or those of several samples.
    pub fn find(folder: impl AsRef<Path>) -> Result<Self> {
        Self::list(folder.as_ref()).map_err(|fault| fault.in_file(folder.as_ref()))
    }

    fn list(folder: &Path) -> Result<Self, Fault> {
        let mut files = Vec::new();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().to_lowercase();
            files.push((name.strip_suffix(".gz").unwrap_or(&name).to_owned(), entry.path()));
        }
        // A file that was unpacked beside its archive counts once. Hidden files are a system's own.
        files.sort();
        files.dedup_by(|one, other| one.0 == other.0);
        files.retain(|(name, _)| !name.starts_with('.'));

        let samples: Vec<_> =
            files.iter().filter_map(|(name, path)| Some((name.strip_suffix("matrix.mtx")?, path))).collect();
        let (sample, matrix) = match samples[..] {
            [only] => only,
            [] => refuse!("it is a folder, but has no matrix.mtx or matrix.mtx.gz, as those of 10x do"),
            _ => refuse!(
                "the folder has the matrices of {} samples; give each a folder of its own",
                samples.len()
            ),
        };
        let named = |end: &str| {
            files.iter().find(|(name, _)| *name == format!("{sample}{end}")).map(|(_, path)| path.clone())
        };
        let features = named("features.tsv").or_else(|| named("genes.tsv"));
        Ok(Self { matrix: matrix.clone(), barcodes: named("barcodes.tsv"), features })
    }
}
