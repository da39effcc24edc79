//! Opening a saved index.

use std::fs::File;
use std::io::{BufReader, Read};
use std::ops::Range;
use std::path::Path;

use bytemuck::Pod;
use zip::ZipArchive;

use super::manifest::{BlockSize, COUNT, INTEGER, IndexInfo, MANIFEST, real};
use crate::algebra::metric::{IntoMetric, Metric};
use crate::algebra::number::Real;
use crate::data::compressed::Csr;
use crate::error::{Error, Result, ensure};
use crate::io::contents::ValueType;
use crate::io::fault::{Fault, refuse};
use crate::io::numpy::array::NpyReader;
use crate::ops::index::neighbor_index::NeighborIndex;
use crate::ops::index::options::IndexOptions;
use crate::ops::weights::Weights;
use crate::runtime::device::Device;
use crate::runtime::host;

impl<T: Real> NeighborIndex<T> {
    /// Builds the index that [`save`](Self::save) wrote, on any device. A damaged file or a newer format is
    /// an error. So is opening one of `f64` as `f32`, which would round it; [`IndexInfo`] tells a file's value type.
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

/// A file whose manifest was read.
struct Saved<'a> {
    path: &'a Path,
    archive: ZipArchive<BufReader<File>>,
    info: IndexInfo,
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
        let path = self.path.display();
        let is_f32 = self.info.value_type() == ValueType::F32;
        ensure!(
            is_f32 || ValueType::of::<T>() == ValueType::F64,
            "{path}: the index holds f64 values, not f32"
        );
        ensure!(options.fit.is_none(), "{path}: the rows of a saved index cannot be weighed again");

        let (issued, columns) = self.info.shape();
        let weights = self.read_weights::<T>().map_err(|error| self.damaged("its weights", error))?;
        let mut index = weights.iter().fold(options.clone(), IndexOptions::weights).empty(columns, metric)?;
        self.info.index_base().into_iter().for_each(|base| index.set_index_base(base));
        for (position, size) in self.info.blocks().to_vec().into_iter().enumerate() {
            let numbers = self.read_numbers(position, size, index.shape().0..issued)?;
            let rows = match is_f32 && ValueType::of::<T>() == ValueType::F64 {
                true => self.read_rows::<f32>(position, size).and_then(|rows| rows.cast()),
                false => self.read_rows(position, size),
            };
            let added = rows.and_then(|rows| index.add_numbered(&rows, numbers));
            added.map_err(|error| self.damaged(&format!("block {position}"), error))?;
        }
        index.skip_to(issued);
        Ok(index)
    }

    /// What a constructor refuses in a part of the file is damage to the file.
    fn damaged(&self, part: &str, error: Error) -> Error {
        match error {
            Error::InvalidInput(_) | Error::InvalidValue { .. } => {
                Fault::new(format!("{part}: {error}")).in_file(self.path)
            }
            other => other,
        }
    }

    fn read_weights<T: Real>(&mut self) -> Result<Option<Weights<T>>> {
        let Some(saved) = self.info.weights() else { return Ok(None) };
        let columns: Vec<u32> = self.read_array("weights/columns", INTEGER, saved.used_columns)?;
        let frequencies: Vec<u64> = self.read_array("weights/frequencies", COUNT, saved.used_columns)?;
        let used = host::tabulate(columns.len(), |at| (columns[at] as usize, frequencies[at]))?;
        let shape = (saved.rows, self.info.shape().1);
        Weights::from_used_columns(&Device::cpu(), saved.weighting, shape, saved.total, used).map(Some)
    }

    /// The numbers of a block's rows, which must lie in the range `free`.
    fn read_numbers(&mut self, position: usize, size: BlockSize, free: Range<usize>) -> Result<Vec<u32>> {
        let numbers: Vec<u32> = self.read_array(&format!("{position}/rows"), INTEGER, size.rows)?;
        if !numbers.is_sorted_by(|a, b| a < b)
            || !numbers.iter().all(|&number| free.contains(&(number as usize)))
        {
            let cause = format!("block {position}: its row numbers must strictly rise, within {free:?}");
            return Err(Fault::new(cause).in_file(self.path));
        }
        Ok(numbers)
    }

    fn read_rows<T: Real>(&mut self, position: usize, size: BlockSize) -> Result<Csr<T>> {
        let offsets: Vec<i32> = self.read_array(&format!("{position}/indptr"), INTEGER, size.rows + 1)?;
        let indices: Vec<i32> = self.read_array(&format!("{position}/indices"), INTEGER, size.entries)?;
        let values = self.read_array(&format!("{position}/data"), real::<T>(), size.entries)?;
        Csr::from_compressed(&Device::cpu(), (size.rows, self.info.shape().1), &offsets, &indices, &values)
    }

    fn read_array<I: Pod>(&mut self, name: &str, element: &str, length: usize) -> Result<Vec<I>> {
        let name = format!("{name}.npy");
        let member = self.archive.by_name(&name).map_err(Fault::from);
        let read = member.and_then(NpyReader::open).and_then(|array| read_exactly(array, element, length));
        read.map_err(|fault| fault.within(&name).in_file(self.path))
    }
}

fn read_exactly<I: Pod>(array: NpyReader<impl Read>, element: &str, length: usize) -> Result<Vec<I>, Fault> {
    if array.element() != element || array.shape() != [length as u64] {
        refuse!(
            "it holds {:?} of {:?}, but must hold [{length}] of {element:?}",
            array.shape(),
            array.element()
        );
    }
    array.collect(Ok)
}
