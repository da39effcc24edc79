//! What `knn`, `distances` and `index` share: an index of the corpus, and queries to compare with it.

use std::borrow::Borrow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use sparring::io::{Format, IndexInfo, MatrixFile, ValueType};
use sparring::{Csr, Device, Error, Metric, NeighborIndex, Real, Weighting};

use crate::args::{Common, IndexFlags};
use crate::blocks::Queries;
use crate::weights::Weigher;

/// A file of more values is put together on the CPU, as a small GPU could not sort it.
const MOST_VALUES_ON_DEVICE: usize = 1 << 26;

/// A corpus is added in blocks of this many values, which are large enough never to be merged.
const BLOCK_VALUES: usize = 1 << 28;

/// The files of a corpus, and what a saved index among them says of itself.
pub struct Corpus<'a> {
    paths: &'a [PathBuf],
    saved: Option<IndexInfo>,
    weighting: Option<Weighting>,
}

impl<'a> Corpus<'a> {
    pub fn new(paths: &'a [PathBuf], weighting: Option<Weighting>, common: &Common) -> Result<Self> {
        let Some(path) = paths.iter().find(|path| common.is_saved_index(path)) else {
            return Ok(Self { paths, saved: None, weighting });
        };
        ensure!(
            paths.len() == 1,
            "{} is a saved index, and so must be the only file of the corpus",
            path.display()
        );
        ensure!(!common.transpose, "{} is a saved index, which cannot be transposed", path.display());
        ensure!(
            weighting.is_none(),
            "{} is a saved index, whose rows cannot be weighed again",
            path.display()
        );
        Ok(Self { paths, saved: Some(IndexInfo::read(path)?), weighting })
    }

    /// The first file.
    pub fn name(&self) -> std::path::Display<'a> {
        self.paths[0].display()
    }

    /// A saved index decides the precision.
    pub fn wants_f64(&self, common: &Common) -> Result<bool> {
        let Some(saved) = &self.saved else { return Ok(common.wants_f64()) };
        let is_f64 = saved.value_type() == ValueType::F64;
        ensure!(
            common.precision.is_none() || common.wants_f64() == is_f64,
            "{} was saved in {}; leave --precision out",
            self.name(),
            if is_f64 { "f64" } else { "f32" }
        );
        Ok(is_f64)
    }

    /// A saved index decides the metric.
    fn metric(&self, flags: &IndexFlags) -> Result<Metric> {
        let Some(saved) = &self.saved else { return Ok(flags.metric(Metric::Cosine)) };
        let own =
            || format!("{} was saved with a program's own formula, which the command lacks", self.name());
        let metric = saved.metric().with_context(own)?;
        let power = if let Metric::Minkowski(p) = metric { format!(" with p = {p}") } else { String::new() };
        ensure!(
            flags.metric(metric) == metric,
            "{} was saved for {metric}{power}; leave --metric and -p out",
            self.name()
        );
        Ok(metric)
    }
}

pub struct Comparison<T: Real> {
    pub queries: Queries<T>,
    pub index: NeighborIndex<T>,
    /// The numbers of queries and of corpus rows.
    pub shape: (usize, usize),
}

impl<T: Real> Comparison<T> {
    /// Reads and checks the files. Without a file of their own, the queries are the corpus.
    pub fn load(
        queries: Option<&Path>,
        corpus: &Corpus,
        flags: &IndexFlags,
        common: &Common,
    ) -> Result<Self> {
        let Loaded { index, weigher, queries: file } = load_index(queries, corpus, flags, common)?;
        let rows = match queries.zip(file) {
            None => {
                ensure!(
                    index.live_rows() == index.shape().0,
                    "rows were removed from {}, so it cannot be its own queries; give a file of queries",
                    corpus.name()
                );
                None
            }
            Some((path, file)) => {
                let rows = file.to_csr(&assembly_device(&file, &index.device()))?;
                let metric = corpus.metric(flags)?;
                let checked = weigher.apply(rows).and_then(|rows| check_values(&rows, metric).map(|()| rows));
                Some(checked.map_err(|error| locate(error, path, 0, common))?)
            }
        };
        let queries = Queries::new(rows, &index);
        Ok(Self { shape: (queries.len(), index.shape().0), queries, index })
    }
}

