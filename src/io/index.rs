//! The saved index: a zip archive of a JSON manifest and NumPy arrays. `docs/living-index.md` has the format.
//!
//! It holds the live rows and their numbers, and no postings. Opening checks it like any input, and builds
//! the index again.

mod manifest;

use std::fs::File;
use std::io::{BufReader, Read, Seek, Write};
use std::path::Path;

use bytemuck::Pod;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

pub use self::manifest::IndexInfo;
use self::manifest::{BlockSize, MANIFEST};
use super::fault::{Fault, refuse};
use super::numpy::array::Array;
use super::numpy::header::write_header;
use super::output_file::OutputFile;
use super::sink::{buffered, unbuffered};
use crate::algebra::metric::{IntoMetric, Metric};
use crate::algebra::number::Real;
use crate::data::compressed::Csr;
use crate::error::{Error, Result, ensure};
use crate::ops::index::neighbor_index::NeighborIndex;
use crate::ops::index::options::IndexOptions;
use crate::runtime::device::Device;

type Archive = ZipArchive<BufReader<File>>;

/// NumPy's name for the type of row numbers, offsets and columns, which are all below 2^31.
const INTEGER: &str = "i4";

/// NumPy's name for the type of the values.
fn real<T: Real>() -> &'static str {
    if size_of::<T>() == size_of::<f32>() { "f4" } else { "f8" }
}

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
        let in_file = |fault: Fault| fault.in_file(path);
        let mut file = OutputFile::create(path).map_err(|error| in_file(error.into()))?;
        let mut zip = ZipWriter::new(buffered(file.file()));
        let mut sizes = Vec::new();
        for (position, block) in self.blocks().enumerate() {
            let (rows, numbers) = block?;
            write_block(&mut zip, position, &rows, &numbers).map_err(in_file)?;
            sizes.push(BlockSize { rows: numbers.len(), entries: rows.nnz() });
        }
        finish(zip, &IndexInfo::of(self, sizes)).map_err(in_file)?;
        file.commit().map_err(|error| in_file(error.into()))
    }

    /// Builds the index that [`save`](Self::save) wrote, on any device. A damaged file, another value type
    /// or a newer format is an error. [`IndexInfo`] tells a file's value type.
    ///
    /// To set a memory limit or to pass a formula of your own, use [`IndexOptions`].
    pub fn open(path: impl AsRef<Path>, device: &Device) -> Result<Self> {
        IndexOptions::new(device).open(path)
    }
}

impl IndexOptions {
    /// As [`NeighborIndex::open`].
    pub fn open<T: Real>(&self, path: impl AsRef<Path>) -> Result<NeighborIndex<T>> {
        let saved = Saved::open(path.as_ref())?;
        match saved.info.metric() {
            Some(metric) => saved.build(self, metric),
            None => Err(saved.other_metric("pass it again, to IndexOptions::open_with")),
        }
    }

    /// Opens an index of a [`Formula`](crate::Formula) of your own, which a file cannot hold. That it is the
    /// same formula is not checked. A built-in metric must be the file's own.
    pub fn open_with<T: Real>(
        &self,
        path: impl AsRef<Path>,
        metric: impl IntoMetric,
    ) -> Result<NeighborIndex<T>> {
        let saved = Saved::open(path.as_ref())?;
        if saved.info.metric() != metric.built_in() {
            return Err(saved.other_metric("it cannot be opened with another metric"));
        }
        saved.build(self, metric)
    }
}

impl IndexInfo {
    /// Reads a saved index's manifest, and none of its rows.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Saved::open(path.as_ref()).map(|saved| saved.info)
    }
}

fn member_options() -> SimpleFileOptions {
    SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true)
}

fn member_name(block: usize, array: &str) -> String {
    format!("{block}/{array}.npy")
}

fn write_block<T: Real>(
    zip: &mut ZipWriter<impl Write + Seek>,
    position: usize,
    rows: &Csr<T>,
    numbers: &[u32],
) -> Result<(), Fault> {
    let name = |array| member_name(position, array);
    write_array(zip, name("rows"), INTEGER, numbers)?;
    write_array(zip, name("indptr"), INTEGER, rows.pattern().offsets().host())?;
    write_array(zip, name("indices"), INTEGER, rows.pattern().indices().host())?;
    write_array(zip, name("data"), real::<T>(), rows.0.values.host())
}

fn write_array<I: Pod>(
    zip: &mut ZipWriter<impl Write + Seek>,
    name: String,
    element: &str,
    items: &[I],
) -> Result<(), Fault> {
    let order = if cfg!(target_endian = "little") { '<' } else { '>' };
    zip.start_file(name, member_options())?;
    write_header(&mut *zip, &format!("{order}{element}"), &[items.len() as u64])?;
    Ok(zip.write_all(bytemuck::cast_slice(items))?)
}

