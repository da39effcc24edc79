//! What `knn` and `distances` share: queries, and an index of the corpus that they are compared with.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use sparring::io::MatrixFile;
use sparring::{Csr, Error, Metric, NeighborIndex, Real};

use crate::args::Common;

pub struct Comparison<T: Real> {
    pub queries: Csr<T>,
    pub index: NeighborIndex<T>,
    /// The numbers of queries and of corpus rows.
    pub shape: (usize, usize),
}

impl<T: Real> Comparison<T> {
    /// Reads and checks the files. Without a file of their own, the queries are the corpus.
    pub fn load(queries: Option<&Path>, corpus: &Path, metric: Metric, common: &Common) -> Result<Self> {
        let (queries_file, corpus_file) = read(queries, corpus, common)?;
        let device = common.device()?;

        let corpus_rows = corpus_file.to_csr(&device)?;
        drop(corpus_file);
        let index =
            NeighborIndex::new(&corpus_rows, metric).map_err(|error| locate(error, corpus, common))?;
        let candidates = corpus_rows.shape().0;

        let queries = match queries.zip(queries_file) {
            None => corpus_rows,
            Some((path, file)) => {
                let rows = file.to_csr(&device)?;
                check_values(&rows, metric).map_err(|error| locate(error, path, common))?;
                rows
            }
        };
        Ok(Self { shape: (queries.shape().0, candidates), queries, index })
    }
}

fn read(queries: Option<&Path>, corpus: &Path, common: &Common) -> Result<(Option<MatrixFile>, MatrixFile)> {
    let Some(queries) = queries else {
        return Ok((None, common.read(corpus)?));
    };
    let [left, right] = common.read_all([queries, corpus])?;
    // After a transpose, a file's columns are rows, of which the two may have any number.
    let widest = if common.transpose { 0 } else { left.shape().1.max(right.shape().1) };
    let left = common.orient(left.widen(widest)?);
    let right = common.orient(right.widen(widest)?);
    ensure!(
        left.shape().1 == right.shape().1,
        "{} has {} columns{}, but {} has {}; rows can only be compared over the same columns",
        queries.display(),
        left.shape().1,
        if common.transpose { " once transposed" } else { "" },
        corpus.display(),
        right.shape().1,
    );
    Ok((Some(left), right))
}

/// Finds a value that the metric refuses now, and not when its block's turn comes, by comparing
/// all the rows with a single empty one.
fn check_values<T: Real>(rows: &Csr<T>, metric: Metric) -> sparring::Result<()> {
    let empty = Csr::from_triplets::<u32>(&rows.device(), (1, rows.shape().1), &[], &[], &[])?;
    rows.distances(&empty, metric).map(drop)
}

/// Says where a refused value is in its file.
fn locate(error: Error, path: &Path, common: &Common) -> anyhow::Error {
    let Error::InvalidValue { metric, row, column, value, .. } = error else {
        return error.into();
    };
    let (row, column) = if common.transpose { (column + 1, row + 1) } else { (row + 1, column + 1) };
    let value = if value.is_finite() { format!("the negative value {value}") } else { value.to_string() };
    anyhow!("{}: {metric} cannot take {value} at row {row}, column {column} (counted from 1)", path.display())
}
