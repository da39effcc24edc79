//! Checked constructors. They take indices in any order, sort them and sum duplicates, so every
//! matrix is canonical and no kernel can read out of bounds.

use num_complex::{Complex32, Complex64};
use rayon::prelude::*;

use super::precompiled::precompiled;
use crate::backend::dispatch;
use crate::backend::structure::{Indices, Structure};
use crate::data::compressed::{Compressed, Csc, Csr};
use crate::data::coo::{Coo, Triplets};
use crate::data::pattern::Pattern;
use crate::data::vector::SparseVector;
use crate::error::{Error, Result, check_dimensions, check_size, ensure};
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use crate::runtime::host::{self, GRAIN};
use crate::scalar::{Index, Scalar};

impl<T: Scalar> Csr<T> {
    /// A matrix from the row, the column and the value of each entry, in any order. Duplicates are
    /// summed, and zeros are kept.
    ///
    /// ```
    /// use sparring::{Csr, Device};
    ///
    /// let (rows, cols, values) = ([1, 0, 1], [2, 0, 2], [1.0f32, 5.0, 2.0]);
    /// let matrix = Csr::from_triplets(&Device::auto(), (2, 3), &rows, &cols, &values)?;
    /// assert_eq!(matrix.to_dense()?.to_vec()?, [5.0, 0.0, 0.0, 0.0, 0.0, 3.0]);
    /// # Ok::<(), sparring::Error>(())
    /// ```
    pub fn from_triplets<I: Index>(
        device: &Device,
        shape: (usize, usize),
        rows: &[I],
        cols: &[I],
        values: &[T],
    ) -> Result<Self> {
        Compressed::from_entries(shape, checked_triplets(device, shape, rows, cols, values)?).map(Self)
    }

    /// A matrix from compressed arrays: row `r` has the entries `offsets[r]..offsets[r + 1]`.
    /// Within a row they may come in any order; duplicates are summed.
    ///
    /// ```
    /// use sparring::{Csr, Device};
    ///
    /// let matrix = Csr::from_compressed(&Device::auto(), (2, 3), &[0, 2, 2], &[2, 0], &[1.0f32, 5.0])?;
    /// assert_eq!(matrix.to_host()?.indices(), [0, 2]);
    /// # Ok::<(), sparring::Error>(())
    /// ```
    pub fn from_compressed(
        device: &Device,
        shape: (usize, usize),
        offsets: &[impl Index],
        indices: &[impl Index],
        values: &[T],
    ) -> Result<Self> {
        check_dimensions(shape)?;
        Compressed::from_arrays(device, [("row", shape.0), ("column", shape.1)], offsets, indices, values)
            .map(Self)
    }

    /// [`Self::from_triplets`] for entries that were checked already, which the CPU need not copy.
    #[cfg(feature = "io")]
    pub(crate) fn from_checked_triplets(
        device: &Device,
        shape: (usize, usize),
        rows: &[u32],
        cols: &[u32],
        values: &[T],
    ) -> Result<Self> {
        match device.is_cuda() {
            true => Self::from_triplets(device, shape, rows, cols, values),
            false => crate::backend::cpu::assemble::assemble(shape, rows, cols, values).map(Self),
        }
    }
}

impl<T: Scalar> Csc<T> {
    /// As [`Csr::from_triplets`].
    ///
    /// ```
    /// use sparring::{Csc, Device};
    ///
    /// let matrix = Csc::from_triplets(&Device::auto(), (2, 3), &[1, 0], &[2, 0], &[1.0f32, 5.0])?;
    /// assert_eq!(matrix.to_host()?.offsets(), [0, 1, 1, 2]);
    /// # Ok::<(), sparring::Error>(())
    /// ```
    pub fn from_triplets<I: Index>(
        device: &Device,
        shape: (usize, usize),
        rows: &[I],
        cols: &[I],
        values: &[T],
    ) -> Result<Self> {
        let Triplets { rows, cols, values } = checked_triplets(device, shape, rows, cols, values)?;
        Compressed::from_entries((shape.1, shape.0), Triplets { rows: cols, cols: rows, values }).map(Self)
    }

    /// As [`Csr::from_compressed`], with an offset for each column and a row index for each entry.
    ///
    /// ```
    /// use sparring::{Csc, Device};
    ///
    /// let matrix = Csc::from_compressed(&Device::auto(), (2, 2), &[0, 1, 1], &[1], &[5.0f32])?;
    /// assert_eq!(matrix.to_dense()?.to_vec()?, [0.0, 0.0, 5.0, 0.0]);
    /// # Ok::<(), sparring::Error>(())
    /// ```
    pub fn from_compressed(
        device: &Device,
        shape: (usize, usize),
        offsets: &[impl Index],
        indices: &[impl Index],
        values: &[T],
    ) -> Result<Self> {
        check_dimensions(shape)?;
        Compressed::from_arrays(device, [("column", shape.1), ("row", shape.0)], offsets, indices, values)
            .map(Self)
    }
}

