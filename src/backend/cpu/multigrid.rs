//! [`Multigrid`], in time linear in the entries. Roots are chosen greedily in the order of the rows, on one thread.

use rayon::prelude::*;

use super::Cpu;
use super::views::{CompressedView, PatternView};
use crate::backend::multigrid::{Multigrid, Smoothing};
use crate::backend::structure::Structure;
use crate::data::compressed::Compressed;
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::host::{self, GRAIN};
use crate::scalar::{Scalar, magnitude};

const NO_AGGREGATE: u32 = u32::MAX;

impl Multigrid for Cpu {
    fn row_scales<T: Scalar>(&self, a: &Compressed<T>, longest: usize) -> Result<Buffer<T>> {
        let rows = CompressedView::new(a);
        let scale = |row: usize| {
            let (columns, values) = rows.row(row);
            let diagonal = columns.binary_search(&(row as u32)).map_or(T::default(), |at| values[at]);
            if values.len() > longest || diagonal == T::default() {
                return T::default();
            }
            let sum: f64 = values.iter().copied().map(magnitude).sum();
            T::from_complex(diagonal.to_complex().conj() / magnitude(diagonal) / sum)
        };
        host::tabulate(a.pattern.rows(), scale).map(Buffer::from)
    }

    fn strong_values<T: Scalar>(
        &self,
        a: &Compressed<T>,
        diagonal: &Buffer<T>,
        share: f64,
    ) -> Result<Buffer<T>> {
        let (rows, size) = (CompressedView::new(a), a.pattern.rows());
        let scales = host::tabulate(size, |row| magnitude(diagonal.host()[row]).sqrt().recip())?;
        let strength =
            |row: usize, column: usize, value: T| magnitude(value) * (scales[row] * scales[column]);
        let strongest = host::tabulate(size, |row| {
            let (columns, values) = rows.row(row);
            let others = columns.iter().zip(values).filter(|&(&column, _)| column as usize != row);
            others.map(|(&column, &value)| strength(row, column as usize, value)).fold(0.0, f64::max)
        })?;
        let mut values = a.values.to_vec()?;
        let parts = host::cut(&mut values, a.pattern.offsets().host())?;
        parts.into_par_iter().enumerate().with_min_len(GRAIN).for_each(|(row, values)| {
            let (mut moved, mut own) = (T::default(), 0);
            for (at, column) in rows.pattern.row(row).iter().map(|&column| column as usize).enumerate() {
                if column == row {
                    own = at;
                } else if strength(row, column, values[at]) < share * strongest[row].min(strongest[column]) {
                    moved += std::mem::take(&mut values[at]);
                }
            }
            values[own] += moved;
        });
        Ok(values.into())
    }

    fn aggregate<T: Scalar>(&self, graph: &Pattern) -> Result<Compressed<T>> {
        let (size, graph) = (graph.rows(), PatternView::new(graph));
        let (mut near, mut count) = (host::tabulate(size, |_| NO_AGGREGATE)?, 0);
        for vertex in 0..size {
            let members = || graph.row(vertex).iter().map(|&other| other as usize).chain([vertex]);
            if members().any(|other| other != vertex) && members().all(|member| near[member] == NO_AGGREGATE)
            {
                members().for_each(|member| near[member] = count);
                count += 1;
            }
        }
        let joined = |vertex: usize| {
            let offers = graph.row(vertex).iter().map(|&other| near[other as usize]);
            [near[vertex]].into_iter().chain(offers).find(|&aggregate| aggregate != NO_AGGREGATE)
        };
        let columns = host::tabulate(size, |vertex| joined(vertex).unwrap_or(0))?;
        let values = host::tabulate(size, |vertex| T::from_real(joined(vertex).is_some().into()))?;
        let pattern =
            Pattern::from_canonical(count.max(1) as usize, self.sequence(size + 1)?, columns.into());
        Ok(Compressed::new(pattern, Buffer::from(values)))
    }

    fn smooth<T: Scalar>(&self, step: &Smoothing<T>, x: &mut Buffer<T>) -> Result<()> {
        let (width, weight) = (step.width(x), step.weight);
        x.host_mut().par_chunks_mut(GRAIN * width).enumerate().for_each(|(task, x)| {
            let (first, cells) = (task * GRAIN * width, x.len());
            let (scales, b) =
                (&step.scales.host()[task * GRAIN..][..cells / width], &step.b.host()[first..][..cells]);
            let product = step.product.map(|product| &product.host()[first..][..cells]);
            let mut update = |at: usize, scale: T| {
                x[at] = product
                    .map_or(weight * scale * b[at], |product| x[at] + weight * scale * (b[at] - product[at]))
            };
            match width {
                1 => scales[..cells].iter().enumerate().for_each(|(at, &scale)| update(at, scale)),
                _ => (0..)
                    .zip(scales)
                    .for_each(|(row, &scale)| (0..width).for_each(|at| update(row * width + at, scale))),
            }
        });
        Ok(())
    }
}
