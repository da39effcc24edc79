//! [`Arnoldi`], by modified Gram-Schmidt. One pass subtracts a block's share, and finds that of the next block.

use std::array;

use multiversion::multiversion;
use num_complex::Complex64;
use rayon::prelude::*;

use super::Cpu;
use super::passes::{LANES, LaneSums, STRIP, add_dot, column_sum, map_lanes};
use crate::backend::arnoldi::{Arnoldi, Hessenberg};
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::host::GRAIN;
use crate::scalar::Scalar;

impl Arnoldi for Cpu {
    fn orthonormalize<T: Scalar>(
        &self,
        basis: &[&Buffer<T>],
        next: &mut Buffer<T>,
        hessenberg: &mut Hessenberg,
    ) -> Result<()> {
        let (step, width, next) = (basis.len() - 1, hessenberg.width, next.host_mut());
        hessenberg.make_room(step)?;
        let start = hessenberg.start(step);
        let mut places = hessenberg.numbers.host_mut()[start..].chunks_mut(width);
        let mut known: Option<(&[T], [T; LANES])> = None;
        for (block, place) in basis.iter().map(|block| Some(block.host())).chain([None]).zip(&mut places) {
            let task = |(task, next): (usize, &mut [T])| {
                let known = known.as_ref().map(|(known, shares)| (&known[task * GRAIN..], shares));
                subtract_and_project(next, known, block.map(|block| &block[task * GRAIN..]))
            };
            let sums: Vec<LaneSums> = next.par_chunks_mut(GRAIN).enumerate().map(task).collect();
            for (column, share) in place.iter_mut().enumerate() {
                *share = sums.iter().map(|sums| column_sum(sums, column, width)).sum();
            }
            known = block.map(|block| (block, by_lane(place)));
        }

        let norms = &mut hessenberg.numbers.host_mut()[start + basis.len() * width..][..width];
        norms.iter_mut().for_each(|square| *square = square.re.sqrt().into());
        let scale = |norm: Complex64| T::from_real(if norm.re > 0.0 { norm.re.recip() } else { 0.0 });
        let scales: [T; LANES] = array::from_fn(|lane| scale(norms[lane % width]));
        next.par_chunks_mut(GRAIN).for_each(|part| {
            for cells in part.chunks_mut(LANES) {
                cells.iter_mut().zip(&scales).for_each(|(cell, &scale)| *cell = scale * *cell);
            }
        });
        Ok(())
    }

    fn subtract_combination<T: Scalar>(
        &self,
        basis: &[&Buffer<T>],
        weights: &[Complex64],
        target: &mut Buffer<T>,
    ) -> Result<()> {
        target.host_mut().par_chunks_mut(GRAIN).enumerate().for_each(|(task, target)| {
            for (block, weights) in basis.iter().zip(weights.chunks(weights.len() / basis.len())) {
                let weights: [T; LANES] = by_lane(weights);
                let is_read = weights.map(|weight| weight != T::default());
                let block = &block.host()[task * GRAIN..][..target.len()];
                map_lanes(target, block, is_read.contains(&false).then_some(&is_read), |at, y, x| {
                    y - weights[at] * x
                });
            }
        });
        Ok(())
    }
}

fn by_lane<T: Scalar>(numbers: &[Complex64]) -> [T; LANES] {
    array::from_fn(|lane| T::from_complex(numbers[lane % numbers.len()]))
}

/// Subtracts any known shares of a block, and gives the products of the rest with another block, or else with itself.
#[multiversion(targets("x86_64+avx2"))]
fn subtract_and_project<T: Scalar>(
    next: &mut [T],
    known: Option<(&[T], &[T; LANES])>,
    onto: Option<&[T]>,
) -> LaneSums {
    let mut sums = LaneSums::default();
    for (strip, first) in next.chunks_mut(STRIP).zip((0..).step_by(STRIP)) {
        let cells = first..first + strip.len();
        if let Some((block, &shares)) = known {
            map_lanes(strip, &block[cells.clone()], None, |lane, y, x| y - shares[lane] * x);
        }
        add_dot(onto.map_or(&*strip, |block| &block[cells]), strip, &mut sums);
    }
    sums
}
