//! The manifest of a saved index.

use std::io::Read;

use miniserde::{Deserialize, Serialize, json};

use crate::algebra::metric::{IntoMeasure, Metric};
use crate::algebra::number::Real;
use crate::algebra::weighting::Weighting;
use crate::io::contents::ValueType;
use crate::io::fault::{Fault, refuse, within_limit};
use crate::io::libsvm::IndexBase;
use crate::ops::index::neighbor_index::NeighborIndex;

pub(super) const MANIFEST: &str = "manifest.json";

/// NumPy's names for the type of row numbers, offsets and columns, which are all below 2^31, and of frequencies.
pub(super) const INTEGER: &str = "i4";
pub(super) const COUNT: &str = "u8";

/// NumPy's name for the type of the values.
pub(super) fn real<T: Real>() -> &'static str {
    if size_of::<T>() == size_of::<f32>() { "f4" } else { "f8" }
}

const FORMAT: &str = "sparring index";

/// The newest version of the format. Every older one stays readable: version 1 lacks only `index_base` and
/// `weights`, and a missing field reads as null.
const VERSION: u64 = 2;

/// Enough for a million blocks.
const MOST_BYTES: u64 = 64 << 20;

/// What a saved index holds, without its rows.
///
/// ```
/// use sparring::io::{IndexInfo, ValueType};
/// use sparring::{Device, IndexOptions, Metric};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("empty.sparring");
///
/// IndexOptions::new(&Device::cpu()).empty::<f64>(5, Metric::Cosine)?.save(&path)?;
/// let info = IndexInfo::read(&path)?;
/// assert_eq!((info.value_type(), info.metric()), (ValueType::F64, Some(Metric::Cosine)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct IndexInfo {
    value_type: ValueType,
    metric: Option<Metric>,
    /// The name of the metric, or the type of the formula.
    name: String,
    shape: (usize, usize),
    index_base: Option<IndexBase>,
    weights: Option<SavedWeights>,
    blocks: Vec<BlockSize>,
}

/// What every version of the manifest has.
#[derive(Deserialize)]
struct Signature {
    format: String,
    version: u64,
}

#[derive(Deserialize, Serialize)]
struct Manifest {
    format: String,
    version: u64,
    value_type: String,
    metric: Option<String>,
    p: Option<String>,
    formula: Option<String>,
    rows: usize,
    columns: usize,
    index_base: Option<u8>,
    weights: Option<ManifestWeights>,
    blocks: Vec<BlockSize>,
}

/// [`SavedWeights`], with its real numbers as text.
#[derive(Deserialize, Serialize)]
struct ManifestWeights {
    name: String,
    k1: Option<String>,
    b: Option<String>,
    rows: usize,
    total: String,
    used_columns: usize,
}

/// An index's weights, but for their arrays.
#[derive(Clone, Copy, Debug)]
pub(super) struct SavedWeights {
    pub(super) weighting: Weighting,
    pub(super) rows: usize,
    pub(super) total: f64,
    pub(super) used_columns: usize,
}

impl SavedWeights {
    fn to_manifest(self) -> ManifestWeights {
        let Self { weighting, rows, total, used_columns } = self;
        let bm25 =
            if let Weighting::Bm25 { k1, b } = weighting { Some((text_of(k1), text_of(b))) } else { None };
        let (k1, b) = bm25.unzip();
        ManifestWeights { name: weighting.to_string(), k1, b, rows, total: text_of(total), used_columns }
    }

    fn parse(
        ManifestWeights { name, k1, b, rows, total, used_columns }: ManifestWeights,
    ) -> Result<Self, Fault> {
        let weighting = match name.parse() {
            Ok(Weighting::Bm25 { .. }) => Weighting::Bm25 { k1: number_of(k1), b: number_of(b) },
            Ok(other) => other,
            Err(error) => refuse!("{error}"),
        };
        Ok(Self { weighting, rows, total: number_of(Some(total)), used_columns })
    }
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub(super) struct BlockSize {
    /// At least 1.
    pub(super) rows: usize,
    pub(super) entries: usize,
}

impl IndexInfo {
    /// [`ValueType::F32`] or [`ValueType::F64`].
    pub fn value_type(&self) -> ValueType {
        self.value_type
    }

    /// As [`NeighborIndex::metric`].
    pub fn metric(&self) -> Option<Metric> {
        self.metric
    }

    /// As [`NeighborIndex::shape`].
    pub fn shape(&self) -> (usize, usize) {
        self.shape
    }

    /// As [`NeighborIndex::live_rows`].
    pub fn live_rows(&self) -> usize {
        self.blocks.iter().map(|block| block.rows).sum()
    }

    /// The stored entries of the live rows.
    pub fn nnz(&self) -> u64 {
        self.blocks.iter().map(|block| block.entries as u64).sum()
    }

    /// The weighting of its [weights](NeighborIndex::weights), if it has any.
    pub fn weighting(&self) -> Option<Weighting> {
        self.weights.map(|weights| weights.weighting)
    }

