//! Compiles an engine's programs side by side. One after another, they take several times as long.

use std::thread;

use super::design::Design;
use super::sink::List;
use super::{bounds, postings, sorted_rows};
use crate::algebra::number::Real;
use crate::backend::cuda::{primitives, structure};
use crate::backend::distances::Purpose;
use crate::data::pattern::Pattern;
use crate::runtime::cuda::session::Session;

/// If the design is new to this process, compiles what its build and a usual first call need. Whatever
/// fails here is tried again, and reported, where it is used.
pub(super) fn compile<T: Real>(
    session: &Session,
    design: &Design,
    corpus: &Pattern,
    purpose: Purpose,
    bounds: Option<bounds::Shape>,
) {
    let programs = &session.gpu.programs;
    if programs.was_asked_for(&design.source::<T>(sorted_rows::source())) {
        return;
    }
    let limits = &session.gpu.limits;
    let postings = postings::Shape::of_corpus(limits, design, corpus, purpose);
    let first_call = match purpose {
        Purpose::Search => postings.search_source(List::Short),
        Purpose::AllDistances => postings.distances_source(),
    };
    let mut of_design = vec![sorted_rows::source(), postings.prepare_source(), first_call];
    let mut sources = vec![primitives::source(), structure::source(), structure::indices_source()];
    if let Some(shape) = bounds {
        of_design.extend([bounds::Shape::prepare_source(), shape.search_source(List::Short, corpus)]);
        sources.extend(shape.head_source(limits));
    }
    sources.extend(of_design.into_iter().map(|short| design.source::<T>(short)));

    thread::scope(|scope| {
        for source in &sources {
            let _ = thread::Builder::new().spawn_scoped(scope, || programs.get(source));
        }
    });
}
