//! `sparring knn`

use anyhow::{Result, ensure};
use sparring::{Real, Search};

use crate::args::{Common, Knn};
use crate::blocks;
use crate::comparison::Comparison;
use crate::output::{self, Output};
use crate::tsv::Cell;

const DEFAULT_K: usize = 10;

pub fn run<T: Real + Cell>(args: &Knn, common: &Common) -> Result<()> {
    let (metric, path) = (args.metric.metric(), args.output.as_deref());
    ensure!(
        !path.is_some_and(|path| output::has_extension(path, "npy")),
        "in a dense .npy file, a missing neighbor would look like one at distance 0; use .npz, .mtx or .tsv"
    );
    output::write(path, |output| {
        let Comparison { queries, index, shape } =
            Comparison::<T>::load(args.queries.as_deref(), &args.corpus, metric, common)?;
        let (search, longest) = plan(args, shape.1)?;
        let find = |first, block: &_| index.search(block, &search.clone().first_query_row(first));

        match output {
            Output::Table(mut table) => {
                table.neighbor_header()?;
                blocks::for_each(&queries, longest, path.is_none(), |first, block| {
                    let found = find(first, block)?.to_host()?;
                    for query in 0..block.shape().0 {
                        for (&id, &distance) in found.ids(query).iter().zip(found.distances(query)) {
                            table.neighbor(first + query, id, distance)?;
                        }
                    }
                    Ok(())
                })
            }
            Output::Matrix(path) => {
                let mut graph = common.file_options().writer(path, shape)?;
                blocks::for_each(&queries, longest, false, |first, block| {
                    Ok(graph.append(&find(first, block)?.to_csr()?)?)
                })?;
                Ok(graph.finish()?)
            }
        }
    })
}

/// The search that the flags ask for, and the longest list that it can give.
fn plan(args: &Knn, corpus_rows: usize) -> Result<(Search, usize)> {
    let candidates = corpus_rows.saturating_sub(args.exclude_self.into());
    let (search, k) = match (args.k, args.radius) {
        (Some(k), Some(radius)) => (Search::nearest(k).radius(radius), k),
        (Some(k), None) => (Search::nearest(k), k),
        (None, Some(radius)) => (Search::within(radius), candidates),
        (None, None) => {
            ensure!(candidates > 0, "{} has no row that could be a neighbor", args.corpus.display());
            (Search::nearest(DEFAULT_K.min(candidates)), DEFAULT_K)
        }
    };
    Ok((if args.exclude_self { search.exclude_self() } else { search }, k.min(candidates)))
}
