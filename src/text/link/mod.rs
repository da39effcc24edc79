//! Decides which records are the same thing, from all their columns, with no labels and no threshold.
//!
//! `cells` reduces each cell to tokens, and finds the distinct records. `vectors` weighs their words and trigrams, and
//! `similarity` compares two of them. `candidates` finds the pairs that are worth that. Then `assignment` links two tables,
//! or `linkage` groups one.

mod assignment;
mod candidates;
mod cells;
mod linkage;
mod numbers;
mod results;
mod similarity;
mod vectors;
mod weights;

use std::ops::Range;

use super::column_names::are_alike;
use super::records::Records;
use crate::error::{Result, ensure};
use crate::ops::index::cancellation::Cancellation;
use crate::runtime::device::Device;
use candidates::CandidateSearch;
use cells::{ComparedTable, DistinctRecords};
pub use results::{Cut, Linked};
use similarity::Comparer;
use vectors::CellVectors;

use super::matches::Match;

/// The filled columns of a record are the bits of one word.
const MOST_COLUMNS: usize = 128;

/// Finds the records of two tables, or of one, that stand for the same thing.
///
/// ```
/// use sparring::Device;
/// use sparring::text::{Linker, Records};
///
/// let ours = [["Pellam Mills Ltd", "4 Tarn Road"], ["Wrenfield Inks", "7 Harlowe Way"]];
/// let theirs = [["80 Dunby Close", "Zephrine Optical"], ["4 Tarn Rd", "PELLAM MILLS"]];
/// let ours = Records::from_rows("ours", ["name", "street"], ours)?;
/// let theirs = Records::from_rows("theirs", ["Street", "Name"], theirs)?;
///
/// let links = Linker::new(&Device::auto()).link(&ours, &theirs)?.into_found();
/// assert_eq!((links.len(), links[0].left, links[0].right), (1, 0, 1));
/// # Ok::<(), sparring::Error>(())
/// ```
///
/// The result does not depend on the order of the columns, nor on that of the rows. At most 128 columns are compared.
#[derive(Clone, Debug)]
#[must_use]
pub struct Linker {
    device: Device,
    columns: Option<Vec<[String; 2]>>,
    id: Option<String>,
    many: bool,
    min_similarity: Option<f64>,
    cancellation: Cancellation,
}

/// What both jobs start from.
struct Comparison {
    records: DistinctRecords,
    vectors: CellVectors,
    names: Vec<String>,
    weights: Vec<f32>,
}

impl Linker {
    /// It searches on this device, and compares the columns that both tables have, by their names in any letter case.
    pub fn new(device: &Device) -> Self {
        let cancellation = Cancellation::when(|| false);
        Self {
            device: device.clone(),
            columns: None,
            id: None,
            many: false,
            min_similarity: None,
            cancellation,
        }
    }

    /// Compares only these columns, each of which is given by its name in the left table and in the right one.
    pub fn columns(self, pairs: impl IntoIterator<Item = [impl Into<String>; 2]>) -> Self {
        Self { columns: Some(pairs.into_iter().map(|pair| pair.map(Into::into)).collect()), ..self }
    }

    /// Names a column that tells the rows of each table apart, and is not compared.
    pub fn id(self, name: &str) -> Self {
        Self { id: Some(name.into()), ..self }
    }

    /// Lets several left rows share a right one, as invoices do a customer.
    pub fn many(self) -> Self {
        Self { many: true, ..self }
    }

    /// Links records from this similarity on, from 0 to 1, in place of a cut that is chosen from the tables.
    pub fn min_similarity(self, min_similarity: f64) -> Self {
        Self { min_similarity: Some(min_similarity), ..self }
    }

    /// Asks `is_cancelled` after each step of a search, and ends it with [`Error::Cancelled`](crate::Error::Cancelled) once
    /// that is true.
    pub fn cancel_when(self, is_cancelled: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { cancellation: Cancellation::when(is_cancelled), ..self }
    }

    /// The links between two tables, by left row. Each row has at most one, unless it is a right one under
    /// [`many`](Self::many).
    pub fn link(&self, left: &Records, right: &Records) -> Result<Linked<Vec<Match>>> {
        let comparison = self.compare(&[left, right])?;
        let (comparer, records) = (comparison.comparer()?, &comparison.records);
        let sides = records.sides().map(Vec::from_iter);
        let pairs = self.search(&comparer).between(&sides[0], &sides[1])?;
        let (links, cut) = assignment::choose(&pairs, records, self.many, self.min_similarity)?;
        Ok(Linked::new(links, cut, comparison.names, &comparison.weights))
    }