impl<T: Scalar> Coo<T> {
    /// As [`Csr::from_triplets`].
    ///
    /// ```
    /// use sparring::{Coo, Device};
    ///
    /// let matrix = Coo::from_triplets(&Device::auto(), (2, 3), &[1, 0], &[2, 0], &[1.0f32, 5.0])?;
    /// assert_eq!(matrix.to_host()?.values(), [5.0, 1.0]);
    /// # Ok::<(), sparring::Error>(())
    /// ```
    pub fn from_triplets<I: Index>(
        device: &Device,
        shape: (usize, usize),
        rows: &[I],
        cols: &[I],
        values: &[T],
    ) -> Result<Self> {
        let given = checked_triplets(device, shape, rows, cols, values)?;
        let entries = dispatch!(device, |backend| backend.canonical_triplets(shape, given))?;
        Ok(Self::from_canonical(shape, entries))
    }
}

impl<T: Scalar> SparseVector<T> {
    /// A vector from the index and the value of each entry, in any order. Duplicates are summed.
    ///
    /// ```
    /// use sparring::{Device, SparseVector};
    ///
    /// let x = SparseVector::new(&Device::auto(), 4, &[3, 1], &[6.0f32, 5.0])?;
    /// assert_eq!(x.to_dense()?.to_vec()?, [0.0, 5.0, 0.0, 6.0]);
    /// # Ok::<(), sparring::Error>(())
    /// ```
    pub fn new(device: &Device, len: usize, indices: &[impl Index], values: &[T]) -> Result<Self> {
        check_size("the length of a vector", len)?;
        check_lengths(("indices", indices.len()), ("values", values.len()))?;
        let cols = checked_indices(device, ("vector", len), indices)?;
        Self::from_entries(len, cols, Buffer::from_slice(device, values)?)
    }

    /// From entries that are in range, in any order.
    pub(super) fn from_entries(len: usize, cols: Indices, values: Buffer<T>) -> Result<Self> {
        let given = Triplets { rows: Buffer::zeros(&cols.device(), cols.len())?, cols, values };
        let entries =
            dispatch!(given.values.device(), |backend| backend.canonical_triplets((1, len), given))?;
        Ok(Self::from_canonical(len, entries.cols, entries.values))
    }
}

impl Pattern {
    /// The set of the given cells. They may come in any order, and more than once.
    ///
    /// ```
    /// use sparring::{Device, Pattern};
    ///
    /// let cells = Pattern::from_coordinates(&Device::auto(), (2, 3), &[1, 0, 1], &[2, 0, 2])?;
    /// assert_eq!(cells.nnz(), 2);
    /// # Ok::<(), sparring::Error>(())
    /// ```
    pub fn from_coordinates<I: Index>(
        device: &Device,
        shape: (usize, usize),
        rows: &[I],
        cols: &[I],
    ) -> Result<Self> {
        let (rows, cols) = checked_coordinates(device, shape, rows, cols)?;
        dispatch!(device, |backend| {
            let cells = backend.canonical_coordinates(shape, rows, cols)?;
            Ok(Self::from_canonical(shape.1, backend.compress(&cells.rows, shape.0)?, cells.cols))
        })
    }
}

