//! Compiles an engine's programs side by side. One after another, they take several times as long.

use super::design::Design;
use super::sink::List;
use super::{bounds, postings, sorted_rows};
use crate::algebra::number::Real;
use crate::backend::cuda::{primitives, structure};
use crate::backend::distances::Purpose;
use crate::data::pattern::Pattern;
use crate::runtime::cuda::session::Session;
use crate::runtime::cuda::source::sources;

/// If the design is new to this process, compiles what its build and a usual first call need. Whatever
/// fails here is tried again, and reported, where it is used.
pub(super) fn compile<T: Real>(
    session: &Session,
    design: &Design,
    corpus: &Pattern,
    purpose: Purpose,
    bounds: Option<bounds::Shape>,
) {
    let limits = &session.gpu.limits;
    let postings = postings::Shape::of_corpus(limits, design, corpus, purpose);
    let mut sources = sources![
        primitives::source(),
        structure::source(),
        structure::indices_source(),
        design.source::<_, T>(sorted_rows::source()),
        design.source::<_, T>(postings.prepare_source()),
    ];
    sources.push(match purpose {
        Purpose::Search => design.source::<_, T>(postings.search_source(List::Short)).untyped,
        Purpose::AllDistances => design.source::<_, T>(postings.distances_source()).untyped,
    });
    if let Some(shape) = bounds {
        sources.push(design.source::<_, T>(bounds::Shape::prepare_source()).untyped);
        sources.push(design.source::<_, T>(shape.search_source(List::Short, corpus)).untyped);
        sources.extend(shape.head_source(limits));
    }
    session.gpu.programs.compile_all(sources);
}
