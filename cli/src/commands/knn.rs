//! `sparring knn`

use std::fs;
use std::io::{self, Write};

use anyhow::{Result, ensure};
use sparring::{Real, Search};

use crate::args::{Common, Knn};
use crate::blocks::{self, Block};
use crate::comparison::{Comparison, Corpus};
use crate::filters;
use crate::output::{self, Output};
use crate::tsv::Cell;

const DEFAULT_K: usize = 10;

const GRAPH_ORDER: &str = "the graph's rows are in order of column, not of distance; for scikit-learn or UMAP, \
    pass it through sklearn.neighbors.sort_graph_by_row_values";

pub fn run<T: Real + Cell>(args: &Knn, corpus: &Corpus, common: &Common) -> Result<()> {
    let path = args.output.as_deref();
    ensure!(
        !path.is_some_and(|path| output::has_extension(path, "npy")),
        "in a dense .npy file, a missing neighbor would look like one at distance 0; use .npz, .mtx or .tsv"
    );
    output::write(path, |output| {
        let Comparison { queries, index, shape } =
            Comparison::<T>::load(args.queries.as_deref(), corpus, &args.index, common)?;
        let (mut search, longest) = plan(args, corpus, index.live_rows())?;
        if let Some(path) = &args.among {
            search = search.among(&filters::read_set(path, shape.1, &index.device())?);
        }
        if let Some(path) = &args.exclude {
            search = search.exclude(&filters::read_pattern(path, shape, &index.device(), common)?);
        }
        warn_of_exclude_self(args);
        let find = |block: &Block<T>| {
            index.search(
                &block.queries,
                &search.clone().first_query_row(block.first).max_total(block.max_results),
            )
        };

        match output {
            Output::Table(mut table) => {
                table.neighbor_header()?;
                blocks::for_each(&queries, longest, path.is_none(), |block| {
                    let found = find(block)?;
                    for (query, (ids, distances)) in (block.first..).zip(found.to_host()?.iter()) {
                        for (&id, &distance) in ids.iter().zip(distances) {
                            table.neighbor(query, id, distance)?;
                        }
                    }
                    Ok(found.total())
                })
            }
            Output::Matrix(path) => {
                let mut graph = common.file_options().writer(path, shape)?;
                blocks::for_each(&queries, longest, false, |block| {
                    let found = find(block)?;
                    graph.append(&found.to_csr()?)?;
                    Ok(found.total())
                })?;
                graph.finish()?;
                let _ = writeln!(io::stderr(), "note: {GRAPH_ORDER}");
                Ok(())
            }
        }
    })
}

fn warn_of_exclude_self(args: &Knn) {
    if let Some(queries) = &args.queries
        && args.exclude_self
        && fs::canonicalize(queries).ok() != fs::canonicalize(&args.corpus[0]).ok()
    {
        log::warn!(
            "--exclude-self leaves out row i of {} for row i of {}; unless those are the same rows, \
             true matches are lost",
            args.corpus[0].display(),
            queries.display()
        );
    }
}

/// The search that the flags ask for, and the longest list that it can give.
fn plan(args: &Knn, corpus: &Corpus, corpus_rows: usize) -> Result<(Search, usize)> {
    let candidates = corpus_rows.saturating_sub(args.exclude_self.into());
    let (search, k) = match (args.k, args.radius) {
        (Some(k), Some(radius)) => (Search::nearest(k).radius(radius), k),
        (Some(k), None) => (Search::nearest(k), k),
        (None, Some(radius)) => (Search::within(radius), candidates),
        (None, None) => {
            ensure!(candidates > 0, "{} has no row that could be a neighbor", corpus.name());
            (Search::nearest(DEFAULT_K.min(candidates)), DEFAULT_K)
        }
    };
    let search = if args.overlapping { search.overlapping() } else { search };
    Ok((if args.exclude_self { search.exclude_self() } else { search }, k.min(candidates)))
}
