//! An engine that is built when a search first needs it. A join never does, and nor does saving.

use once_cell::race::OnceBox;

use crate::algebra::number::Real;
use crate::backend::distances::{Corpus, Purpose, Request};
use crate::backend::engine::{Choice, Engine};
use crate::data::compressed::Compressed;
use crate::data::neighbors::Neighbors;
use crate::error::Result;
use crate::runtime::buffer::Buffer;

pub(super) struct LazyEngine<T> {
    corpus: Corpus<T>,
    choice: Choice,
    most_bytes: usize,
    /// Two threads may both build it. Were one to wait, it could hold up the parallel work of the other for ever.
    built: OnceBox<Box<dyn Engine<T>>>,
}

impl<T: Real> LazyEngine<T> {
    pub(super) fn new(corpus: Corpus<T>, choice: Choice, most_bytes: usize) -> Self {
        Self { corpus, choice, most_bytes, built: OnceBox::new() }
    }

    fn get(&self) -> Result<&dyn Engine<T>> {
        let build = || self.corpus.engine(Purpose::Search, self.choice).map(Box::new);
        Ok(self.built.get_or_try_init(build)?.as_ref())
    }
}

impl<T: Real> Engine<T> for LazyEngine<T> {
    fn bytes(&self) -> usize {
        self.built.get().map_or(0, |engine| engine.bytes())
    }

    fn bytes_to_come(&self) -> usize {
        self.built.get().map_or(self.most_bytes, |engine| engine.bytes_to_come())
    }

    fn search(&self, queries: &Compressed<T>, request: &Request<T>) -> Result<Neighbors<T>> {
        self.get()?.search(queries, request)
    }

    fn for_search(
        &self,
        queries: &Compressed<T>,
        request: &Request<T>,
        count: usize,
    ) -> Result<Option<Box<dyn Engine<T>>>> {
        self.get()?.for_search(queries, request, count)
    }

    fn distances(&self, queries: &Compressed<T>) -> Result<Buffer<T>> {
        self.get()?.distances(queries)
    }
}
