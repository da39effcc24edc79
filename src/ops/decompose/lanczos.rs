//! Block Lanczos with thick restarts, after Wu and Simon, and with every block made orthogonal to the whole basis.
//!
//! The basis holds the locked vectors, then the *active* ones, onto which the operator is projected, and then the next block.

use faer::Mat;

use super::chebyshev;
use super::orthonormal::orthonormalize;
use super::search::{Progress, RitzPairs};
use super::small::{Small, columns_of, columns_of_mut, combined, diagonal, eigenpairs, inner};
use crate::algebra::number::Real;
use crate::data::dense::DenseMatrix;
use crate::data::view::DenseView;
use crate::error::Result;

/// After so many steps, a polynomial filter is likely to be quicker.
const SLOW_STEPS: usize = 100;

/// The small eigenproblem of `m` active vectors takes as long as `m^3` times this many multiplications of the CPU's steps, or
/// of a GPU's. It is solved once the steps have taken a few times as long.
const SMALL_PROBLEM_COST: [usize; 2] = [8, 10_000];

/// What one stage found: at least the wanted pairs, with the estimates of their residuals.
pub(super) struct Stage<T> {
    pub(super) pairs: RitzPairs<T>,
    pub(super) block: usize,
    /// Whether it has stopped so that the filter can take over.
    pub(super) is_slow: bool,
}

struct Lanczos<'a, T> {
    progress: &'a Progress<'a, T>,
    basis: DenseMatrix<T>,
    locked: usize,
    active: usize,
    /// The first column that the next block's image has more than a trace of.
    recent: usize,
    /// A copy of the next block.
    block: DenseMatrix<T>,
    /// Its upper triangle is the operator on the active vectors.
    projected: Small,
    /// What the last active block's image has of the next block, if that is known.
    coupling: Option<Small>,
}

pub(super) fn run<T: Real>(progress: &Progress<T>, locked: DenseView<T>, wanted: usize) -> Result<Stage<T>> {
    let (size, is_cuda) = (locked.shape().0, locked.device().is_cuda());
    let free = size - locked.shape().1;
    let block = block_width(progress, wanted, is_cuda).min(free);
    let most = (wanted + wanted.max(6 * block).max(24)).next_multiple_of(block);
    // A space that is hardly larger is taken whole, and never restarted.
    let most = if free <= most + 2 * block { free } else { most };
    let kept = (wanted + (most - wanted) / 3).next_multiple_of(4).min(most);

    let mut lanczos = Lanczos::new(progress, locked, most, block)?;
    let (mut steps, mut work) = (0, 0);
    loop {
        lanczos.step()?;
        let active = lanczos.active;
        (steps, work) = (steps + 1, work + block * (progress.work + 2 * size * active));
        let is_full = active == most || (most < free && active + block > most);
        let is_due = work / SMALL_PROBLEM_COST[usize::from(is_cuda)] / active / active >= active;
        if active < wanted || !(is_full || is_due || progress.is_spent()) {
            continue;
        }
        work = 0;
        let (values, rotation) = eigenpairs(lanczos.projected.get(..active, ..active), progress.end())?;
        let residuals = lanczos.residuals(&rotation);
        progress.observe(&values, lanczos.coupling.as_ref().map_or(0.0, reach));
        let is_done = progress.excess(&values[..wanted], &residuals[..wanted]) <= 1.0 || progress.is_spent();
        let is_slow =
            !is_done && is_full && steps >= SLOW_STEPS && chebyshev::suits(progress, &values[..kept], wanted);
        if is_done || is_slow {
            let count = if is_slow { kept } else { wanted };
            let vectors = combined(lanczos.active_vectors()?, rotation.get(.., ..count))?;
            let pairs = RitzPairs { vectors, values: values[..count].to_vec(), residuals };
            // A whole space has every copy of each value.
            return Ok(Stage { pairs, block: if active == free { free } else { block }, is_slow });
        }
        if is_full {
            lanczos.restart(&values[..kept], &rotation)?;
        }
    }
}

