//! Saving an index.

use std::io::{self, Write};
use std::path::Path;

use bytemuck::Pod;
use zip::CompressionMethod;
use zip::write::SimpleFileOptions;

use super::manifest::{BlockSize, COUNT, INTEGER, IndexInfo, MANIFEST, real};
use crate::algebra::number::Real;
use crate::data::compressed::Csr;
use crate::error::{Error, Result};
use crate::io::libsvm::IndexBase;
use crate::io::numpy::archive::ArchiveWriter;
use crate::io::output_file::OutputFile;
use crate::ops::index::neighbor_index::NeighborIndex;
use crate::runtime::host;

impl<T: Real> NeighborIndex<T> {
    /// Writes the index to a file, by convention `NAME.sparring`, which any device can open. Removed rows
    /// are left out. An older file of that name stays whole until the new one is on the disk.
    ///
    /// ```
    /// use sparring::{Csr, Device, Metric, NeighborIndex};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("points.sparring");
    ///
    /// let points = Csr::from_triplets(&Device::auto(), (2, 1), &[0, 1], &[0, 0], &[1.0f32, 2.0])?;
    /// NeighborIndex::new(&points, Metric::Minkowski(3.0))?.save(&path)?;
    ///
    /// let index = NeighborIndex::<f32>::open(&path, &Device::cpu())?;
    /// assert_eq!((index.shape(), index.metric()), ((2, 1), Some(Metric::Minkowski(3.0))));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let failed = |cause| Error::Io { path: path.into(), cause };
        let mut file = OutputFile::create(path).map_err(failed)?;
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        let mut archive = ArchiveWriter::new(file.file(), options);
        let mut sizes = Vec::new();
        for (position, block) in self.blocks().enumerate() {
            let (rows, numbers) = block?;
            write_block(&mut archive, position, &rows, &numbers).map_err(failed)?;
            sizes.push(BlockSize { rows: numbers.len(), entries: rows.nnz() });
        }
        if let Some(used) = self.weights().map(|weights| weights.used_columns()) {
            let columns = host::tabulate(used.len(), |at| used[at].0 as u32)?;
            let frequencies = host::tabulate(used.len(), |at| used[at].1)?;
            write_array(&mut archive, "weights/columns", INTEGER, &columns).map_err(failed)?;
            write_array(&mut archive, "weights/frequencies", COUNT, &frequencies).map_err(failed)?;
        }
        let manifest = IndexInfo::of(self, sizes).to_json();
        archive.member(MANIFEST).and_then(|member| member.write_all(manifest.as_bytes())).map_err(failed)?;
        archive.finish().map_err(failed)?;
        file.commit().map_err(failed)
    }

    /// Records the index base of the LIBSVM files that the rows came from. It is saved with the index, and the
    /// command then reads LIBSVM queries alike. [`IndexInfo::index_base`] reads it back.
    pub fn set_index_base(&mut self, base: IndexBase) {
        self.is_zero_based = Some(base == IndexBase::Zero);
    }
}

fn write_block<T: Real>(
    archive: &mut ArchiveWriter,
    position: usize,
    rows: &Csr<T>,
    numbers: &[u32],
) -> io::Result<()> {
    write_array(archive, &format!("{position}/rows"), INTEGER, numbers)?;
    write_array(archive, &format!("{position}/indptr"), INTEGER, rows.pattern().offsets().host())?;
    write_array(archive, &format!("{position}/indices"), INTEGER, rows.pattern().indices().host())?;
    write_array(archive, &format!("{position}/data"), real::<T>(), rows.0.values.host())
}

fn write_array<I: Pod>(
    archive: &mut ArchiveWriter,
    name: &str,
    element: &str,
    items: &[I],
) -> io::Result<()> {
    let order = if cfg!(target_endian = "little") { '<' } else { '>' };
    archive
        .array(name, &format!("{order}{element}"), &[items.len() as u64])?
        .write_all(bytemuck::cast_slice(items))
}
