//! The library's warnings that the command cannot cause. A process has one logger, so they have
//! an executable of their own.

use std::sync::Mutex;

use log::{Level, LevelFilter, Log, Metadata, Record};
use sparring::{Csr, Device, Metric, NeighborIndex, Search};

struct Warnings(Mutex<Vec<String>>);

impl Log for Warnings {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.level() <= Level::Warn
    }

    fn log(&self, record: &Record) {
        self.0.lock().unwrap().push(record.args().to_string());
    }

    fn flush(&self) {}
}

#[test]
fn a_taller_pattern_to_exclude_needs_the_first_query_row() -> sparring::Result<()> {
    static WARNINGS: Warnings = Warnings(Mutex::new(Vec::new()));
    log::set_logger(&WARNINGS).unwrap();
    log::set_max_level(LevelFilter::Warn);

    let rows = Csr::from_triplets(&Device::cpu(), (2, 2), &[0, 1], &[0, 1], &[1.0f32, 2.0])?;
    let index = NeighborIndex::new(&rows, Metric::Cosine)?;
    let search = Search::nearest(1).exclude(rows.pattern());
    index.search(&rows, &search)?;
    index.search(&rows.slice_rows(0..1)?, &search.clone().first_query_row(0))?;
    assert!(WARNINGS.0.lock().unwrap().is_empty());

    index.search(&rows.slice_rows(1..2)?, &search)?;
    assert!(WARNINGS.0.lock().unwrap().concat().contains("has 2 rows for 1 queries"));
    Ok(())
}
