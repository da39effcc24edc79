//! A file being written: picks the format's encoder, and feeds it blocks of rows.

use std::io;
use std::path::{Path, PathBuf};

use super::contents::ValueType;
use super::encoder::{Destination, Encoder, Entry};
use super::format::{Compression, Format};
use super::libsvm::{IndexBase, LibsvmEncoder};
use super::mtx::{self, MtxEncoder};
use super::numpy::npy::{self, NpyEncoder};
use super::numpy::npz::NpzEncoder;
use super::options::Options;
use super::output_file::OutputFile;
use crate::algebra::number::Real;
use crate::data::coo::Coo;
use crate::data::neighbors::Neighbors;
use crate::error::{Error, Result, check_dimensions, ensure};
use crate::scalar::Scalar;

/// All that decides how a file is written, but for its values.
pub(super) struct WriteRequest<'a> {
    pub path: &'a Path,
    pub options: &'a Options,
    pub shape: (usize, usize),
    pub value_type: ValueType,
    /// Whether its one column is an array of one dimension, where the format has those.
    pub is_vector: bool,
}

impl<'a> WriteRequest<'a> {
    pub fn new<T: Scalar>(path: &'a Path, options: &'a Options, shape: (usize, usize)) -> Self {
        Self { path, options, shape, value_type: ValueType::of::<T>(), is_vector: false }
    }

    pub fn write_sparse<T: Scalar>(self, matrix: &Coo<T>) -> Result<()> {
        let mut output = self.open()?;
        output.append_sparse(matrix)?;
        output.finish()
    }

    /// Writes cells that are given row by row.
    pub fn write_dense<T: Scalar>(self, cells: &[T]) -> Result<()> {
        let shape = self.shape;
        if Format::choose(self.path, None)? == Format::MatrixMarket {
            let cell = |row, col| -> T { cells[row * shape.1 + col] };
            let write = |destination| mtx::write_array(destination, |row, col| cell(row, col).to_complex());
            return self.destination().and_then(write).map_err(failure(self.path));
        }
        let mut output = self.open()?;
        output.append_dense(shape, cells)?;
        output.finish()
    }

    pub fn open(self) -> Result<FileWriter> {
        let Self { path, shape, .. } = self;
        let format = Format::choose(path, None)?;
        self.check(format)?;
        let encoder = self.encoder(format).map_err(failure(path))?;
        Ok(FileWriter { path: path.to_owned(), format, shape, encoder: Some(encoder), rows_written: 0 })
    }

    fn check(&self, format: Format) -> Result<()> {
        check_dimensions(self.shape)?;
        let path = self.path.display();
        let cells = self.shape.0 as u64 * self.shape.1 as u64;
        match format {
            Format::Libsvm => {
                ensure!(!self.value_type.is_complex(), "{path}: LIBSVM cannot hold complex values");
                let (rows, labels) = (self.shape.0, self.options.labels.as_ref().map(|labels| labels.len()));
                ensure!(
                    labels.is_none_or(|labels| labels == rows),
                    "{path}: its {rows} rows need as many labels"
                );
            }
            Format::Npy => {
                ensure!(
                    cells <= npy::MAX_CELLS,
                    "{path}: a dense file would have {cells} cells, past the limit of {}; use .npz",
                    npy::MAX_CELLS
                );
            }
            Format::MatrixMarket | Format::Npz => {}
        }
        Ok(())
    }

    fn destination(&self) -> io::Result<Destination> {
        Ok(Destination {
            target: OutputFile::create(self.path)?,
            compression: Compression::of(self.path),
            shape: self.shape,
            value_type: self.value_type,
        })
    }

    fn encoder(self, format: Format) -> io::Result<Box<dyn Encoder>> {
        let destination = self.destination()?;
        Ok(match format {
            Format::MatrixMarket => Box::new(MtxEncoder::new(destination)?),
            Format::Npz => Box::new(NpzEncoder::new(destination)?),
            Format::Npy => Box::new(NpyEncoder::new(destination, self.is_vector)?),
            Format::Libsvm => {
                let base = self.options.index_base.unwrap_or(IndexBase::One);
                Box::new(LibsvmEncoder::new(destination, base, self.options.labels.clone()))
            }
        })
    }
}

