//! [`Lists`]. A merge sorts each query's rows, which are nearly in order.

use rayon::prelude::*;

use super::Cpu;
use super::distances::ranking::{Key, oriented};
use crate::algebra::number::Real;
use crate::backend::distances::Request;
use crate::backend::lists::{Lists, Slack};
use crate::data::neighbors::{Neighbors, PADDING, padded};
use crate::data::row_numbers::{Bitmap, Numbering};
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::host;

/// A thread merges the lists of at least this many queries.
const QUERIES_PER_TASK: usize = 64;

/// A query's rows and their distances.
fn list<T: Real>(lists: &Neighbors<T>, query: usize) -> (&[u32], &[T]) {
    let offsets = lists.offsets.host();
    let items = offsets[query] as usize..offsets[query + 1] as usize;
    (&lists.ids.host()[items.clone()], &lists.distances.host()[items])
}

impl Lists for Cpu {
    fn merge<T: Real>(
        &self,
        parts: [&Neighbors<T>; 2],
        request: &Request<T>,
        similarity: bool,
    ) -> Result<Neighbors<T>> {
        let key = move |(&row, &distance): (&u32, &T)| Key::new(oriented(distance, similarity), row);
        let limit = key((&u32::MAX, &request.radius_or_nan()));
        let keys_of = |query: usize| {
            let items = parts.into_iter().map(move |part| list(part, query));
            items
                .flat_map(|(ids, distances)| ids.iter().zip(distances))
                .map(key)
                .filter(move |&key| key < limit)
        };
        let counts = host::tabulate(parts[0].len(), |query| keys_of(query).count())?;
        let offsets = request.list_offsets(counts.iter().map(|&count| count.min(request.k)))?;
        let mut ids = host::zeros(offsets[counts.len()] as usize)?;
        let mut distances = host::zeros(ids.len())?;

        let places = host::cut(&mut ids, &offsets)?.into_par_iter().zip(host::cut(&mut distances, &offsets)?);
        let fill = |keys: &mut Vec<Key>, (query, (ids, distances)): (usize, (&mut [u32], &mut [T]))| {
            keys.clear();
            keys.try_reserve(counts[query]).map_err(|_| host::out_of_memory::<Key>(counts[query]))?;
            keys.extend(keys_of(query));
            keys.sort_unstable();
            for (key, (id, distance)) in keys.iter().zip(ids.iter_mut().zip(distances)) {
                *id = key.row();
                *distance = oriented(T::constant(key.cost()), similarity);
            }
            Result::Ok(())
        };
        places.enumerate().with_min_len(QUERIES_PER_TASK).try_for_each_init(Vec::new, fill)?;
        let corpus_rows = parts[0].corpus_rows;
        Ok(Neighbors { corpus_rows, offsets: offsets.into(), ids: ids.into(), distances: distances.into() })
    }

    fn radii<T: Real>(&self, best: &Neighbors<T>, request: &Request<T>, slack: Slack) -> Result<Buffer<T>> {
        let radius = |query: usize| match list(best, query).1.get(request.k - 1) {
            Some(&last) => slack.loosen(last),
            None => request.radius_or_nan(),
        };
        host::tabulate(best.len(), radius).map(Buffer::from)
    }

    fn pad<T: Real>(&self, lists: &Neighbors<T>, k: usize, worst: T) -> Result<Neighbors<T>> {
        let mut ids = host::with_capacity(lists.len() * k)?;
        let mut distances = host::with_capacity(lists.len() * k)?;
        for (own_ids, own_distances) in (0..lists.len()).map(|query| list(lists, query)) {
            ids.extend(padded(own_ids.iter().copied(), k, PADDING));
            distances.extend(padded(own_distances.iter().copied(), k, worst));
        }
        let offsets = host::tabulate(lists.len() + 1, |query| (query * k) as u32)?;
        Ok(Neighbors::with_padding(offsets.into(), ids.into(), distances.into()))
    }

    fn spread<T: Real>(
        &self,
        own: &Buffer<T>,
        numbering: &Numbering,
        removed: Option<&Bitmap>,
        all: &mut Buffer<T>,
    ) -> Result<()> {
        let width = all.len() / (own.len() / numbering.len());
        let lines = own.host().par_chunks(numbering.len()).zip(all.host_mut().par_chunks_mut(width));
        lines.for_each(|(own, all)| {
            for (number, &distance) in (0..).zip(own).map(|(row, distance)| (numbering.of(row), distance)) {
                if !removed.is_some_and(|removed| removed.contains(number)) {
                    all[number as usize] = distance;
                }
            }
        });
        Ok(())
    }
}
