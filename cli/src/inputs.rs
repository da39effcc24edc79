//! What `knn`, `distances` and `index` share: from files to an index of the corpus, and queries for it.

use std::borrow::Borrow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use sparring::io::{IndexInfo, MatrixFile, ValueType};
use sparring::{Csr, Device, Error, IndexOptions, JobSize, Metric, NeighborIndex, Queries, Real, Weights};

use crate::args::{Common, IndexFlags, Precision, is_same_file};
use crate::progress;

/// A file of more values is put together on the CPU, as a small GPU could not sort it.
const MOST_VALUES_ON_DEVICE: usize = 1 << 26;

/// A matrix is taken in blocks of this many values, which are large enough never to be merged in an index.
const BLOCK_VALUES: usize = 1 << 28;

/// Files that were read and checked against each other.
pub struct Inputs<'a> {
    paths: &'a [PathBuf],
    corpus: CorpusFiles,
    /// Absent if the corpus is its own queries.
    queries: Option<(&'a Path, MatrixFile)>,
    metric: Metric,
    flags: &'a IndexFlags,
    common: &'a Common,
}

enum CorpusFiles {
    Matrices(Vec<MatrixFile>),
    Saved(IndexInfo),
}

impl<'a> Inputs<'a> {
    pub fn read(
        paths: &'a [PathBuf],
        queries: Option<&'a Path>,
        flags: &'a IndexFlags,
        common: &'a Common,
    ) -> Result<Self> {
        if let Some(path) = paths.iter().find(|path| common.is_saved_index(path)) {
            let name = path.display();
            ensure!(paths.len() == 1, "{name} is a saved index, and so must be the only file of the corpus");
            let saved = IndexInfo::read(path)?;
            let metric =
                check_flags(&saved, flags, common).with_context(|| format!("{name} is a saved index"))?;
            let queries =
                queries.map(|own| read_for_saved(own, (path, &saved), common).map(|file| (own, file)));
            return Ok(Self {
                paths,
                corpus: CorpusFiles::Saved(saved),
                queries: queries.transpose()?,
                metric,
                flags,
                common,
            });
        }
        let metric =
            flags.metric(flags.weights.weight.map_or(Metric::Cosine, |weighting| weighting.metric()));
        let queries = queries.filter(|path| !matches!(paths, [corpus] if is_same_file(path, corpus)));
        let all: Vec<&Path> = queries.into_iter().chain(paths.iter().map(PathBuf::as_path)).collect();
        let mut files = read_alike(&all, common)?;
        let queries = queries.map(|path| (path, files.remove(0)));
        Ok(Self { paths, corpus: CorpusFiles::Matrices(files), queries, metric, flags, common })
    }

    /// Whether to compute in `f64`.
    pub fn is_double(&self) -> bool {
        let queries = self.queries.iter().map(|(_, file)| file);
        match &self.corpus {
            CorpusFiles::Matrices(files) => self.common.is_double_for(queries.chain(files)),
            CorpusFiles::Saved(saved) => {
                saved.value_type() == ValueType::F64 || self.common.is_double_for(queries)
            }
        }
    }

    /// The shapes and entries of the queries and of the corpus.
    fn sizes(&self) -> [((usize, usize), usize); 2] {
        let of_files = |files: &[MatrixFile]| {
            let rows = files.iter().map(|file| file.shape().0).sum();
            ((rows, files[0].shape().1), files.iter().map(MatrixFile::stored_values).sum())
        };
        let corpus = match &self.corpus {
            CorpusFiles::Matrices(files) => of_files(files),
            CorpusFiles::Saved(saved) => ((saved.live_rows(), saved.shape().1), saved.nnz() as usize),
        };
        [self.queries.as_ref().map_or(corpus, |(_, file)| of_files(std::slice::from_ref(file))), corpus]
    }

    pub fn size_of_search(&self, radius: Option<f64>) -> JobSize {
        let [queries, corpus] = self.sizes();
        match radius {
            Some(radius) if self.metric == Metric::Cosine => JobSize::of_join(queries, corpus, radius),
            _ => JobSize::of_search(queries, corpus),
        }
    }

    pub fn size_of_distances(&self) -> JobSize {
        let [queries, corpus] = self.sizes();
        JobSize::of_distances(queries, corpus)
    }

