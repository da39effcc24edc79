//! A first look: products, distances and a search, on the GPU if there is one.

use sparring::{Csc, Csr, DenseVector, Device, Metric, NeighborIndex, Search, SparseVector};

fn main() -> sparring::Result<()> {
    let device = Device::auto(); // the first usable GPU, else the CPU; also cpu() and cuda(0)?
    let rows = [0u32, 1, 2, 2];
    let cols = [0u32, 1, 0, 3];
    let csc = Csc::from_triplets(&device, (3, 4), &rows, &cols, &[1.0f32, 2.0, 3.0, 4.0])?;

    let x = SparseVector::new(&device, 4, &[0u32, 3], &[1.0f32, 2.0])?;
    let y = csc.gemv(&x)?.to_host()?; // sparse in, sparse out: our kernel
    assert_eq!((y.indices(), y.values()), (&[0, 2][..], &[1.0, 11.0][..]));

    let ones = DenseVector::new(&device, &[1.0f32; 4])?;
    assert_eq!(csc.gemv(&ones)?.to_vec()?, [1.0, 2.0, 7.0]); // dense in, dense out: cuSPARSE

    let csr: Csr<f32> = csc.to_csr()?;
    let all = csr.distances(&csr, Metric::Manhattan)?; // DenseMatrix, row-major
    assert_eq!(all.to_vec()?[..3], [0.0, 3.0, 6.0]);

    let index = NeighborIndex::new(&csr, Metric::Cosine)?; // build once, search many times
    let found = index.search(&csr, &Search::nearest(2))?.to_host()?;
    assert_eq!(found.ids(0), [0, 2]);
    assert_eq!(found.distances(0)[0], 0.0);
    Ok(())
}
