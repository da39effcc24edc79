//! A file's matrix in blocks of rows, for one that is too large to be a single matrix.

use std::ops::Range;

use rayon::prelude::*;

use super::contents::{Contents, FileLayout};
use super::file::MatrixFile;
use super::memory::push;
use crate::data::compressed::Csr;
use crate::error::{MAX_SIZE, Result};
use crate::ops::example::example;
use crate::runtime::device::Device;
use crate::runtime::host;
use crate::scalar::Scalar;

/// A thread looks through this many of a file's values at a time for those of a block.
const VALUES_PER_TASK: usize = 1 << 20;

impl MatrixFile {
    /// The matrix as CSR, in blocks of neighboring rows. Each is made when it is asked for, from at most
    /// `most_entries` of the file's values or from one row. There is always a block, and a dense file is
    /// just one. [`Options::any_size`](super::Options::any_size) reads files that need this.
    ///
    #[doc = example!(file,
        "let mut index = IndexOptions::new(&device).empty::<f32>(file.shape().1, Metric::Cosine)?;"
        "for block in file.to_csr_blocks(&device, 1 << 28)? {"
        "    index.add(&block?)?;"
        "}"
        "assert_eq!(index.shape(), file.shape());"
    )]
    pub fn to_csr_blocks<T: Scalar>(
        &self,
        device: &Device,
        most_entries: usize,
    ) -> Result<impl Iterator<Item = Result<Csr<T>>>> {
        let most = most_entries.min(MAX_SIZE);
        let is_whole = self.is_dense() || self.stored_values() <= most;
        let height = self.shape().0;
        let ranges = if is_whole { std::iter::once(0..height).collect() } else { cut(&self.contents, most)? };
        Ok(ranges.into_iter().map(move |rows| {
            if rows.len() == height {
                return self.to_csr(device);
            }
            let contents = block(&self.contents, rows.clone())?;
            Self { path: self.path.clone(), contents, libsvm: None, first_row: rows.start }.to_csr(device)
        }))
    }
}

/// How a sparse file tells the matrix's row of each value.
enum RowLookup<'a> {
    Offsets(&'a [usize]),
    Listed(&'a [u32]),
}

fn rows_of(contents: &Contents) -> RowLookup<'_> {
    match &contents.layout {
        FileLayout::Compressed { offsets, .. } if !contents.transposed => RowLookup::Offsets(offsets),
        FileLayout::Compressed { indices, .. } => RowLookup::Listed(indices),
        FileLayout::Triplets { rows, cols } => RowLookup::Listed(contents.orient((rows, cols)).0),
        FileLayout::Dense => unreachable!("a dense file is one block"),
    }
}

/// Ranges that cover the rows. Each has at most `most` values, or is one row.
fn cut(contents: &Contents, most: usize) -> Result<Vec<Range<usize>>> {
    let height = contents.orient(contents.shape).0;
    let mut lengths = host::zeros::<usize>(height)?;
    match rows_of(contents) {
        RowLookup::Offsets(offsets) => {
            (0..height).for_each(|row| lengths[row] = offsets[row + 1] - offsets[row])
        }
        RowLookup::Listed(rows) => rows.iter().for_each(|&row| lengths[row as usize] += 1),
    }
    let mut ranges = Vec::new();
    let mut start = 0;
    let mut values = 0;
    for (row, length) in lengths.into_iter().enumerate() {
        if row > start && values + length > most {
            ranges.push(std::mem::replace(&mut start, row)..row);
            values = 0;
        }
        values += length;
    }
    ranges.push(start..height);
    Ok(ranges)
}

/// Some rows, numbered from 0, with their values in the file's order.
fn block(contents: &Contents, range: Range<usize>) -> Result<Contents> {
    let shape = (range.len(), contents.orient(contents.shape).1);
    let (layout, values) = match (rows_of(contents), &contents.layout) {
        (RowLookup::Offsets(offsets), FileLayout::Compressed { indices, .. }) => {
            let first = offsets[range.start];
            let indices = host::copy(&indices[first..offsets[range.end]])?;
            let values = contents.values.select(indices.len(), |at| first + at)?;
            let offsets = host::tabulate(range.len() + 1, |row| offsets[range.start + row] - first)?;
            (FileLayout::Compressed { offsets, indices }, values)
        }
        (RowLookup::Listed(rows), _) => {
            let positions = positions_in(rows, &range)?;
            let rows = host::tabulate(positions.len(), |at| rows[positions[at]] - range.start as u32)?;
            let cols = host::tabulate(positions.len(), |at| contents.cell(positions[at]).1 as u32)?;
            (
                FileLayout::Triplets { rows, cols },
                contents.values.select(positions.len(), |at| positions[at])?,
            )
        }
        (RowLookup::Offsets(_), _) => unreachable!("only a compressed layout has offsets"),
    };
    Ok(Contents { shape, layout, values, transposed: false })
}

/// The positions of the rows that lie in a range, rising.
fn positions_in(rows: &[u32], range: &Range<usize>) -> Result<Vec<usize>> {
    let find = |(task, rows): (usize, &[u32])| {
        let mut found = Vec::new();
        for (position, _) in
            (task * VALUES_PER_TASK..).zip(rows).filter(|&(_, &row)| range.contains(&(row as usize)))
        {
            push(&mut found, position).map_err(|_| host::out_of_memory::<usize>(found.len()))?;
        }
        Ok(found)
    };
    let parts: Vec<Vec<usize>> =
        rows.par_chunks(VALUES_PER_TASK).enumerate().map(find).collect::<Result<_>>()?;
    let mut positions = host::with_capacity(parts.iter().map(Vec::len).sum())?;
    positions.extend(parts.into_iter().flatten());
    Ok(positions)
}