    pub fn size_of_saving(&self) -> JobSize {
        JobSize::of_entries(self.sizes()[1].1)
    }

    /// An index to save or to join, which needs no postings for either.
    pub fn into_index<T: Real>(self, device: &Device) -> Result<NeighborIndex<T>> {
        let options = self.flags.options(device).lazy();
        progress::during("indexing", || self.build(device, options))
    }

    /// Builds or opens the index. It frees each file once that is in.
    fn build<T: Real>(self, device: &Device, mut options: IndexOptions) -> Result<NeighborIndex<T>> {
        let Self { paths, common, flags, .. } = self;
        let files = match self.corpus {
            CorpusFiles::Saved(_) => return Ok(options.open(&paths[0])?),
            CorpusFiles::Matrices(files) => files,
        };
        let mut weights: Option<Weights<T>> = None;
        if let Some(weighting) = flags.weights.weight {
            for (path, file) in paths.iter().zip(&files) {
                let first_row = weights.as_ref().map_or(0, Weights::rows);
                let learn = |block: Csr<T>| match &mut weights {
                    Some(weights) => weights.update(&block),
                    None => weighting.fit(&block).map(|fitted| weights = Some(fitted)),
                };
                for_each_block(file, flags, device, learn)
                    .map_err(|error| locate(error, path, first_row, common))?;
            }
            options = weights.iter().fold(options, |options, weights| options.weights(weights));
        }
        let mut index = options.empty(files[0].shape().1, self.metric)?;
        // After a transpose, the indices of a LIBSVM file are not the index's columns.
        if let Some(base) = files.iter().find_map(MatrixFile::index_base).filter(|_| !common.transpose) {
            index.set_index_base(base);
        }
        for (path, file) in paths.iter().zip(files) {
            let first_row = index.shape().0;
            let add = |block| index.add(&block).map(drop);
            for_each_block(file, flags, device, add)
                .map_err(|error| locate(error, path, first_row, common))?;
        }
        Ok(index)
    }

    /// The index, and its queries.
    pub fn into_comparison<T: Real>(mut self, device: &Device) -> Result<Comparison<'a, T>> {
        let own_file = self.queries.take();
        let needs_counts = self.flags.weights.weight.is_some_and(|weighting| !weighting.weighs_queries());
        let files = match (&own_file, &self.corpus) {
            (Some((_, file)), _) => std::slice::from_ref(file),
            (None, CorpusFiles::Matrices(files)) if needs_counts => files,
            (None, _) => &[],
        };
        let mut matrices = Vec::new();
        for file in files {
            for_each_block(file, self.flags, device, |block| {
                matrices.push(block);
                Ok(())
            })?;
        }
        let path = own_file.map_or(self.paths[0].as_path(), |(path, _)| path);
        let common = self.common;
        let options = self.flags.options(device);
        let mut index = progress::during("indexing", || self.build(device, options))?;
        let Some(columns) = matrices.first().map(|matrix| matrix.shape().1) else {
            let shape = (index.shape().0, index.shape().0);
            return Ok(Comparison { index, queries: Queries::own_rows(), shape, path, common });
        };
        index.widen(columns)?;
        let shape = (matrices.iter().map(|matrix| matrix.shape().0).sum(), index.shape().0);
        Ok(Comparison { index, queries: matrices.into(), shape, path, common })
    }
}

pub struct Comparison<'a, T: Real> {
    pub index: NeighborIndex<T>,
    queries: Queries<T>,
    /// The numbers of queries and of corpus rows.
    pub shape: (usize, usize),
    /// The file of the queries.
    path: &'a Path,
    common: &'a Common,
}

impl<T: Real> Comparison<'_, T> {
    /// Starts some work on the queries. A value that it refuses is placed in their file.
    pub fn start<B>(
        self,
        work: impl FnOnce(&NeighborIndex<T>, Queries<T>) -> sparring::Result<B>,
    ) -> Result<B> {
        work(&self.index, self.queries).map_err(|error| locate(error, self.path, 0, self.common))
    }
}

