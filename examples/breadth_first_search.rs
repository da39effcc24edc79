//! Breadth-first search as repeated or-and products. The frontier and the levels stay on the device.

use sparring::{Csr, DenseVector, Device, Gemv, OrAnd, SparseVector};

const SIDE: usize = 60;

fn main() -> sparring::Result<()> {
    let device = Device::auto();
    let vertices = SIDE * SIDE;

    // A grid whose edges lead right and down.
    let right = (0..vertices).filter(|vertex| vertex % SIDE + 1 < SIDE).map(|vertex| (vertex, vertex + 1));
    let down = (0..vertices - SIDE).map(|vertex| (vertex, vertex + SIDE));
    let (from, to): (Vec<_>, Vec<_>) = right.chain(down).unzip();
    let edges = Csr::from_triplets(&device, (vertices, vertices), &from, &to, &vec![1.0f32; from.len()])?;

    // Levels count from 1, so that 0 means "not reached" and the levels can be the mask.
    let mut levels = DenseVector::zeros(&device, vertices)?;
    let mut frontier = SparseVector::new(&device, vertices, &[0], &[1.0])?;
    let mut level = 0.0;
    while frontier.nnz() > 0 {
        level += 1.0;
        levels.axpy(level, &frontier)?;
        let step = Gemv::new().transpose().semiring(OrAnd).mask_complement(&levels);
        frontier = edges.gemv_with(&frontier, &step)?;
    }

    for (vertex, found) in levels.to_vec()?.into_iter().enumerate() {
        assert_eq!(found as usize, 1 + vertex / SIDE + vertex % SIDE);
    }
    println!("reached {vertices} vertices in {level} levels on {device}");
    Ok(())
}