pub struct Loaded<T> {
    pub index: NeighborIndex<T>,
    /// What was done to the corpus, and is to be done to the queries.
    weigher: Weigher<T>,
    /// They have as many columns as the index.
    queries: Option<MatrixFile>,
}

pub fn load_index<T: Real>(
    queries: Option<&Path>,
    corpus: &Corpus,
    flags: &IndexFlags,
    common: &Common,
) -> Result<Loaded<T>> {
    let metric = corpus.metric(flags)?;
    let Some(saved) = &corpus.saved else {
        let paths: Vec<&Path> =
            queries.into_iter().chain(corpus.paths.iter().map(PathBuf::as_path)).collect();
        let mut files = read(&paths, common)?;
        let queries = queries.map(|_| files.remove(0));
        let (index, weigher) = build(corpus, files, metric, flags, common)?;
        return Ok(Loaded { index, weigher, queries });
    };

    let mut columns = saved.shape().1;
    let mut file = None;
    if let Some(path) = queries {
        let rows = common.read(path)?.widen(columns)?;
        if common.format_of(path) == Some(Format::Libsvm) {
            columns = rows.shape().1;
        }
        check_columns((path, rows.shape().1), (&corpus.paths[0], columns), common)?;
        file = Some(rows);
    }
    let mut index = flags.options(&common.device()?).open(&corpus.paths[0])?;
    index.widen(columns)?;
    Ok(Loaded { index, weigher: Weigher::new(None), queries: file })
}

/// Reads files of any size, all of whose rows have the same columns.
fn read(paths: &[&Path], common: &Common) -> Result<Vec<MatrixFile>> {
    let files = common.read_large(paths)?;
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

/// Fits any weighting. Then adds the rows of each file after those of the one before, and frees each file once
/// it is in.
fn build<T: Real>(
    corpus: &Corpus,
    files: Vec<MatrixFile>,
    metric: Metric,
    flags: &IndexFlags,
    common: &Common,
) -> Result<(NeighborIndex<T>, Weigher<T>)> {
    let device = common.device()?;
    let place = |file: &MatrixFile| {
        if flags.memory_limit.is_some() { Device::cpu() } else { assembly_device(file, &device) }
    };
    let mut weigher = Weigher::new(corpus.weighting);
    if corpus.weighting.is_some() {
        let mut first_row = 0;
        for (path, file) in corpus.paths.iter().zip(&files) {
            for_each_block(file, &place(file), |block| weigher.learn(&block))
                .map_err(|error| locate(error, path, first_row, common))?;
            first_row += file.shape().0;
        }
    }

    let mut index = flags.options(&device).empty(files[0].shape().1, metric)?;
    for (path, file) in corpus.paths.iter().zip(files) {
        let first_row = index.shape().0;
        let place = place(&file);
        let add = |block| index.add(&weigher.apply(block)?).map(drop);
        for_each_block(file, &place, add).map_err(|error| locate(error, path, first_row, common))?;
    }
    Ok((index, weigher))
}

/// A file that is given away and makes one block is freed before `work` gets that.
fn for_each_block<T: Real>(
    file: impl Borrow<MatrixFile>,
    device: &Device,
    mut work: impl FnMut(Csr<T>) -> sparring::Result<()>,
) -> sparring::Result<()> {
    if file.borrow().stored_values() > BLOCK_VALUES {
        return file.borrow().to_csr_blocks(device, BLOCK_VALUES)?.try_for_each(|block| work(block?));
    }
    let rows = file.borrow().to_csr(device)?;
    drop(file);
    work(rows)
}

fn assembly_device(file: &MatrixFile, device: &Device) -> Device {
    if file.stored_values() <= MOST_VALUES_ON_DEVICE { device.clone() } else { Device::cpu() }
}

/// Finds a value that the metric refuses now, and not when its block's turn comes, by comparing
/// all the rows with a single empty one.
fn check_values<T: Real>(rows: &Csr<T>, metric: Metric) -> sparring::Result<()> {
    let empty = Csr::from_triplets::<u32>(&rows.device(), (1, rows.shape().1), &[], &[], &[])?;
    rows.distances(&empty, metric).map(drop)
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
