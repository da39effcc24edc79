//! A metric of your own: weighted Jaccard, written once and run compiled on either device.

use sparring::{Csr, Device, Formula, NeighborIndex, Number, Pair, Row, Search};

/// One minus the weight that two rows have in common, over the weight that either has.
struct WeightedJaccard;

impl Formula for WeightedJaccard {
    const NONNEGATIVE: bool = true;
    // Each term sees only its own two values, so the inverted index can serve it.
    const SPLITS: bool = true;

    fn distance<N: Number>(&self, pair: &impl Pair<N>) -> N {
        let common = pair.sum(|a, b| a.min(b));
        let all = pair.sum(|a, b| a.max(b));
        N::select(all.is_zero(), N::zero(), N::one() - common / all)
    }

    // Sharing a column changes either sum by min(a, b), which is at most a.
    fn bound<N: Number>(&self, query: &impl Row<N>) -> Option<N> {
        Some(query.sum(|a| a))
    }
}

fn main() -> sparring::Result<()> {
    // Grams of flour, butter, sugar and egg.
    let recipes = [
        ("shortbread", [300.0f32, 200.0, 100.0, 0.0]),
        ("pastry", [300.0, 150.0, 0.0, 50.0]),
        ("meringue", [0.0, 0.0, 200.0, 100.0]),
        ("sponge", [100.0, 0.0, 100.0, 200.0]),
    ];
    let grams = recipes.map(|(_, grams)| grams).concat();
    let rows: Csr<f32> = sparring::DenseMatrix::new(&Device::auto(), (recipes.len(), 4), &grams)?.to_csr()?;

    let index = NeighborIndex::new(&rows, WeightedJaccard)?;
    let found = index.search(&rows, &Search::nearest(1).exclude_self())?.to_host()?;
    for ((name, _), (ids, distances)) in recipes.iter().zip(found.iter()) {
        println!("{name} is most like {} ({:.2})", recipes[ids[0] as usize].0, distances[0]);
    }

    assert_eq!(found.iter().map(|(ids, _)| ids[0]).collect::<Vec<_>>(), [1, 0, 3, 2]);
    approx::assert_relative_eq!(found.distances(0)[0], 1.0 - 450.0 / 650.0, max_relative = 1e-4);
    Ok(())
}
