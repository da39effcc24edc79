//! The lists of a search as two `.npy` files.

use std::fmt;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::header::write_header;
use super::npy::MAX_CELLS;
use crate::algebra::number::Real;
use crate::data::neighbors::padded;
use crate::error::{Error, Result, ensure};
use crate::io::contents::ValueType;
use crate::io::output_file::OutputFile;
use crate::io::sink::{buffered, unbuffered};

/// Writes neighbors as UMAP takes them: two arrays of queries by `k`, one of 64-bit row numbers and one of
/// distances. The files appear on [`finish`](Self::finish); dropping the writer leaves nothing.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let (ids, distances) = (folder.path().join("ids.npy"), folder.path().join("distances.npy"));
/// let mut arrays = sparring::io::NeighborArrays::create(&ids, &distances, (1, 2), f32::INFINITY)?;
/// arrays.push(&[7], &[0.5])?;
/// arrays.finish()?;
/// assert_eq!(sparring::io::read(&ids)?.to_dense::<f64>(&sparring::Device::cpu())?.to_vec()?, [7.0, -1.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct NeighborArrays<T> {
    ids: ArrayFile,
    distances: ArrayFile,
    shape: (usize, usize),
    worst: T,
    written: usize,
}

impl<T: Real> NeighborArrays<T> {
    /// Starts both files. A short list will be padded with the row number -1 and the `worst` distance.
    pub fn create(
        ids: impl AsRef<Path>,
        distances: impl AsRef<Path>,
        shape: (usize, usize),
        worst: T,
    ) -> Result<Self> {
        let cells = (shape.0 as u64).saturating_mul(shape.1 as u64);
        if cells > MAX_CELLS {
            return Err(Error::TooLarge {
                what: "the number of cells of an array",
                size: cells,
                limit: MAX_CELLS,
            });
        }
        let real = if size_of::<T>() == size_of::<f32>() { ValueType::F32 } else { ValueType::F64 };
        let ids = ArrayFile::create(ids.as_ref(), ValueType::Integer, shape)?;
        Ok(Self {
            ids,
            distances: ArrayFile::create(distances.as_ref(), real, shape)?,
            shape,
            worst,
            written: 0,
        })
    }

    /// Writes the next query's list.
    pub fn push(&mut self, ids: &[u32], distances: &[T]) -> Result<()> {
        let (rows, k) = self.shape;
        ensure!(self.written < rows, "all {rows} lists were written already");
        ensure!(
            ids.len() == distances.len() && ids.len() <= k,
            "a list needs a distance for each of at most {k} rows"
        );
        self.ids.write(padded(ids.iter().map(|&id| id.cast_signed().into()), k, -1.0))?;
        self.distances.write(padded(distances.iter().copied(), k, self.worst).map(T::into))?;
        self.written += 1;
        Ok(())
    }

    /// Completes both files and gives them their names. It is an error if lists are missing.
    pub fn finish(mut self) -> Result<()> {
        ensure!(self.written == self.shape.0, "only {} of {} lists were written", self.written, self.shape.0);
        // A full disk must show before the first file replaces an older one.
        self.distances.output.flush().map_err(failed(&self.distances.path))?;
        self.ids.commit()?;
        self.distances.commit()
    }
}

impl<T> fmt::Debug for NeighborArrays<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NeighborArrays").field("shape", &self.shape).finish_non_exhaustive()
    }
}

struct ArrayFile {
    path: PathBuf,
    value_type: ValueType,
    output: BufWriter<OutputFile>,
}

impl ArrayFile {
    fn create(path: &Path, value_type: ValueType, (rows, cols): (usize, usize)) -> Result<Self> {
        let mut output = buffered(OutputFile::create(path).map_err(failed(path))?);
        write_header(&mut output, value_type.element().0, &[rows as u64, cols as u64])
            .map_err(failed(path))?;
        Ok(Self { path: path.into(), value_type, output })
    }

    fn write(&mut self, mut values: impl Iterator<Item = f64>) -> Result<()> {
        values
            .try_for_each(|value| self.value_type.write(&mut self.output, value.into()))
            .map_err(failed(&self.path))
    }

    fn commit(self) -> Result<()> {
        unbuffered(self.output).and_then(OutputFile::commit).map_err(failed(&self.path))
    }
}

fn failed(path: &Path) -> impl Fn(io::Error) -> Error {
    |cause| Error::Io { path: path.into(), cause }
}
