//! From a list of names to the pairs that are probably the same.
//!
//! ```sh
//! cargo run --example match_names                        # a bundled list of invented companies
//! cargo run --example match_names names.txt              # one name on each line
//! cargo run --example match_names names.txt names.npz    # also saves the matrix
//! ```

use std::collections::HashMap;
use std::error::Error;
use std::io::Write;
use std::{env, fs};

use sparring::{Csr, Device, Metric, NeighborIndex, Search};

/// The largest cosine distance that counts as a match.
const RADIUS: f64 = 0.45;
/// The most matches to list for one name.
const MATCHES: usize = 5;

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = env::args().skip(1);
    let text = match arguments.next() {
        Some(path) => fs::read_to_string(&path).map_err(|error| format!("{path}: {error}"))?,
        None => include_str!("data/companies.txt").into(),
    };
    let lines = text.trim_start_matches('\u{feff}').lines();
    let names: Vec<&str> = lines.filter(|line| !line.trim().is_empty()).collect();

    let matrix = weighted_trigrams(&Device::auto(), &names)?;
    if let Some(path) = arguments.next() {
        sparring::io::write(path, &matrix)?;
    }

    let index = NeighborIndex::new(&matrix, Metric::Cosine)?;
    let search = Search::nearest(MATCHES).radius(RADIUS).exclude_self();
    let found = index.search(&matrix, &search)?.to_host()?;

    // Two close names usually find each other, but a full list may miss one direction.
    let mut out = std::io::stdout().lock();
    for (row, name) in names.iter().enumerate() {
        // A name of only punctuation keeps its row, but that is empty and matches every other empty one.
        if !name.contains(char::is_alphanumeric) {
            continue;
        }
        for (&other, distance) in found.ids(row).iter().zip(found.distances(row)) {
            let other = other as usize;
            if row < other || !found.ids(other).contains(&(row as u32)) {
                writeln!(out, "{distance:.2}\t{name}\t{}", names[other])?;
            }
        }
    }
    Ok(())
}

/// A row for each name and a column for each trigram. Rare trigrams weigh most (TF-IDF).
fn weighted_trigrams(device: &Device, names: &[&str]) -> sparring::Result<Csr<f32>> {
    let mut columns = HashMap::new();
    let mut rows = Vec::new();
    let mut cols = Vec::new();
    for (row, name) in names.iter().enumerate() {
        for trigram in normalize(name).windows(3) {
            let next = columns.len();
            rows.push(row);
            cols.push(*columns.entry([trigram[0], trigram[1], trigram[2]]).or_insert(next));
        }
    }

    // The constructor sums duplicates, so this counts each name's trigrams.
    let shape = (names.len(), columns.len());
    let counts = Csr::from_triplets(device, shape, &rows, &cols, &vec![1.0f32; cols.len()])?;
    let (offsets, indices, mut values) = counts.to_host()?.into_parts();

    let mut names_with = vec![0u32; columns.len()];
    indices.iter().for_each(|&col| names_with[col as usize] += 1);
    for (value, &col) in values.iter_mut().zip(&indices) {
        *value *= 1.0 + (names.len() as f32 / names_with[col as usize] as f32).ln();
    }
    Csr::from_compressed(device, shape, &offsets, &indices, &values)
}

/// Lower case, no punctuation, and one space around each word.
fn normalize(name: &str) -> Vec<char> {
    let name = name.to_lowercase();
    let words: Vec<&str> =
        name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    format!(" {} ", words.join(" ")).chars().collect()
}
