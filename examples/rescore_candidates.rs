//! A cheap first stage proposed a few documents for each query. Score just those pairs.

use sparring::{Csr, DenseMatrix, Device, Mask, Pattern, PlusTimes, masked_product, sampled_product};

const QUERIES: usize = 50;
const DOCUMENTS: usize = 2000;
const WORDS: usize = 500;
const CANDIDATES_EACH: usize = 20;

fn main() -> sparring::Result<()> {
    let device = Device::auto();
    let mut rng = fastrand::Rng::with_seed(1);
    // A query has a weight for every word; a document has counts of a few.
    let weights: Vec<f32> = (0..QUERIES * WORDS).map(|_| rng.i8(-3..=3).into()).collect();
    let queries = DenseMatrix::new(&device, (QUERIES, WORDS), &weights)?;
    let (rows, words): (Vec<_>, Vec<_>) = (0..30 * DOCUMENTS).map(|at| (at / 30, rng.usize(..WORDS))).unzip();
    let documents = Csr::from_triplets(&device, (DOCUMENTS, WORDS), &rows, &words, &vec![1.0; rows.len()])?;

    let pairs = (0..QUERIES * CANDIDATES_EACH).map(|at| (at / CANDIDATES_EACH, rng.usize(..DOCUMENTS)));
    let (asking, proposed): (Vec<_>, Vec<_>) = pairs.unzip();
    let candidates = Pattern::from_coordinates(&device, (QUERIES, DOCUMENTS), &asking, &proposed)?;

    // As a sparse matrix with the candidates' pattern...
    let scores = sampled_product(&queries, &documents, &candidates, PlusTimes)?;
    // ...or into a dense one, whose other cells keep what they held.
    let mut table = DenseMatrix::new(&device, candidates.shape(), &vec![f32::MIN; QUERIES * DOCUMENTS])?;
    masked_product(&queries, &documents, &Mask::pattern(&candidates), &mut table, PlusTimes)?;

    let scores = scores.to_coo()?.to_host()?;
    let table = table.to_vec()?;
    for ((&query, &document), &score) in scores.rows().iter().zip(scores.cols()).zip(scores.values()) {
        let query = query as usize;
        let document = document as usize;
        let expected: f32 =
            words[30 * document..][..30].iter().map(|word| weights[query * WORDS + word]).sum();
        assert_eq!((score, table[query * DOCUMENTS + document]), (expected, expected));
    }
    assert_eq!(table.iter().filter(|&&cell| cell != f32::MIN).count(), candidates.nnz());
    println!("scored {} of {} pairs on {device}", candidates.nnz(), table.len());
    Ok(())
}