pub(super) struct FileWriter {
    path: PathBuf,
    format: Format,
    shape: (usize, usize),
    /// A failed write drops the encoder, which deletes the unfinished file.
    encoder: Option<Box<dyn Encoder>>,
    rows_written: usize,
}

impl FileWriter {
    pub fn append_sparse<T: Scalar>(&mut self, block: &Coo<T>) -> Result<()> {
        let (rows, cols, values) = block.to_host()?.into_parts();
        self.append(block.shape(), |encoder, top| {
            rows.iter().zip(&cols).zip(&values).try_for_each(|((&row, &col), value)| {
                encoder.push(Entry { row: top + row as usize, col: col as usize, value: value.to_complex() })
            })
        })
    }

    /// Each list keeps its order, except in LIBSVM, whose indices must rise.
    pub fn append_neighbors<T: Real>(&mut self, lists: &Neighbors<T>) -> Result<()> {
        let path = self.path.display();
        ensure!(
            self.format != Format::Npy,
            "{path}: in a dense file, a missing neighbor would look like one at distance 0"
        );
        ensure!(!lists.has_padding(), "{path}: padded lists cannot be a graph");
        let shape = (lists.len(), lists.corpus_rows);
        if self.rows_written == 0 && !lists.is_empty() {
            self.append((0, shape.1), |encoder, _| encoder.begin_graph())?;
        }
        if self.format == Format::Libsvm {
            return self.append_sparse(&lists.to_csr()?.to_coo()?);
        }
        let lists = lists.to_host()?;
        self.append(shape, |encoder, top| {
            for (row, (ids, distances)) in (top..).zip(lists.iter()) {
                for (&id, distance) in ids.iter().zip(distances) {
                    encoder.push(Entry { row, col: id as usize, value: distance.to_complex() })?;
                }
            }
            Ok(())
        })
    }

    /// Sparse formats leave out the zeros.
    pub fn append_dense<T: Scalar>(&mut self, shape: (usize, usize), cells: &[T]) -> Result<()> {
        let keep_zeros = self.format == Format::Npy;
        self.append(shape, |encoder, top| {
            for (row, values) in (top..).zip(cells.chunks(shape.1.max(1))) {
                for (col, &value) in values.iter().enumerate() {
                    if keep_zeros || value != T::default() {
                        encoder.push(Entry { row, col, value: value.to_complex() })?;
                    }
                }
            }
            Ok(())
        })
    }

    pub fn finish(mut self) -> Result<()> {
        let written = self.rows_written;
        let rows = self.shape.0;
        let encoder = self.take_encoder()?;
        ensure!(written == rows, "{}: only {written} of {rows} rows were written", self.path.display());
        encoder.finish().map_err(failure(&self.path))
    }

    /// Checks that a block fits, then calls `push` with the encoder and the number of the block's first row.
    fn append(
        &mut self,
        (rows, cols): (usize, usize),
        push: impl FnOnce(&mut dyn Encoder, usize) -> io::Result<()>,
    ) -> Result<()> {
        let left = self.shape.0 - self.rows_written;
        let width = self.shape.1;
        ensure!(
            rows <= left && cols == width,
            "{}: a block of {rows} x {cols} does not fit the {left} x {width} that is left",
            self.path.display()
        );
        let mut encoder = self.take_encoder()?;
        push(&mut *encoder, self.rows_written).map_err(failure(&self.path))?;
        self.encoder = Some(encoder);
        self.rows_written += rows;
        Ok(())
    }

    fn take_encoder(&mut self) -> Result<Box<dyn Encoder>> {
        let failed = || Error::InvalidInput(format!("{}: an earlier write failed", self.path.display()));
        self.encoder.take().ok_or_else(failed)
    }
}

fn failure(path: &Path) -> impl FnOnce(io::Error) -> Error {
    |cause| Error::Io { path: path.to_owned(), cause }
}
