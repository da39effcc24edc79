//! The manifest of a saved index.

use std::io::Read;

use miniserde::{Deserialize, Serialize, json};

use crate::algebra::metric::{IntoMeasure, Metric};
use crate::algebra::number::Real;
use crate::io::contents::ValueType;
use crate::io::fault::{Fault, refuse, within_limit};
use crate::ops::index::neighbor_index::NeighborIndex;

pub(super) const MANIFEST: &str = "manifest.json";

const FORMAT: &str = "sparring index";

/// The newest version of the format. Every older one stays readable.
const VERSION: u64 = 1;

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
    /// As text, since not every JSON parser keeps a number's last digit.
    p: Option<String>,
    formula: Option<String>,
    rows: usize,
    columns: usize,
    blocks: Vec<BlockSize>,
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

    pub(super) fn formula(&self) -> &str {
        &self.name
    }

    pub(super) fn blocks(&self) -> &[BlockSize] {
        &self.blocks
    }

    pub(super) fn of<T: Real>(index: &NeighborIndex<T>, blocks: Vec<BlockSize>) -> Self {
        let name = index.metric_name().to_owned();
        Self { value_type: value_type::<T>(), metric: index.metric(), name, shape: index.shape(), blocks }
    }

    pub(super) fn to_json(&self) -> String {
        let manifest = Manifest {
            format: FORMAT.into(),
            version: VERSION,
            value_type: type_name(self.value_type).into(),
            metric: self.metric.map(|_| self.name.clone()),
            p: if let Some(Metric::Minkowski(p)) = self.metric { Some(format!("{p:?}")) } else { None },
            formula: self.metric.is_none().then(|| self.name.clone()),
            rows: self.shape.0,
            columns: self.shape.1,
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
            Some(Signature { version: VERSION, .. }) => {}
            Some(Signature { version: newer @ VERSION.., .. }) => {
                refuse!(
                    "the index has format version {newer}, but this sparring reads up to {VERSION}; upgrade it"
                )
            }
            _ => refuse!("it is not JSON with the format {FORMAT:?} and a version"),
        }
        let Ok(manifest) = json::from_str::<Manifest>(&text) else {
            refuse!("a field of version {VERSION} is missing, or has another type");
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
        Ok(Self { value_type, metric, name, shape, blocks: manifest.blocks })
    }
}

pub(super) fn value_type<T: Real>() -> ValueType {
    if size_of::<T>() == size_of::<f32>() { ValueType::F32 } else { ValueType::F64 }
}

pub(super) fn type_name(value_type: ValueType) -> &'static str {
    if value_type == ValueType::F32 { "f32" } else { "f64" }
}

fn parse_metric(name: &str, p: Option<String>) -> Result<Metric, Fault> {
    let p = p.and_then(|p| p.parse().ok()).unwrap_or(f64::NAN);
    let parsed = name.parse().map(|parsed| match parsed {
        Metric::Minkowski(_) => Metric::Minkowski(p),
        other => other,
    });
    let checked = parsed.and_then(|metric| metric.into_measure(false).map(|_| metric));
    checked.map_err(|error| Fault::new(error.to_string()))
}