/// A wider block makes better use of the hardware, but takes more vectors in all. Those cost more than the products
/// of a very sparse matrix.
fn block_width<T: Real>(progress: &Progress<T>, wanted: usize, is_cuda: bool) -> usize {
    let work_per_row = progress.work / progress.operator.shape().0;
    match (is_cuda, wanted <= 4 || work_per_row < 24) {
        (true, true) => 8,
        (true, false) => 16,
        (false, true) => 4,
        (false, false) => 64 / size_of::<T>(),
    }
}

/// How far the spectrum may reach beyond the Ritz values, by the bound of Zhou and Li.
fn reach(coupling: &Small) -> f64 {
    coupling.col_iter().map(|column| column.norm_l2()).fold(0.0, f64::max)
}

impl<'a, T: Real> Lanczos<'a, T> {
    fn new(progress: &'a Progress<'a, T>, locked: DenseView<T>, most: usize, width: usize) -> Result<Self> {
        let (device, (size, held)) = (locked.device(), locked.shape());
        let mut basis =
            DenseMatrix::for_overwrite(&device, (size, (held + most + width).next_multiple_of(width)))?;
        columns_of_mut(&mut basis, 0..held)?.copy_from(locked)?;
        let (block, projected) = (DenseMatrix::zeros(&device, (0, 0))?, Mat::zeros(most, most));
        let mut lanczos =
            Self { progress, basis, locked: held, active: 0, recent: 0, block, projected, coupling: None };
        lanczos.draw_block(width).map(|()| lanczos)
    }

    fn active_vectors(&self) -> Result<DenseView<'_, T>> {
        columns_of(&self.basis, self.locked..self.locked + self.active)
    }

    /// Makes the next block of random vectors.
    fn draw_block(&mut self, width: usize) -> Result<()> {
        let (start, random) = (self.locked + self.active, &self.progress.random);
        self.block = random.next(&self.basis.device(), (self.basis.shape().0, width))?;
        columns_of_mut(&mut self.basis, start..start + width)?.copy_from(&self.block)?;
        orthonormalize(&mut self.basis, (0, start..start + width), &mut self.block, random).map(drop)
    }

    /// Makes the next block active, and what is new in its image the next block.
    fn step(&mut self) -> Result<()> {
        let (size, width) = self.block.shape();
        let (start, end) = (self.locked + self.active, self.locked + self.active + width);
        self.progress
            .operator
            .apply(self.block.view(), columns_of_mut(&mut self.basis, end..end + width)?)?;
        let has_room = end + width <= size;
        let shares = match has_room {
            true => orthonormalize(
                &mut self.basis,
                (self.recent, end..end + width),
                &mut self.block,
                &self.progress.random,
            )?,
            false => inner(columns_of(&self.basis, 0..end)?, columns_of(&self.basis, end..end + width)?)?,
        };
        self.projected
            .get_mut(..self.active + width, self.active..self.active + width)
            .copy_from(shares.get(self.locked..end, ..));
        (self.active, self.recent) = (self.active + width, start);
        self.coupling = if has_room {
            Some(shares.get(end.., ..).to_owned())
        } else {
            (end == size).then(|| Mat::zeros(1, 1))
        };
        // Any vectors that fill up the space have all that is left of the image.
        if !has_room && end < size {
            self.draw_block(size - end)?;
        }
        self.progress.count_iteration()
    }

    /// The estimates for the vectors that a rotation makes of the active ones.
    fn residuals(&self, rotation: &Small) -> Vec<f64> {
        let Some(coupling) = &self.coupling else { return vec![f64::INFINITY; self.active] };
        (coupling * rotation.get(self.active - coupling.ncols().., ..))
            .col_iter()
            .map(|column| column.norm_l2())
            .collect()
    }

    /// Keeps only the first Ritz vectors active.
    fn restart(&mut self, values: &[f64], rotation: &Small) -> Result<()> {
        let kept = combined(self.active_vectors()?, rotation.get(.., ..values.len()))?;
        let (end, width) = (self.locked + values.len(), self.block.shape().1);
        columns_of_mut(&mut self.basis, self.locked..end)?.copy_from(&kept)?;
        columns_of_mut(&mut self.basis, end..end + width)?.copy_from(&self.block)?;
        self.projected.get_mut(..values.len(), ..values.len()).copy_from(diagonal(values.iter().copied()));
        (self.active, self.recent) = (values.len(), 0);
        Ok(())
    }
}
