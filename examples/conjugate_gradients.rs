//! Poisson's equation on a grid, by conjugate gradients with and without a preconditioner.

use sparring::{Csr, DenseVector, Device, Solve};

const SIDE: usize = 48;
const SIZE: usize = SIDE * SIDE;

fn main() -> sparring::Result<()> {
    let device = Device::auto();
    let a = laplacian(&device)?;
    let exact: Vec<f64> = (0..SIZE).map(|at| (at as f64).sin()).collect();
    let b = a.gemv(&DenseVector::new(&device, &exact)?)?;

    let factor = a.ic0()?;
    let plain = Solve::cg().tolerance(1e-12);
    for (name, options) in [("no preconditioner", plain), ("IC(0)", plain.preconditioner(&factor))] {
        let solved = a.solve(&b, &options)?;
        assert!(solved.x().to_vec()?.iter().zip(&exact).all(|(found, exact)| (found - exact).abs() < 1e-7));
        println!(
            "{name}: {} iterations on {device}, to a residual of {:.1e}",
            solved.iterations(),
            solved.residual()
        );
    }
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
