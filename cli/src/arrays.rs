//! `knn --arrays`: the lists as UMAP takes them, each starting with the query's own row.

use std::path::{Path, PathBuf};

use anyhow::Result;
use sparring::io::NeighborArrays;
use sparring::{HostNeighbors, Metric, Real};

use crate::args::Knn;
use crate::table::Cell;

pub struct Arrays<T> {
    files: NeighborArrays<T>,
    /// Whether query `i` is row `i` of the corpus, and may find itself.
    has_self: bool,
    /// Whether the metric puts no row nearer to a row than itself.
    self_is_nearest: bool,
    is_filtered: bool,
}

/// The files of the ids and of the distances.
pub fn paths(prefix: &Path) -> [PathBuf; 2] {
    [".ids.npy", ".distances.npy"].map(|end| {
        let mut name = prefix.as_os_str().to_owned();
        name.push(end);
        name.into()
    })
}

impl<T: Real + Cell> Arrays<T> {
    pub fn create(prefix: &Path, shape: (usize, usize), metric: Option<Metric>, args: &Knn) -> Result<Self> {
        let worst = if metric == Some(Metric::InnerProduct) { f64::NEG_INFINITY } else { f64::INFINITY };
        let [ids, distances] = paths(prefix);
        Ok(Self {
            files: NeighborArrays::create(ids, distances, shape, T::nearest(worst))?,
            has_self: args.queries_are_the_corpus() && !args.exclude_self,
            self_is_nearest: !matches!(metric, Some(Metric::InnerProduct | Metric::KlDivergence)),
            is_filtered: args.among.is_some() || args.exclude.is_some(),
        })
    }

    /// Writes the lists of the queries from `first` on.
    pub fn append(&mut self, first: usize, found: &HostNeighbors<T>) -> Result<()> {
        for (query, (ids, distances)) in (first as u32..).zip(found.iter()) {
            let mut ids = ids.to_vec();
            if let Some(place) = self.place_of_self(query, &ids, distances) {
                // The rows that it passes are tied with it, so the distances stay as they are.
                ids[place] = query;
                ids[..=place].rotate_right(1);
            }
            self.files.push(&ids, distances)?;
        }
        Ok(())
    }

    /// Where the query's own row is, if it is tied for first. If its copies have pushed it out of the list,
    /// it takes the place of the last.
    fn place_of_self(&self, query: u32, ids: &[u32], distances: &[T]) -> Option<usize> {
        match ids.iter().position(|&id| id == query) {
            _ if !self.has_self => None,
            Some(place) => (self.self_is_nearest || distances[place] == distances[0]).then_some(place),
            None => ids.len().checked_sub(1).filter(|_| self.self_is_nearest && !self.is_filtered),
        }
    }

    pub fn finish(self) -> Result<()> {
        Ok(self.files.finish()?)
    }
}