    /// The index base of the LIBSVM files that its rows came from, if that was
    /// [recorded](NeighborIndex::set_index_base).
    pub fn index_base(&self) -> Option<IndexBase> {
        self.index_base
    }

    pub(super) fn weights(&self) -> Option<SavedWeights> {
        self.weights
    }

    pub(super) fn formula(&self) -> &str {
        &self.name
    }

    pub(super) fn blocks(&self) -> &[BlockSize] {
        &self.blocks
    }

    pub(super) fn of<T: Real>(index: &NeighborIndex<T>, blocks: Vec<BlockSize>) -> Self {
        Self {
            value_type: ValueType::of::<T>(),
            metric: index.metric(),
            name: index.metric_name().to_owned(),
            shape: index.shape(),
            index_base: index
                .is_zero_based
                .map(|is_zero| if is_zero { IndexBase::Zero } else { IndexBase::One }),
            weights: index.weights().map(|weights| SavedWeights {
                weighting: weights.weighting(),
                rows: weights.rows(),
                total: weights.total(),
                used_columns: weights.used_columns().len(),
            }),
            blocks,
        }
    }

    pub(super) fn to_json(&self) -> String {
        let manifest = Manifest {
            format: FORMAT.into(),
            version: VERSION,
            value_type: type_name(self.value_type).into(),
            metric: self.metric.map(|_| self.name.clone()),
            p: if let Some(Metric::Minkowski(p)) = self.metric { Some(text_of(p)) } else { None },
            formula: self.metric.is_none().then(|| self.name.clone()),
            rows: self.shape.0,
            columns: self.shape.1,
            index_base: self.index_base.map(|base| base.first_index() as u8),
            weights: self.weights.map(SavedWeights::to_manifest),
            blocks: self.blocks.clone(),
        };
        json::to_string(&manifest) + "\n"
    }

    pub(super) fn parse(member: impl Read) -> Result<Self, Fault> {
        let mut text = String::new();
        if member.take(MOST_BYTES).read_to_string(&mut text)? as u64 == MOST_BYTES {
            refuse!("it is longer than the limit of {MOST_BYTES} bytes");
        }
        match json::from_str::<Signature>(&text).ok().filter(|found| found.format == FORMAT) {
            Some(Signature { version: 1..=VERSION, .. }) => {}
            Some(Signature { version: newer, .. }) if newer > VERSION => {
                refuse!(
                    "the index has format version {newer}, but this sparring reads up to {VERSION}; upgrade it"
                )
            }
            _ => refuse!("it is not JSON with the format {FORMAT:?} and a version"),
        }
        let Ok(manifest) = json::from_str::<Manifest>(&text) else {
            refuse!("a field is missing, or has another type");
        };
        let is_named = |&known: &ValueType| manifest.value_type == type_name(known);
        let Some(value_type) = [ValueType::F32, ValueType::F64].into_iter().find(is_named) else {
            refuse!("the value type {:?} is neither f32 nor f64", manifest.value_type);
        };
        let shape =
            (within_limit("rows", manifest.rows as u64)?, within_limit("columns", manifest.columns as u64)?);
        for (position, block) in manifest.blocks.iter().enumerate() {
            within_limit("entries", block.entries as u64)?;
            if !(1..=shape.0).contains(&block.rows) {
                refuse!("block {position} has {} rows, but must have from 1 to {}", block.rows, shape.0);
            }
        }
        let (metric, name) = match (manifest.metric, manifest.formula) {
            (Some(name), None) => (Some(parse_metric(&name, manifest.p)?), name),
            (None, Some(name)) => (None, name),
            _ => refuse!("it must name either a metric or a formula"),
        };
        let index_base = match manifest.index_base {
            None => None,
            Some(0) => Some(IndexBase::Zero),
            Some(1) => Some(IndexBase::One),
            Some(other) => refuse!("the index base is {other}, but must be 0 or 1"),
        };
        let weights = manifest.weights.map(SavedWeights::parse).transpose()?;
        Ok(Self { value_type, metric, name, shape, index_base, weights, blocks: manifest.blocks })
    }
}

/// Real numbers are kept as text, since not every JSON parser keeps a number's last digit.
fn text_of(number: f64) -> String {
    format!("{number:?}")
}

/// A number that is missing or malformed is NaN, which every later check refuses.
fn number_of(text: Option<String>) -> f64 {
    text.and_then(|text| text.parse().ok()).unwrap_or(f64::NAN)
}

fn type_name(value_type: ValueType) -> &'static str {
    if value_type == ValueType::F32 { "f32" } else { "f64" }
}

fn parse_metric(name: &str, p: Option<String>) -> Result<Metric, Fault> {
    let parsed = name.parse().map(|parsed| match parsed {
        Metric::Minkowski(_) => Metric::Minkowski(number_of(p)),
        other => other,
    });
    let checked = parsed.and_then(|metric| metric.into_measure(false).map(|_| metric));
    checked.map_err(|error| Fault::new(error.to_string()))
}
