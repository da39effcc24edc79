//! A matrix laid out for SpMV, in sliced ELLPACK form: `kernels/slices.cu`.
//!
//! SpMV is bound by the bytes that it reads, so entries are compressed where that loses nothing. Columns take 16 bits in
//! a narrow or a banded matrix. Values take a byte if there are few different ones, and nothing if all are equal.

use bytemuck::{Pod, Zeroable};

use super::Cuda;
use super::pieces::{self, Pieces, SplitRow};
use super::primitives::sort_pairs;
use super::tuning::{BLOCK, MOST_STEPS, SAMPLED_VALUES, WARP};
use crate::backend::structure::{Structure, key_bits};
use crate::data::compressed::Compressed;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::kernels::pieces::KEY_BY_CLASS;
use crate::runtime::cuda::kernels::slices::{CHECK_TABLE, FILL_SLICES, SlicesCu};
use crate::runtime::cuda::{GpuBuffer, Grid, Ptr, Source, define, twin};
use crate::scalar::Scalar;

/// A piece has from one lane to a whole warp, and from no step to the most.
const CLASSES: usize = (WARP.ilog2() as usize + 1) * (MOST_STEPS + 1);

/// The largest number of 16 bits marks padding, and the others can name this many columns on each side of the diagonal.
const REACH: usize = u16::MAX as usize / 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ColumnForm {
    Wide,
    Narrow,
    Banded,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ValueForm {
    Plain,
    Coded,
    Uniform,
}

/// How entries are stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Encoding(pub(super) ColumnForm, pub(super) ValueForm);

impl Encoding {
    /// What `slices.cuh` needs to know.
    pub(super) fn prelude(self) -> String {
        let column = if self.0 == ColumnForm::Wide { "u32" } else { "u16" };
        let numbers = define(&[
            ("REACH", REACH),
            ("BANDED", (self.0 == ColumnForm::Banded).into()),
            ("PLAIN", ValueForm::Plain as usize),
            ("CODED", ValueForm::Coded as usize),
            ("UNIFORM", ValueForm::Uniform as usize),
            ("CODING", self.1 as usize),
        ]);
        format!("typedef {column} Column;\n{numbers}")
    }

    /// The bytes of a column, and of a value.
    fn sizes<T>(self) -> [usize; 2] {
        let value = match self.1 {
            ValueForm::Plain => size_of::<T>(),
            ValueForm::Coded => 1,
            ValueForm::Uniform => 0,
        };
        [if self.0 == ColumnForm::Wide { size_of::<u32>() } else { size_of::<u16>() }, value]
    }
}

pub(super) fn source<T: Scalar>(encoding: Encoding) -> Source<SlicesCu, T> {
    Source::with_values(&encoding.prelude())
}

twin! {
    /// `PieceClass` of `slices.cu`.
    #[derive(Pod, Zeroable)]
    pub(super) struct PieceClass as PieceClass {
        first_slice: u32,
        first_step: u32,
        first_piece: u32,
        pieces: u32,
        steps: u32,
        shift: u32,
    }
}

twin! {
    /// `Slices` of `slices.cuh`. Only kernels read a `Slice`, which has the size of four `u32`s.
    pub(super) struct RawSlices<'a, T> as Slices from<T: Scalar> own: &'a Slices<T> {
        slices: Ptr<'a, [u32; 4]> = &own.slices,
        targets: Ptr<'a, u32> = &own.targets,
        columns: Ptr<'a, u8> = &own.columns,
        values: Ptr<'a, u8> = &own.values,
        table: Ptr<'a, T> = &own.table,
        count: u32 = own.count as u32,
        table_length: u32 = own.table.len() as u32,
    }
}

pub(super) struct Slices<T> {
    pub(super) encoding: Encoding,
    pub(super) count: usize,
    pub(super) split_rows: GpuBuffer<SplitRow>,
    pub(super) partials: usize,
    slices: GpuBuffer<[u32; 4]>,
    targets: GpuBuffer<u32>,
    columns: GpuBuffer<u8>,
    values: GpuBuffer<u8>,
    table: GpuBuffer<T>,
}

impl<T: Scalar> Slices<T> {
    pub(super) fn new(cuda: &Cuda, matrix: &Compressed<T>) -> Result<Self> {
        let Pieces { pieces, split_rows, partials, bandwidth } =
            Pieces::cut(cuda, &matrix.pattern, WARP * MOST_STEPS)?;
        let mut keys = cuda.alloc::<u32>(pieces.len())?;
        let arguments = (&pieces, pieces.len() as u32, CLASSES as u32 - 1, &mut keys);
        // SAFETY: there is a key for each piece.
        unsafe { cuda.for_each(&pieces::source(), KEY_BY_CLASS, pieces.len(), arguments)? };
        let [keys, order] = sort_pairs(cuda, &keys, None, key_bits(CLASSES))?;
        let (classes, count, steps) = classes_of(&cuda.compress(&keys.into(), CLASSES)?.to_vec()?);

        let column_form = match matrix.pattern.cols() <= u16::MAX.into() {
            true => ColumnForm::Narrow,
            // The piece of a split row does not know its row, and so neither its diagonal.
            false if bandwidth <= REACH && partials == 0 => ColumnForm::Banded,
            false => ColumnForm::Wide,
        };
        let table = value_table(cuda, &matrix.values, column_form)?;
        let encoding = Encoding(column_form, form_of(table.len()));
        log::debug!("prepared: {count} slices of {steps} steps, with entries as {encoding:?}");
        let [column_bytes, value_bytes] = encoding.sizes::<T>().map(|size| size * steps * WARP);
        let built = Self {
            encoding,
            count,
            split_rows,
            partials,
            slices: cuda.alloc(count)?,
            targets: cuda.alloc(pieces.len())?,
            columns: cuda.alloc(column_bytes)?,
            values: cuda.alloc(value_bytes)?,
            table,
        };
        let classes = cuda.upload(&classes)?;
        let arguments = (matrix, &pieces, &order, &classes, classes.len() as u32, &built);
        let grid = Grid::new(count.div_ceil(BLOCK / WARP), BLOCK);
        // SAFETY: the classes are those of the sorted pieces, and sized the arrays. This session allocated those, so
        // their later uses wait for it.
        unsafe { cuda.launch(cuda.program(&source(encoding))?, FILL_SLICES, grid, arguments)? };
        Ok(built)
    }

    pub(super) fn bytes(&self) -> usize {
        let words = 4 * self.slices.len() + self.targets.len();
        words * size_of::<u32>()
            + self.columns.len()
            + self.values.len()
            + self.split_rows.len() * size_of::<SplitRow>()
    }
}

/// The classes that have pieces, from where each starts among the sorted ones, and the slices and steps of all.
fn classes_of(starts: &[u32]) -> (Vec<PieceClass>, usize, usize) {
    let (mut classes, mut first_slice, mut first_step) = (Vec::new(), 0, 0);
    for (ends, class) in starts.windows(2).zip((0..CLASSES).rev()).filter(|(ends, _)| ends[0] < ends[1]) {
        let [shift, steps] = [class / (MOST_STEPS + 1), class % (MOST_STEPS + 1)].map(|number| number as u32);
        let pieces = ends[1] - ends[0];
        classes.push(PieceClass { first_slice, first_step, first_piece: ends[0], pieces, steps, shift });
        let slices = pieces.div_ceil(WARP as u32 >> shift);
        (first_slice, first_step) = (first_slice + slices, first_step + slices * steps);
    }
    (classes, first_slice as usize, first_step as usize)
}

fn form_of(table_length: usize) -> ValueForm {
    match table_length {
        0 => ValueForm::Plain,
        1 => ValueForm::Uniform,
        _ => ValueForm::Coded,
    }
}

/// The different values, sorted by their bits, if a byte can name them and a sample shows them all. Else it is empty.
fn value_table<T: Scalar>(cuda: &Cuda, values: &Buffer<T>, column_form: ColumnForm) -> Result<GpuBuffer<T>> {
    let count = values.len();
    if count == 0 || size_of::<T>() > size_of::<u64>() {
        return cuda.alloc(0);
    }
    // Even steps could keep meeting one diagonal of a stencil, which multiples of the golden ratio do not.
    let spread = |n: usize| ((u64::from((n as u32).wrapping_mul(0x9e37_79b9)) * count as u64) >> 32) as u32;
    let positions: Vec<u32> = (0..SAMPLED_VALUES).map(spread).collect();
    let mut table = cuda.gather(values, &cuda.upload(&positions)?.into())?.to_vec()?;
    let bits =
        |value: &T| bytemuck::bytes_of(value).iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
    table.sort_by_cached_key(bits);
    table.dedup_by_key(|value| bits(value));
    if table.len() > 1 << u8::BITS {
        return cuda.alloc(0);
    }
    let (table, mut missing) = (cuda.upload(&table)?, cuda.zeros::<u32>(1)?);
    let source = source(Encoding(column_form, form_of(table.len())));
    let arguments = (values.gpu(), count as u32, &table, table.len() as u32, &mut missing);
    // SAFETY: the counts are the arrays' own.
    unsafe { cuda.for_each(&source, CHECK_TABLE, count, arguments)? };
    if cuda.item(&missing, 0)? == 0 { Ok(table) } else { cuda.alloc(0) }
}
