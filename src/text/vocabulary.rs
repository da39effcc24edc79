//! Terms by number, and numbers by term.

use std::hash::{BuildHasher, RandomState};

use hashbrown::HashTable;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::terms::{HEAD, Term};
use super::texts::Texts;
use crate::error::{Result, check_size};
use crate::runtime::host;

/// Distinct terms, numbered in the order in which they came.
#[derive(Clone)]
pub(super) struct Vocabulary {
    terms: Texts,
    table: HashTable<TermSlot>,
    /// It is random, so that no list of texts can be made to collide. No result depends on it.
    seed: u64,
}

/// A short term is compared with its slot alone, and so costs one cache miss less.
#[derive(Clone, Copy)]
struct TermSlot {
    head: u64,
    length: u32,
    number: u32,
}

impl Vocabulary {
    pub(super) fn new() -> Self {
        Self { terms: Texts::new(), table: HashTable::new(), seed: random_seed() }
    }

    pub(super) fn terms(&self) -> &Texts {
        &self.terms
    }

    #[inline(always)]
    pub(super) fn find(&self, term: Term) -> Option<u32> {
        let is_same = |slot: &TermSlot| {
            (slot.head, slot.length as usize) == (term.head, term.bytes.len())
                && (term.bytes.len() <= HEAD || self.terms[slot.number as usize].as_bytes() == term.bytes)
        };
        self.table.find(hash(term, self.seed), is_same).map(|slot| slot.number)
    }

    /// Gives the next number to a term that it does not have yet.
    #[inline(never)]
    pub(super) fn insert(&mut self, term: Term) -> Result<u32> {
        let Self { terms, table, seed } = self;
        check_size("the number of terms", terms.len() + 1)?;
        let slot = TermSlot { head: term.head, length: term.bytes.len() as u32, number: terms.len() as u32 };
        terms.push(str::from_utf8(term.bytes).expect("a term is whole characters"))?;
        let rehash = |slot: &TermSlot| {
            hash(Term { head: slot.head, bytes: terms[slot.number as usize].as_bytes() }, *seed)
        };
        table.try_reserve(1, rehash).map_err(|_| host::out_of_memory::<TermSlot>(2 * terms.len()))?;
        Ok(table.insert_unique(hash(term, *seed), slot, rehash).get().number)
    }
}

pub(super) fn random_seed() -> u64 {
    RandomState::new().hash_one(())
}

#[inline(always)]
fn hash(term: Term, seed: u64) -> u64 {
    if term.bytes.len() > HEAD {
        return xxh3_64_with_seed(term.bytes, seed);
    }
    let product = u128::from(term.head ^ seed) * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u64 ^ product as u64
}
