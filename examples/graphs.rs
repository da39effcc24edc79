//! Paths, components, triangles and PageRank on a grid of roads.

use sparring::graph::{self, PageRank};
use sparring::{Csr, DenseVector, Device};

const SIDE: usize = 60;

fn main() -> sparring::Result<()> {
    let device = Device::auto();
    // Neighbors in a row are 1 apart, those in a column 2, and each square has one diagonal of 2.5.
    let one = DenseVector::new(&device, &[1.0f64])?;
    let (next, same) = (Csr::banded(&device, (SIDE, SIDE), &[(1, &one)])?, Csr::identity(&device, SIDE)?);
    let one_way = same.kron(&next)?.add(1.0, &next.kron(&same)?, 2.0)?.add(1.0, &next.kron(&next)?, 2.5)?;
    let roads = (&one_way + &one_way.transpose())?;

    let corner = SIDE * SIDE - 1;
    let steps = graph::breadth_first(&roads, 0)?.to_vec()?[corner];
    let distance = graph::shortest_paths(&roads, 0)?.to_vec()?[corner];
    println!("the far corner is {steps} roads and a distance of {distance} away");
    assert_eq!([steps, distance], [59.0, 2.5 * 59.0]);

    assert!(graph::components(&roads)?.iter().all(|&lowest| lowest == 0));
    assert_eq!(graph::triangles(&roads)?, 2 * 59 * 59);
    let ranks = graph::page_rank(&roads, &PageRank::new())?.to_vec()?;
    println!(
        "its PageRank is {:.2e}, and that of the middle {:.2e}",
        ranks[corner],
        ranks[corner / 2 + SIDE / 2]
    );
    assert!(ranks[corner] < ranks[corner / 2 + SIDE / 2]);
    Ok(())
}
