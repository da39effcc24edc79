//! Conjugate gradients for Poisson's equation on a grid. The loop allocates no array.

use sparring::{Csr, DenseVector, Device, Gemv};

const SIDE: usize = 48;
const SIZE: usize = SIDE * SIDE;

fn main() -> sparring::Result<()> {
    let device = Device::auto();
    let a = laplacian(&device)?;
    let solution: Vec<f64> = (0..SIZE).map(|at| (at as f64).sin()).collect();
    let b = a.gemv(&DenseVector::new(&device, &solution)?)?;

    let mut x = DenseVector::zeros(&device, SIZE)?;
    let mut image = DenseVector::zeros(&device, SIZE)?;
    let mut residual = b.to_device(&device)?;
    let mut direction = b.to_device(&device)?;
    let mut squared = residual.dot(&residual)?;
    let goal = 1e-12 * b.norm()?;
    let mut steps = 0;
    while squared.sqrt() > goal && steps < SIZE {
        a.gemv_into(&direction, 0.0, &mut image, &Gemv::new())?;
        let length = squared / direction.dot(&image)?;
        x.axpy(length, &direction)?;
        residual.axpy(-length, &image)?;

        let before = std::mem::replace(&mut squared, residual.dot(&residual)?);
        direction.scale(squared / before)?;
        direction.axpy(1.0, &residual)?;
        steps += 1;
    }

    assert!(x.to_vec()?.iter().zip(&solution).all(|(found, exact)| (found - exact).abs() < 1e-7));
    println!("solved for {SIZE} unknowns in {steps} steps on {device}");
    Ok(())
}

/// The five-point stencil: 4 on the diagonal, and -1 for each neighbor.
fn laplacian(device: &Device) -> sparring::Result<Csr<f64>> {
    let across = (1..SIZE).filter(|at| at % SIDE > 0).map(|at| (at, at - 1));
    let neighbors = across.chain((SIDE..SIZE).map(|at| (at, at - SIDE)));
    let entries =
        neighbors.flat_map(|(i, j)| [(i, j, -1.0), (j, i, -1.0)]).chain((0..SIZE).map(|i| (i, i, 4.0)));
    let (rows, cols, values): (Vec<_>, Vec<_>, Vec<_>) = entries.collect();
    Csr::from_triplets(device, (SIZE, SIZE), &rows, &cols, &values)
}
