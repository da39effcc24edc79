//! The direct engine, which has no index: `kernels/row_distances.cu`. A pair costs the entries of both rows.

use super::batch::batches;
use super::collected::RawCollector;
use super::search;
use super::tuning::BATCH_QUERIES;
use crate::algebra::measure::Measure;
use crate::algebra::number::Real;
use crate::backend::cuda::Cuda;
use crate::backend::cuda::held_rows::{CHUNKED, DENSE, HASHED, HeldRows, Partners};
use crate::backend::cuda::tuning::{BLOCK, WARP};
use crate::backend::distances::{Corpus, Request};
use crate::backend::engine::Engine;
use crate::data::compressed::Compressed;
use crate::data::neighbors::Neighbors;
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::kernels::row_distances::RowDistancesCu;
use crate::runtime::cuda::{Argument, Gpu, Ptr, Source, constants, kernels};

pub(super) fn source<T: Real>(measure: &Measure) -> Source<RowDistancesCu, T> {
    Source::with_values(&measure.code(None).text).with(constants![BLOCK, DENSE, HASHED, CHUNKED])
}

pub(super) struct DirectEngine<T> {
    pub(super) gpu: &'static Gpu,
    pub(super) corpus: Corpus<T>,
}

impl<T: Real> Engine<T> for DirectEngine<T> {
    fn bytes(&self) -> usize {
        0
    }

    fn search(&self, queries: &Compressed<T>, request: &Request<T>) -> Result<Neighbors<T>> {
        let session = &Cuda::new(self.gpu)?;
        search::collect(session, &self.corpus, queries.pattern.rows(), request, |range, found| {
            let found = found.lower(session)?;
            batches(&queries.pattern, range, BATCH_QUERIES)?.into_iter().try_for_each(|batch| {
                let held = HeldRows::new(&queries.pattern, batch.rows);
                run(session, queries, &held, &self.corpus, None, (Ptr::NULL, request, found))
            })
        })
    }

    fn distances(&self, queries: &Compressed<T>) -> Result<Buffer<T>> {
        distances(&Cuda::new(self.gpu)?, queries, &self.corpus, None)
    }
}

/// The distance for each of `pairs`, or else of each query to each row.
pub(super) fn distances<T: Real>(
    session: &Cuda,
    queries: &Compressed<T>,
    corpus: &Corpus<T>,
    pairs: Option<&Pattern>,
) -> Result<Buffer<T>> {
    distances_of(session, queries, &HeldRows::new(&queries.pattern, 0..queries.pattern.rows()), corpus, pairs)
}

fn distances_of<T: Real>(
    session: &Cuda,
    queries: &Compressed<T>,
    held: &HeldRows,
    corpus: &Corpus<T>,
    pairs: Option<&Pattern>,
) -> Result<Buffer<T>> {
    let mut out =
        session.alloc::<T>(pairs.map_or(held.rows.len() * corpus.rows.pattern.rows(), Pattern::nnz))?;
    let everything = Request::nearest(1);
    run(
        session,
        queries,
        held,
        corpus,
        pairs,
        (session.write(&mut out)?, &everything, RawCollector::default()),
    )?;
    Ok(out.into())
}

fn run<T: Real>(
    session: &Cuda,
    queries: &Compressed<T>,
    held: &HeldRows,
    corpus: &Corpus<T>,
    pairs: Option<&Pattern>,
    (out, request, found): (Ptr<T>, &Request<T>, RawCollector),
) -> Result<()> {
    let (program, parameters) =
        (session.program(&source::<T>(&corpus.measure))?, corpus.measure.code(None).parameters);
    let partners = pairs.map_or(Partners::All(corpus.rows.pattern.rows()), Partners::Listed);
    held.for_each_bucket(session, partners, WARP, |grid, bucket| {
        let arguments = (parameters, queries, &corpus.rows, bucket, pairs, out, request, found);
        // SAFETY: the matrices have one width, the pairs are in range, the grid has the bucket's
        // shared memory, and both callers give room for every result.
        unsafe { session.launch(program, kernels::row_distances::ROW_DISTANCES, grid, arguments) }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::algebra::metric::{IntoMeasure, Metric};
    use crate::backend::cuda::held_rows::Way;
    use crate::data::compressed::Csr;
    use crate::runtime::device::Device;

    fn check_each_way<T: Real>() {
        let (device, columns) = (Device::cuda(0).unwrap(), 531);
        let mut rng = fastrand::Rng::with_seed(1);
        let lengths = [0, 1, 2, 31, 32, 33, 255, 256, 400, columns];
        let mut dense = lengths.map(|length| {
            (0..columns).map(|at| if at < length { rng.i8(1..9) } else { 0 }).collect::<Vec<_>>()
        });
        dense.iter_mut().for_each(|row| rng.shuffle(row));
        let cells = dense.concat().into_iter().enumerate().filter(|&(_, value)| value != 0);
        let (rows, cols, values): (Vec<_>, Vec<_>, Vec<_>) =
            cells.map(|(at, value)| (at / columns, at % columns, T::constant(value.into()))).collect();
        let matrix = Csr::from_triplets(&device, (dense.len(), columns), &rows, &cols, &values).unwrap().0;
        let manhattan =
            |a: &[i8], b: &[i8]| T::constant(a.iter().zip(b).map(|(a, b)| f64::from((a - b).abs())).sum());
        let expected: Vec<T> = dense.iter().flat_map(|a| dense.iter().map(|b| manhattan(a, b))).collect();

        let session = Cuda::new(device.gpu().unwrap()).unwrap();
        let corpus = Corpus { rows: matrix.clone(), measure: Metric::Manhattan.into_measure(false).unwrap() };
        for ways in [
            vec![Way::Dense { columns }],
            vec![Way::Hashed { slots: 2048 }],
            vec![Way::Chunks { chunks: 1 }],
            vec![Way::Chunks { chunks: 32 }],
            vec![
                Way::Hashed { slots: 2 },
                Way::Hashed { slots: 64 },
                Way::Hashed { slots: 512 },
                Way::Chunks { chunks: 7 },
            ],
        ] {
            let held = HeldRows { matrix: &matrix.pattern, rows: 0..dense.len(), ways };
            let found = distances_of(&session, &matrix, &held, &corpus, None).unwrap();
            assert_eq!(found.to_vec().unwrap(), expected, "{:?}", held.ways);
        }
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn each_way_to_hold_a_row_gives_the_same_distances() {
        check_each_way::<f32>();
        check_each_way::<f64>();
    }
}