/// A dimension: its name in messages, and its size.
pub(super) type Axis = (&'static str, usize);

impl<T: Scalar> Compressed<T> {
    /// From entries that are in range, in any order.
    pub(super) fn from_entries(shape: (usize, usize), given: Triplets<T>) -> Result<Self> {
        fn compress<T: Scalar>(shape: (usize, usize), given: Triplets<T>) -> Result<Compressed<T>> {
            dispatch!(given.values.device(), |backend| backend.compress_triplets(shape, given))
        }
        precompiled!(compress for f32, f64, Complex32, Complex64 => fn((usize, usize), Triplets<T>) -> Result<Compressed<T>>)(
            shape, given,
        )
    }

    fn from_arrays(
        device: &Device,
        [major, minor]: [Axis; 2],
        offsets: &[impl Index],
        indices: &[impl Index],
        values: &[T],
    ) -> Result<Self> {
        check_lengths(("indices", indices.len()), ("values", values.len()))?;
        let offsets = checked_offsets(device, major, offsets, indices.len())?;
        let cols = checked_indices(device, minor, indices)?;
        let arrays = (offsets, cols, Buffer::from_slice(device, values)?);
        precompiled!(sort_rows for f32, f64, Complex32, Complex64 => fn((usize, usize), Arrays<T>) -> Result<Compressed<T>>)(
            (major.1, minor.1),
            arrays,
        )
    }
}

/// Checked offsets, indices and values.
type Arrays<T> = (Indices, Indices, Buffer<T>);

fn sort_rows<T: Scalar>(shape: (usize, usize), arrays: Arrays<T>) -> Result<Compressed<T>> {
    dispatch!(arrays.0.device(), |backend| backend.sort_rows(shape, arrays))
}

fn checked_triplets<I: Index, T: Scalar>(
    device: &Device,
    shape: (usize, usize),
    rows: &[I],
    cols: &[I],
    values: &[T],
) -> Result<Triplets<T>> {
    check_lengths(("row indices", rows.len()), ("values", values.len()))?;
    let (rows, cols) = checked_coordinates(device, shape, rows, cols)?;
    Ok(Triplets { rows, cols, values: Buffer::from_slice(device, values)? })
}

pub(super) fn checked_coordinates<I: Index>(
    device: &Device,
    shape: (usize, usize),
    rows: &[I],
    cols: &[I],
) -> Result<(Indices, Indices)> {
    check_dimensions(shape)?;
    check_lengths(("row indices", rows.len()), ("column indices", cols.len()))?;
    Ok((
        checked_indices(device, ("row", shape.0), rows)?,
        checked_indices(device, ("column", shape.1), cols)?,
    ))
}

/// Refuses two lists that should give one item for each entry, and do not.
fn check_lengths((first, count): (&str, usize), (second, other): (&str, usize)) -> Result<()> {
    ensure!(count == other, "there are {count} {first} but {other} {second}; each entry needs one of both");
    check_size("the number of entries", count)
}

/// Narrows indices that must lie on an axis, and moves them to the device.
pub(super) fn checked_indices(
    device: &Device,
    (axis, size): Axis,
    indices: &[impl Index],
) -> Result<Indices> {
    // Indices of 32 bits go to a GPU as they are, and a negative one is then past any size.
    if let Ok(narrow) = bytemuck::try_cast_slice::<_, u32>(indices)
        && narrow.len() == indices.len()
        && device.is_cuda()
        && are_below(narrow, size)
    {
        return Buffer::from_slice(device, narrow);
    }
    let mut narrow = host::for_overwrite(indices.len())?;
    let fill = |first: usize, piece: &mut [u32]| {
        piece
            .iter_mut()
            .zip(&indices[first..])
            .for_each(|(to, from)| *to = from.below(size).unwrap_or(OUTSIDE));
    };
    match first_outside(&mut narrow, &fill) {
        None => Buffer::from_vec(device, narrow),
        Some(entry) => Err(Error::InvalidInput(format!(
            "{axis} index {} of entry {entry} is outside 0..{size} (both counted from 0)",
            indices[entry]
        ))),
    }
}

fn are_below(indices: &[u32], size: usize) -> bool {
    indices.par_chunks(GRAIN).all(|piece| piece.iter().max().is_none_or(|&largest| (largest as usize) < size))
}

const OUTSIDE: u32 = u32::MAX;

/// Has `fill` write each piece of the indices, given its first position, and finds the first that is [`OUTSIDE`]. It is
/// not generic, so that users' builds need not compile its threads.
fn first_outside(indices: &mut [u32], fill: &(dyn Fn(usize, &mut [u32]) + Sync)) -> Option<usize> {
    indices.par_chunks_mut(GRAIN).enumerate().find_map_first(|(number, piece)| {
        fill(number * GRAIN, piece);
        piece
            .contains(&OUTSIDE)
            .then(|| number * GRAIN + piece.iter().take_while(|&&index| index != OUTSIDE).count())
    })
}

/// Narrows the numbers of rows of an index that has issued this many.
pub(super) fn checked_rows(issued: usize, rows: &[impl Index]) -> Result<Vec<u32>> {
    let mut numbers = host::with_capacity(rows.len())?;
    for row in rows {
        let unknown =
            || Error::InvalidInput(format!("there is no row {row}: the rows are numbered 0..{issued}"));
        numbers.push(row.below(issued).ok_or_else(unknown)?);
    }
    Ok(numbers)
}

pub(super) fn checked_offsets(
    device: &Device,
    (axis, size): Axis,
    offsets: &[impl Index],
    entries: usize,
) -> Result<Indices> {
    ensure!(
        offsets.len() == size + 1,
        "{size} {axis}s need {} offsets, but {} were given",
        size + 1,
        offsets.len()
    );
    ensure!(offsets[0].below(1).is_some(), "the first offset must be 0, not {}", offsets[0]);
    let mut narrow = host::with_capacity(offsets.len())?;
    narrow.push(0);
    for (line, given) in offsets[1..].iter().enumerate() {
        let start = narrow[line];
        let end = given.below(entries + 1).unwrap_or(u32::MAX);
        ensure!(
            end != u32::MAX,
            "{axis} {line} (counted from 0) ends at offset {given}, outside the {entries} entries"
        );
        ensure!(
            start <= end,
            "the offsets decrease at {axis} {line} (counted from 0), from {start} to {end}"
        );
        narrow.push(end);
    }
    ensure!(
        narrow[size] as usize == entries,
        "the last offset is {}, but there are {entries} entries",
        narrow[size]
    );
    Buffer::from_vec(device, narrow)
}
