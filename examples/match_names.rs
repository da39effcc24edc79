//! From a list of names to the pairs that are probably the same.
//!
//! ```sh
//! cargo run --features text --example match_names              # a bundled list of invented companies
//! cargo run --features text --example match_names names.txt    # one name on each line
//! ```

use std::env;
use std::error::Error;
use std::io::{self, Write};

use sparring::Device;
use sparring::text::{ListOptions, Matcher};

fn main() -> Result<(), Box<dyn Error>> {
    let names = match env::args_os().nth(1) {
        Some(path) => ListOptions::new().read(path)?,
        None => include_str!("data/companies.txt").lines().map(String::from).collect(),
    };
    for found in Matcher::new(&Device::auto()).min_similarity(0.55).duplicates(&names)? {
        let found = found?;
        writeln!(io::stdout(), "{:.2}\t{}\t{}", found.similarity, names[found.left], names[found.right])?;
    }
    Ok(())
}