    /// For each row of one table, the lowest row that stands for the same thing.
    pub fn groups(&self, table: &Records) -> Result<Linked<Vec<usize>>> {
        ensure!(!self.many, "many is for two tables; the groups of one may have any size");
        let comparison = self.compare(&[table])?;
        let comparer = comparison.comparer()?;
        let (groups, cut) =
            linkage::groups(&self.search(&comparer), &comparison.records, self.min_similarity)?;
        Ok(Linked::new(groups, Cut::Similarity(cut), comparison.names, &comparison.weights))
    }

    fn search<'a>(&'a self, comparer: &'a Comparer) -> CandidateSearch<'a> {
        CandidateSearch { device: &self.device, cancellation: &self.cancellation, comparer }
    }

    fn compare(&self, tables: &[&Records]) -> Result<Comparison> {
        let least = self.min_similarity.unwrap_or(0.0);
        ensure!((0.0..=1.0).contains(&least), "the least similarity is {least}, but must be from 0 to 1");
        let places = self.places(tables)?;
        let mut compared = Vec::new();
        for (side, table) in tables.iter().enumerate() {
            let ids = self.id.as_ref().map(|name| table.ids(name)).transpose()?;
            compared.push(ComparedTable {
                columns: places.iter().map(|place| &table.columns[place[side]]).collect(),
                ids,
            });
        }
        let (records, tokens) = DistinctRecords::new(&compared)?;
        let (vectors, entropies) =
            (CellVectors::new(&tokens, places.len())?, weights::entropies(&tokens, &records, places.len())?);
        drop(tokens);
        let weights =
            weights::with_agreement(&self.search(&Comparer::new(&vectors, &entropies)?), records.sides())?;
        let names = places.iter().map(|place| tables[0].names[place[0]].clone()).collect();
        Ok(Comparison { records, vectors, names, weights })
    }

    /// The place in each table of each column to compare, in the order of their names.
    fn places(&self, tables: &[&Records]) -> Result<Vec<Vec<usize>>> {
        let is_shared = |name: &&String| {
            let is_id = self.id.as_ref().is_some_and(|id| are_alike(name, id));
            !name.is_empty()
                && !is_id
                && tables.iter().all(|table| table.names.iter().any(|own| are_alike(own, name)))
        };
        let shared =
            || tables[0].names.iter().filter(is_shared).map(|name| [name.clone(), name.clone()]).collect();
        let mut pairs: Vec<[String; 2]> = self.columns.clone().unwrap_or_else(shared);
        let found = Vec::from_iter(tables.iter().map(|table| table.listed())).join(", and ");
        let lack = if tables.len() == 1 {
            "there is no column to compare"
        } else {
            "the tables have no column in common"
        };
        ensure!(!pairs.is_empty(), "{lack}: {found}; name the columns, or pair them as in name=title");
        ensure!(
            pairs.len() <= MOST_COLUMNS,
            "there are {} columns to compare, past the limit of {MOST_COLUMNS}",
            pairs.len()
        );
        pairs.sort_by_cached_key(|pair| (pair[0].to_lowercase(), pair.clone()));

        let mut places: Vec<Vec<usize>> = Vec::new();
        for pair @ [left, right] in &pairs {
            ensure!(
                tables.len() == 2 || are_alike(left, right),
                "{left}={right} pairs the columns of two tables, but there is one"
            );
            let own: Vec<usize> =
                tables.iter().zip(pair).map(|(table, name)| table.place_of(name)).collect::<Result<_>>()?;
            ensure!(!places.contains(&own), "the column {left:?} is to be compared twice");
            ensure!(
                !self.id.as_ref().is_some_and(|id| pair.iter().any(|name| are_alike(name, id))),
                "the id is never compared"
            );
            places.push(own);
        }
        Ok(places)
    }
}

impl Comparison {
    fn comparer(&self) -> Result<Comparer<'_>> {
        Comparer::new(&self.vectors, &self.weights)
    }
}

/// The numbers of the distinct records of the left table, and of the right one. One table is both.
type Sides = [Range<u32>; 2];

/// Two distinct records, of which the first has the lower number.
#[derive(Clone, Copy)]
struct ScoredPair {
    ends: [u32; 2],
    similarity: f32,
}
