//! An operator of your own: `A^T A + ridge I`, which is never formed, since it could be dense.

use sparring::{Csr, DenseVector, DenseView, DenseViewMut, Device, Eigen, Operator, Product, Result, Solve};

struct Ridge {
    a: Csr<f64>,
    ridge: f64,
}

impl Operator<f64> for Ridge {
    fn shape(&self) -> (usize, usize) {
        (self.a.shape().1, self.a.shape().1)
    }

    fn device(&self) -> Device {
        self.a.device()
    }

    fn apply(&self, x: DenseView<f64>, mut y: DenseViewMut<f64>) -> Result<()> {
        y.copy_from(x)?;
        self.a.spmm_into(&self.a.spmm(x)?, self.ridge, y, &Product::new().transpose())
    }
}

fn main() -> Result<()> {
    let device = Device::auto();
    let a = Csr::from_triplets(&device, (1, 2), &[0, 0], &[0, 1], &[3.0, 4.0])?;
    let ridge = Ridge { a, ridge: 5.0 };

    let solved = ridge.solve(&DenseVector::new(&device, &[90.0, 120.0])?, &Solve::cg())?;
    assert!((solved.x().to_vec()?[0] - 3.0).abs() < 1e-9);
    assert!((ridge.eigen(&Eigen::largest(1))?.values().to_vec()?[0] - 30.0).abs() < 1e-9);
    Ok(())
}
