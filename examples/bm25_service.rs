//! A small search service that ranks by BM25, while documents come and go.
//!
//! BM25 is an inner product. A document's row holds its saturated term frequencies, and a query's row the
//! inverse document frequencies. So the statistics that change with every document stay out of the index.

use std::collections::{BTreeMap, HashMap};

use sparring::{Csr, Device, IndexOptions, Metric, NeighborIndex, Result, RowSet, Search};

/// The usual parameters of BM25.
const K1: f32 = 1.2;
const B: f32 = 0.75;

/// A row never changes, so the mean length of a document, in words, is fixed beforehand.
const MEAN_LENGTH: f32 = 6.0;

struct Service {
    index: NeighborIndex<f32>,
    columns: HashMap<String, usize>,
    /// For each column, how many live documents have its term.
    frequencies: Vec<f32>,
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
}

impl Service {
    fn new(device: &Device) -> Result<Self> {
        let index = IndexOptions::new(device).empty(0, Metric::InnerProduct)?;
        Ok(Self { index, columns: HashMap::new(), frequencies: Vec::new() })
    }

    fn row(&self, entries: impl Iterator<Item = (usize, f32)>) -> Result<Csr<f32>> {
        let (columns, values): (Vec<_>, Vec<_>) = entries.unzip();
        let shape = (1, self.index.shape().1);
        Csr::from_compressed(&self.index.device(), shape, &[0, columns.len()], &columns, &values)
    }

    /// Returns the document's number.
    fn add(&mut self, text: &str) -> Result<usize> {
        let mut counts = BTreeMap::new();
        for word in words(text) {
            let next = self.columns.len();
            *counts.entry(*self.columns.entry(word).or_insert(next)).or_insert(0.0) += 1.0;
        }
        self.index.widen(self.columns.len())?;
        self.frequencies.resize(self.columns.len(), 0.0);

        let damping = K1 * (1.0 - B + B * counts.values().sum::<f32>() / MEAN_LENGTH);
        let row =
            self.row(counts.iter().map(|(&column, count)| (column, count * (K1 + 1.0) / (count + damping))))?;
        let number = self.index.add(&row)?.start;
        counts.keys().for_each(|&column| self.frequencies[column] += 1.0);
        Ok(number)
    }

    fn remove(&mut self, number: usize) -> Result<()> {
        let row = self.index.slice_rows(number..number + 1)?.to_host()?;
        self.index.remove(&[number])?;
        row.indices().iter().for_each(|&column| self.frequencies[column as usize] -= 1.0);
        Ok(())
    }

    /// The best three documents that have a word of the query, and their scores.
    fn search(&self, text: &str, among: Option<&RowSet>) -> Result<Vec<(u32, f32)>> {
        let documents = self.index.live_rows() as f32;
        let rarity = |having: f32| ((documents - having + 0.5) / (having + 0.5)).ln_1p();
        let known = words(text).filter_map(|word| self.columns.get(&word).copied());
        let query = self.row(known.map(|column| (column, rarity(self.frequencies[column]))))?;

        // With a radius, k is only a cap, so an index of fewer documents is no error.
        let mut search = Search::nearest(3).radius(0.0).overlapping();
        if let Some(rows) = among {
            search = search.among(rows);
        }
        let found = self.index.search(&query, &search)?.to_host()?;
        Ok(found.ids(0).iter().copied().zip(found.distances(0).iter().copied()).collect())
    }
}

fn main() -> Result<()> {
    let documents = [
        "Red wool scarf, hand knitted",
        "Wool socks for long winter walks",
        "Steel water bottle",
        "Red rain jacket with a red hood",
        "Green wool hat",
    ];
    let device = Device::auto();
    let mut service = Service::new(&device)?;
    for document in documents {
        service.add(document)?;
    }
    let show = |title: &str, found: Vec<(u32, f32)>| {
        println!("{title}");
        found.iter().for_each(|&(number, score)| println!("  {score:.2}  {}", documents[number as usize]));
    };

    show("red wool", service.search("red wool", None)?);
    let in_stock = RowSet::new(&device, documents.len(), &[1, 2, 4])?;
    show("red wool, in stock", service.search("red wool", Some(&in_stock))?);
    service.remove(0)?;
    show("red, once the scarf is gone", service.search("red", None)?);
    Ok(())
}
