//! `sparring knn`

use std::path::{Path, PathBuf};
use std::slice;

use anyhow::{Result, anyhow, ensure};
use sparring::io::NeighborArrays;
use sparring::{Blocks, Error, Neighbors, Real, Search};

use crate::args::{Common, Knn, is_same_file};
use crate::filters;
use crate::inputs::{Comparison, Inputs};
use crate::labels::{LabelSource, Labels};
use crate::output::{self, Output};
use crate::progress;
use crate::table::Cell;

const DEFAULT_K: usize = 10;

pub fn run(args: &Knn, common: &Common) -> Result<()> {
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
        array_paths(prefix).iter().try_for_each(|path| output::check_writable(path))?;
    }
    output::write(path, |output| {
        // With only --arrays, nothing is printed.
        let output = Some(output).filter(|_| path.is_some() || args.arrays.is_none());
        Labels::check_wanted(&args.labels, args.query_labels.is_some(), output.as_ref())?;
        let inputs = Inputs::read(&args.corpus, args.queries.as_deref(), &args.index, common)?;
        let device = common.device_for(inputs.size_of_search(args.radius))?;
        match inputs.is_double() {
            true => write::<f64>(inputs.into_comparison(&device)?, output, args, common),
            false => write::<f32>(inputs.into_comparison(&device)?, output, args, common),
        }
    })
}

fn write<T: Real + Cell>(
    comparison: Comparison<T>,
    output: Option<Output>,
    args: &Knn,
    common: &Common,
) -> Result<()> {
    let Comparison { index, shape, .. } = &comparison;
    let shape = *shape;
    let candidates = index.live_rows().saturating_sub(args.exclude_self.into());
    let k = args.k.or(args.radius.is_none().then_some(DEFAULT_K.min(candidates)));
    ensure!(
        args.k.is_some() || k != Some(0),
        "{} has no row that could be a neighbor",
        args.corpus[0].display()
    );

    let is_graph = args.arrays.is_some() || matches!(output, Some(Output::Matrix(_)));
    let mut search = search_of(args, k, is_graph);
    if let Some(path) = &args.among {
        search = search.among(&filters::read_set(path, shape.1, &index.device())?);
    }
    if let Some(path) = &args.exclude {
        search = search.exclude(&filters::read_pattern(path, shape, &index.device(), common)?);
    }
    let worst = index.worst_distance();
    let blocks =
        comparison.start(|index, queries| index.search_blocks(queries, &search)).map_err(in_flags)?;
    let blocks = progress::show(blocks, args.output.is_none() && args.arrays.is_none());
    let create = |([ids, distances], k): ([PathBuf; 2], usize)| {
        NeighborArrays::create(ids, distances, (shape.0, k), worst)
    };
    let arrays = args.arrays.as_deref().map(array_paths).zip(k).map(create).transpose()?;

    match output {
        None => drain(blocks, arrays, |_, _| Ok(())),
        Some(Output::Table(mut table)) => {
            let labels = labels_of(args, shape, common)?;
            labels.write_header(&mut table, args.output.as_deref(), &["query", "neighbor"], &["distance"])?;
            drain(blocks, arrays, |first, found| labels.write_rows(&mut table, first, found))
        }
        Some(Output::Matrix(path)) => {
            let mut graph = common.file_options().writer(path, shape)?;
            drain(blocks, arrays, |_, found| Ok(graph.append_neighbors(found)?))?;
            Ok(graph.finish()?)
        }
    }
}

/// The search that the flags ask for, but for the filters that are in files.
fn search_of(args: &Knn, k: Option<usize>, is_graph: bool) -> Search {
    let mut search = args.radius.into_iter().fold(Search::nearest(k.unwrap_or(usize::MAX)), Search::radius);
    if args.overlapping {
        search = search.overlapping();
    }
    let are_rows = args.queries.as_deref().is_none_or(|path| is_same_file(path, &args.corpus[0]));
    match args.exclude_self {
        true => search.exclude_self(),
        false if is_graph && are_rows => search.self_first(),
        false => search,
    }
}

fn labels_of(args: &Knn, (queries, rows): (usize, usize), common: &Common) -> Result<Labels> {
    let corpus = LabelSource { file: args.labels.labels.as_deref(), matrices: &args.corpus, rows };
    let matrices = args.queries.as_ref().map_or(&args.corpus[..], slice::from_ref);
    let queries = LabelSource { file: args.query_labels.as_deref(), matrices, rows: queries };
    let has_own = args.queries.is_some() || args.query_labels.is_some();
    Labels::read(corpus, has_own.then_some(queries), &args.labels.text, common)
}

/// Gives `write` each block's first query and its lists, and writes any arrays beside that.
fn drain<T: Real>(
    blocks: Blocks<Neighbors<T>>,
    mut arrays: Option<NeighborArrays<T>>,
    mut write: impl FnMut(usize, &Neighbors<T>) -> Result<()>,
) -> Result<()> {
    for block in blocks {
        let (queries, found) = block?;
        write(queries.start, &found)?;
        if let Some(arrays) = &mut arrays {
            found.to_host()?.iter().try_for_each(|(ids, distances)| arrays.push(ids, distances))?;
        }
    }
    Ok(arrays.map_or(Ok(()), NeighborArrays::finish)?)
}

/// The files of the ids and of the distances.
fn array_paths(prefix: &Path) -> [PathBuf; 2] {
    [".ids.npy", ".distances.npy"].map(|end| {
        let mut name = prefix.as_os_str().to_owned();
        name.push(end);
        name.into()
    })
}

/// Spells an option in the library's message as a flag.
fn in_flags(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref() {
        Some(Error::InvalidInput(message)) => anyhow!(message.replacen("exclude_self", "--exclude-self", 1)),
        _ => error,
    }
}