fn finish(mut zip: ZipWriter<std::io::BufWriter<&mut File>>, info: &IndexInfo) -> Result<(), Fault> {
    zip.start_file(MANIFEST, member_options())?;
    zip.write_all(info.to_json().as_bytes())?;
    unbuffered(zip.finish()?)?;
    Ok(())
}

/// A file whose manifest was read.
struct Saved<'a> {
    path: &'a Path,
    archive: Archive,
    info: IndexInfo,
}

/// The arrays of one block, not yet checked against each other.
struct Block<T> {
    numbers: Vec<u32>,
    offsets: Vec<i32>,
    indices: Vec<i32>,
    values: Vec<T>,
}

impl<'a> Saved<'a> {
    fn open(path: &'a Path) -> Result<Self> {
        let read = || {
            let archive = ZipArchive::new(BufReader::new(File::open(path)?));
            let mut archive =
                archive.map_err(|error| Fault::from(error).within("not a saved index, or a damaged one"))?;
            if archive.index_for_name(MANIFEST).is_none() {
                refuse!("not a saved index, or a damaged one: it has no {MANIFEST}");
            }
            let info = archive.by_name(MANIFEST).map_err(Fault::from).and_then(IndexInfo::parse);
            Ok(Self { path, archive, info: info.map_err(|fault| fault.within(MANIFEST))? })
        };
        read().map_err(|fault| fault.in_file(path))
    }

    fn other_metric(&self, advice: &str) -> Error {
        let metric = match self.info.metric() {
            Some(Metric::Minkowski(p)) => format!("minkowski with p = {p}"),
            Some(metric) => metric.to_string(),
            None => format!("the formula {:?}", self.info.formula()),
        };
        Error::InvalidInput(format!("{}: the index was saved with {metric}; {advice}", self.path.display()))
    }

    fn build<T: Real>(mut self, options: &IndexOptions, metric: impl IntoMetric) -> Result<NeighborIndex<T>> {
        let path = self.path;
        let saved_as = manifest::type_name(self.info.value_type());
        let wanted = manifest::type_name(manifest::value_type::<T>());
        ensure!(saved_as == wanted, "{}: the index holds {saved_as} values, not {wanted}", path.display());

        let (issued, columns) = self.info.shape();
        let mut index = options.empty(columns, metric)?;
        for (position, size) in self.info.blocks().to_vec().into_iter().enumerate() {
            let block = self.read_block::<T>(position, size, index.shape().0..issued);
            let Block { numbers, offsets, indices, values } = block.map_err(|fault| fault.in_file(path))?;
            let rows =
                Csr::from_compressed(&Device::cpu(), (size.rows, columns), &offsets, &indices, &values);
            drop((offsets, indices, values));
            rows.and_then(|rows| index.add_numbered(&rows, numbers)).map_err(|error| match error {
                Error::InvalidInput(_) | Error::InvalidValue { .. } => {
                    Fault::new(format!("block {position}: {error}")).in_file(path)
                }
                other => other,
            })?;
        }
        index.skip_to(issued);
        Ok(index)
    }

    /// The block's numbers must lie in the range `free`.
    fn read_block<T: Real>(
        &mut self,
        position: usize,
        size: BlockSize,
        free: std::ops::Range<usize>,
    ) -> Result<Block<T>, Fault> {
        let numbers: Vec<u32> = self.read_array(member_name(position, "rows"), INTEGER, size.rows)?;
        if !numbers.is_sorted_by(|a, b| a < b)
            || !numbers.iter().all(|&number| free.contains(&(number as usize)))
        {
            refuse!("block {position}: its row numbers must strictly rise, within {free:?}");
        }
        Ok(Block {
            numbers,
            offsets: self.read_array(member_name(position, "indptr"), INTEGER, size.rows + 1)?,
            indices: self.read_array(member_name(position, "indices"), INTEGER, size.entries)?,
            values: self.read_array(member_name(position, "data"), real::<T>(), size.entries)?,
        })
    }

    fn read_array<I: Pod>(&mut self, name: String, element: &str, length: usize) -> Result<Vec<I>, Fault> {
        let member = self.archive.by_name(&name).map_err(Fault::from);
        let read = member.and_then(Array::open).and_then(|array| read_exactly(array, element, length));
        read.map_err(|fault| fault.within(&name))
    }
}

fn read_exactly<I: Pod>(array: Array<impl Read>, element: &str, length: usize) -> Result<Vec<I>, Fault> {
    if array.element() != element || array.shape() != [length as u64] {
        refuse!(
            "it holds {:?} of {:?}, but must hold [{length}] of {element:?}",
            array.shape(),
            array.element()
        );
    }
    array.collect(Ok)
}