/// Refuses the flags that contradict a saved index, and gives its metric.
fn check_flags(saved: &IndexInfo, flags: &IndexFlags, common: &Common) -> Result<Metric> {
    ensure!(!common.transpose, "it cannot be transposed");
    let weighting = flags.weights.weight;
    ensure!(weighting.is_none() || weighting == saved.weighting(), "its rows cannot be weighed again");
    let would_round = saved.value_type() == ValueType::F64 && common.precision == Some(Precision::F32);
    ensure!(!would_round, "it was saved in f64; leave --precision out");
    let metric =
        saved.metric().context("it was saved with a program's own formula, which the command lacks")?;
    let power = if let Metric::Minkowski(p) = metric { format!(" with p = {p}") } else { String::new() };
    ensure!(flags.metric(metric) == metric, "it was saved for {metric}{power}; leave --metric and -p out");
    Ok(metric)
}

/// Reads queries as if with the files that a saved index was made of. Those in LIBSVM may be wider than the index.
fn read_for_saved(
    path: &Path,
    (index_path, saved): (&Path, &IndexInfo),
    common: &Common,
) -> Result<MatrixFile> {
    common.check_readable(path)?;
    let options = common.file_options().any_size();
    let options =
        saved.index_base().into_iter().fold(options, |options, base| options.usual_index_base(base));
    let file = progress::during("reading", || options.read(path))?.widen(saved.shape().1)?;
    match (file.index_base(), saved.index_base()) {
        (None, _) => check_columns((path, file.shape().1), (index_path, saved.shape().1), common)?,
        (Some(own), Some(base)) => ensure!(
            own == base || common.index_base.is_some(),
            "{} counts its columns from another index than the files of {} did; if that is meant, give its \
             base with --index-base, and else save the index again with that flag",
            path.display(),
            index_path.display()
        ),
        (Some(_), None) => {}
    }
    Ok(file)
}

/// Reads files of any size, all of whose rows have the same columns.
fn read_alike(paths: &[&Path], common: &Common) -> Result<Vec<MatrixFile>> {
    paths.iter().try_for_each(|path| common.check_readable(path))?;
    let files = progress::during("reading", || common.file_options().any_size().read_all(paths))?;
    // After a transpose, a file's columns are rows, of which each may have any number.
    let widest = files.iter().map(|file| file.shape().1).max().filter(|_| !common.transpose).unwrap_or(0);
    let files =
        files.into_iter().map(|file| Ok(common.orient(file.widen(widest)?))).collect::<Result<Vec<_>>>()?;
    for (path, file) in paths.iter().zip(&files) {
        check_columns((paths[0], files[0].shape().1), (path, file.shape().1), common)?;
    }
    Ok(files)
}

fn check_columns(left: (&Path, usize), right: (&Path, usize), common: &Common) -> Result<()> {
    ensure!(
        left.1 == right.1,
        "{} has {} columns{}, but {} has {}; rows can only be compared over the same columns",
        left.0.display(),
        left.1,
        if common.transpose { " once transposed" } else { "" },
        right.0.display(),
        right.1,
    );
    Ok(())
}

/// Gives `work` a file's rows, on the device if there is surely room. A file that is given away and makes one block
/// is freed first.
fn for_each_block<T: Real>(
    file: impl Borrow<MatrixFile>,
    flags: &IndexFlags,
    device: &Device,
    mut work: impl FnMut(Csr<T>) -> sparring::Result<()>,
) -> sparring::Result<()> {
    let values = file.borrow().stored_values();
    let has_room = flags.memory_limit.is_none() && values <= MOST_VALUES_ON_DEVICE;
    let device = if has_room { device.clone() } else { Device::cpu() };
    if values > BLOCK_VALUES {
        return file.borrow().to_csr_blocks(&device, BLOCK_VALUES)?.try_for_each(|block| work(block?));
    }
    let rows = file.borrow().to_csr(&device)?;
    drop(file);
    work(rows)
}

/// Says where a refused value is in its file, whose first row has the number `first_row`.
pub fn locate(error: Error, path: &Path, first_row: usize, common: &Common) -> anyhow::Error {
    let Error::InvalidValue { metric, row, column, value, .. } = error else {
        return error.into();
    };
    let row = row - first_row;
    let (row, column) = if common.transpose { (column + 1, row + 1) } else { (row + 1, column + 1) };
    let value = if value.is_finite() { format!("the negative value {value}") } else { value.to_string() };
    anyhow!("{}: {metric} cannot take {value} at row {row}, column {column} (counted from 1)", path.display())
}
