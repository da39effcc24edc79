//! Masked products, one at a time or as a batch.

use anyhow::Result;
use serde::Deserialize;
use sparring::{Csr, DenseMatrix, Device, Mask, Nonzero, PlusTimes, masked_product, masked_product_batch};

use crate::folder::Folder;
use crate::timing::{Figures, median_ms};

#[derive(Deserialize)]
pub struct MaskedJob {
    /// The operands of all products, each after the last one's. `sizes` says where to cut.
    operands: Folder,
    /// A mask keeps the cells whose draw is below this.
    keep_below: f64,
    /// What the outputs hold beforehand.
    untouched: f32,
    batched: bool,
    sample: Folder,
}

/// A list of each operand, with a position for each product.
#[derive(Default)]
struct Operands {
    a: Vec<DenseMatrix<f32>>,
    b: Vec<Csr<f32>>,
    kept: Vec<DenseMatrix<f32>>,
    c: Vec<DenseMatrix<f32>>,
}

impl MaskedJob {
    pub fn run(&self, device: &Device, answers: &Folder) -> Result<Figures> {
        let Operands { a, b, kept, mut c } = self.load(device)?;
        let masks: Vec<_> = kept.iter().map(|cells| Mask::dense(cells, Nonzero)).collect();
        let (ms, ()) = median_ms(device, || {
            if self.batched {
                masked_product_batch(&a, &b, &masks, &mut c, PlusTimes)
            } else {
                (0..c.len()).try_for_each(|i| masked_product(&a[i], &b[i], &masks[i], &mut c[i], PlusTimes))
            }
        })?;

        let picked: Vec<_> = c.iter().map(|cells| self.sample.pick_rows(cells)).collect::<Result<_>>()?;
        answers.write("values", &picked.concat())?;
        Ok([("ms", ms)].into())
    }

    fn load(&self, device: &Device) -> Result<Operands> {
        let sparse = self.operands.csr::<f32>(device)?;
        let mut dense = self.operands.read::<f32>("dense")?.into_iter();
        let draws = self.operands.read::<u16>("draws")?.into_iter();
        let mut kept = draws.map(|draw| f32::from(f64::from(draw) < self.keep_below));
        let matrix = |shape: (usize, usize), cells: Vec<f32>| DenseMatrix::new(device, shape, &cells);

        let mut operands = Operands::default();
        let inner = sparse.shape().1;
        let mut first_row = 0;
        for &[rows, cols] in self.operands.sizes("sizes")?.as_chunks().0 {
            operands.a.push(matrix((rows, inner), dense.by_ref().take(rows * inner).collect())?);
            operands.b.push(sparse.slice_rows(first_row..first_row + cols)?);
            operands.kept.push(matrix((rows, cols), kept.by_ref().take(rows * cols).collect())?);
            operands.c.push(matrix((rows, cols), vec![self.untouched; rows * cols])?);
            first_row += cols;
        }
        Ok(operands)
    }
}
