//! Linking records.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use pyo3::prelude::*;
use sparring::JobSize;
use sparring::text::{Cut, Linked, Linker, Records};

use crate::texts::TextList;
use crate::{devices, jobs};

#[derive(FromPyObject)]
pub struct Settings {
    columns: Option<Vec<[String; 2]>>,
    id: Option<String>,
    many: bool,
    min_similarity: Option<f64>,
    device: String,
}

/// The bytes of 32-bit items, the weights, and the cut.
type Report = (Vec<u8>, Vec<(String, f64)>, f64);

/// Each table is a title and named columns. For two, a link is three items: its left row, its right row, and the bits of its
/// similarity. For one, each row has the item of its group.
#[pyfunction]
pub fn link(
    py: Python,
    tables: Vec<(String, Vec<(String, TextList)>)>,
    settings: Settings,
) -> PyResult<Report> {
    let choice = devices::parse(&settings.device)?;
    jobs::run_cancellable(py, move |cancelled| {
        let records = |(title, columns): (String, Vec<(String, TextList)>)| {
            Records::new(
                &title,
                columns.into_iter().map(|(name, cells)| (name, Arc::unwrap_or_clone(cells.0))),
            )
        };
        let tables = tables.into_iter().map(records).collect::<Result<Vec<_>, _>>()?;
        let device = choice.for_job(JobSize::of_linking(tables.iter().map(Records::len).sum())).open()?;
        let linker = Linker::new(&device).cancel_when(move || cancelled.load(Ordering::Relaxed));
        let linker = settings.id.as_deref().into_iter().fold(linker, Linker::id);
        let linker = settings.columns.into_iter().fold(linker, Linker::columns);
        let linker = settings.min_similarity.into_iter().fold(linker, Linker::min_similarity);
        let linker = if settings.many { linker.many() } else { linker };
        Ok(match &tables[..] {
            [left, right] => report(&linker.link(left, right)?, |own| {
                [own.left as u32, own.right as u32, own.similarity.to_bits()]
            }),
            tables => report(&linker.groups(&tables[0])?, |&group| [group as u32]),
        })
    })
}

fn report<I, const N: usize>(linked: &Linked<Vec<I>>, items: impl Fn(&I) -> [u32; N]) -> Report {
    let (Cut::Margin(cut) | Cut::Similarity(cut)) = linked.cut();
    (
        linked.found().iter().flat_map(items).flat_map(u32::to_ne_bytes).collect(),
        linked.weights().to_vec(),
        cut,
    )
}
