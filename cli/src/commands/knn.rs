//! `sparring knn`

use std::io::{self, Write};

use anyhow::{Result, ensure};
use sparring::{Neighbors, Real, Search};

use crate::args::{Common, Knn};
use crate::arrays::{self, Arrays};
use crate::blocks;
use crate::comparison::{Comparison, Corpus};
use crate::filters;
use crate::labels::Labels;
use crate::output::{self, Output};
use crate::table::Cell;

const DEFAULT_K: usize = 10;

const GRAPH_ORDER: &str = "the graph's rows are in order of column, not of distance; for scikit-learn or UMAP, \
    pass it through sklearn.neighbors.sort_graph_by_row_values";

pub fn run<T: Real + Cell>(args: &Knn, corpus: &Corpus, common: &Common) -> Result<()> {
    let path = args.output.as_deref();
    ensure!(
        !path.is_some_and(|path| output::has_extension(path, "npy")),
        "in a dense .npy file, a missing neighbor would look like one at distance 0; use --arrays, .npz, .mtx or .tsv"
    );
    if let Some(prefix) = &args.arrays {
        ensure!(
            args.k.is_some() || args.radius.is_none(),
            "--arrays with --radius needs -k, for their width"
        );
        arrays::paths(prefix).iter().try_for_each(|path| output::check_writable(path))?;
    }
    output::write(path, |output| {
        let job = Job::<T>::new(args, corpus, common)?;
        let shape = job.comparison.shape;
        match output {
            Output::Table(mut table) if path.is_some() || args.arrays.is_none() => {
                let labels = Labels::read(args, shape, common)?;
                labels.write_header(&mut table)?;
                job.run(path.is_none(), |first, found| {
                    Ok(labels.write_rows(&mut table, first, &found.to_host()?)?)
                })
            }
            Output::Table(_) => {
                warn_of_labels(args);
                job.run(false, |_, _| Ok(()))
            }
            Output::Matrix(path) => {
                warn_of_labels(args);
                let mut graph = common.file_options().writer(path, shape)?;
                job.run(false, |_, found| Ok(graph.append(&found.to_csr()?)?))?;
                graph.finish()?;
                let _ = writeln!(io::stderr(), "note: {GRAPH_ORDER}");
                Ok(())
            }
        }
    })
}

/// A search that is ready to run.
struct Job<T: Real> {
    comparison: Comparison<T>,
    search: Search,
    longest_list: usize,
    arrays: Option<Arrays<T>>,
}

impl<T: Real + Cell> Job<T> {
    fn new(args: &Knn, corpus: &Corpus, common: &Common) -> Result<Self> {
        let comparison = Comparison::load(args.queries.as_deref(), corpus, &args.index, common)?;
        let Comparison { index, shape, .. } = &comparison;
        let (mut search, longest_list) = plan(args, corpus, index.live_rows())?;
        if let Some(path) = &args.among {
            search = search.among(&filters::read_set(path, shape.1, &index.device())?);
        }
        if let Some(path) = &args.exclude {
            search = search.exclude(&filters::read_pattern(path, *shape, &index.device(), common)?);
        }
        warn_of_exclude_self(args);
        let width = args.k.unwrap_or(longest_list);
        let create = |prefix| Arrays::create(prefix, (shape.0, width), index.metric(), args);
        let arrays = args.arrays.as_deref().map(create).transpose()?;
        Ok(Self { comparison, search, longest_list, arrays })
    }

    /// Gives `write` each block's first query and its lists, and writes any arrays beside that.
    fn run(mut self, printed: bool, mut write: impl FnMut(usize, &Neighbors<T>) -> Result<()>) -> Result<()> {
        let Comparison { queries, index, .. } = &self.comparison;
        blocks::for_each(queries, self.longest_list, printed, |block| {
            let search = self.search.clone().first_query_row(block.first).max_total(block.max_results);
            let found = index.search(&block.queries, &search)?;
            write(block.first, &found)?;
            if let Some(arrays) = &mut self.arrays {
                arrays.append(block.first, &found.to_host()?)?;
            }
            Ok(found.total())
        })?;
        self.arrays.map_or(Ok(()), Arrays::finish)
    }
}

fn warn_of_labels(args: &Knn) {
    if args.labels.is_some() || args.query_labels.is_some() {
        log::warn!("only a table holds labels, so they are left out; for one, give -o with .tsv or .csv");
    }
}

fn warn_of_exclude_self(args: &Knn) {
    if let Some(queries) = &args.queries
        && args.exclude_self
        && !args.queries_are_the_corpus()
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
