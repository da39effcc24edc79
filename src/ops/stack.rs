//! Joining sparse matrices end to end.

use super::entries::Along;
use super::example::example;
use crate::backend::structure::Structure;
use crate::backend::{dispatch, stack};
use crate::data::compressed::{Compressed, Csc, Csr};
use crate::data::coo::Coo;
use crate::data::operand::{Operand, Storage};
use crate::error::{Result, check_dimensions, check_shapes, check_size, ensure};
use crate::runtime::device::Device;
use crate::scalar::Scalar;

/// Gives each format the same methods. They rest on its own `stacked`.
macro_rules! stacking {
    ($($format:ident),*) => {$(
        impl<T: Scalar> $format<T> {
            /// Each matrix below the one before, as SciPy's `vstack`. They have one device and one number of
            /// columns, and there is at least one.
            ///
            #[doc = example!(@call $format, "stack_rows([&a, &a])?.shape(), (4, 2)")]
            pub fn stack_rows<'a>(blocks: impl IntoIterator<Item = &'a Self>) -> Result<Self> {
                Self::stacked(&blocks.into_iter().collect::<Vec<_>>(), Along::Rows)
            }

            /// Each matrix to the right of the one before, as SciPy's `hstack`. They have one device and one
            /// number of rows, and there is at least one.
            ///
            #[doc = example!(@call $format, "stack_columns([&a, &a])?.shape(), (2, 4)")]
            pub fn stack_columns<'a>(blocks: impl IntoIterator<Item = &'a Self>) -> Result<Self> {
                Self::stacked(&blocks.into_iter().collect::<Vec<_>>(), Along::Columns)
            }
        }
    )*};
}

stacking!(Csr, Csc, Coo);

impl<T: Scalar> Csr<T> {
    fn stacked(blocks: &[&Self], along: Along) -> Result<Self> {
        let plan = Plan::new(blocks.iter().map(|block| block.operand()).collect(), along)?;
        match along {
            Along::Rows => plan.end_to_end(blocks.iter().map(|block| &block.0)).map(Self),
            Along::Columns => plan.side_by_side().map(Self),
        }
    }
}

impl<T: Scalar> Csc<T> {
    fn stacked(blocks: &[&Self], along: Along) -> Result<Self> {
        let plan = Plan::new(blocks.iter().map(|block| block.operand()).collect(), along)?;
        match along {
            Along::Rows => plan.side_by_side().map(Self),
            Along::Columns => plan.end_to_end(blocks.iter().map(|block| &block.0)).map(Self),
        }
    }
}

impl<T: Scalar> Coo<T> {
    fn stacked(blocks: &[&Self], along: Along) -> Result<Self> {
        let Plan { device, shape, blocks } =
            Plan::new(blocks.iter().map(|block| block.operand()).collect(), along)?;
        Ok(Self::from_canonical(shape, dispatch!(device, |backend| stack::entries(backend, shape, &blocks))?))
    }
}

/// Checked blocks, all in terms of their storage: for [`Csc`], rows and columns are swapped.
struct Plan<'a, T> {
    device: Device,
    shape: (usize, usize),
    /// Each with the place of its first cell.
    blocks: Vec<(Storage<'a, T>, (usize, usize))>,
}

impl<'a, T: Scalar> Plan<'a, T> {
    fn new(operands: Vec<Operand<'a, T>>, along: Along) -> Result<Self> {
        let (operation, rule) = match along {
            Along::Rows => ("stack_rows", "the matrices need the same number of columns"),
            Along::Columns => ("stack_columns", "the matrices need the same number of rows"),
        };
        ensure!(!operands.is_empty(), "{operation}: there is no matrix to stack");
        let first = operands[0];
        let swap_if = |swaps: bool, (a, b): (usize, usize)| if swaps { (b, a) } else { (a, b) };
        let is_sideways = along == Along::Columns;
        let breadth = swap_if(is_sideways, first.shape()).1;
        let mut length = 0;
        let mut blocks = Vec::new();
        for operand in &operands {
            first.device().check_same(operation, &operand.device())?;
            let (own_length, own_breadth) = swap_if(is_sideways, operand.shape());
            check_shapes(operation, first.shape(), operand.shape(), own_breadth == breadth, rule)?;
            blocks.push((operand.storage, swap_if(is_sideways != first.transposed, (length, 0))));
            length += own_length;
        }
        let shape = swap_if(is_sideways, (length, breadth));
        check_dimensions(shape)?;
        check_size("the number of entries", operands.iter().map(|operand| operand.nnz()).sum())?;
        Ok(Self { device: first.device(), shape: swap_if(first.transposed, shape), blocks })
    }

    fn end_to_end(&self, blocks: impl Iterator<Item = &'a Compressed<T>>) -> Result<Compressed<T>> {
        dispatch!(self.device, |backend| stack::rows(backend, &blocks.collect::<Vec<_>>()))
    }

    fn side_by_side(&self) -> Result<Compressed<T>> {
        dispatch!(self.device, |backend| {
            backend.compress_entries(self.shape, stack::entries(backend, self.shape, &self.blocks)?)
        })
    }
}
