//! Terms by number, and numbers by term.
//!
//! The table is one array with linear probing. A slot holds a short term whole, so finding it costs at most one cache
//! miss, and those of a text's terms overlap. A general hash map would take three misses, one after the other.

use std::hash::{BuildHasher, RandomState};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::texts::Texts;
use crate::backend::cpu::scratch::prefetch;
use crate::error::{Result, check_size};
use crate::runtime::host;

/// The most bytes of a short term. Any three characters fit.
const SHORT_TERM: usize = 12;

/// A slot is a key in its low bits, and above them the term's number plus 1. A free one is 0.
const KEY_BITS: u32 = 8 * SHORT_TERM as u32;
const KEY_MASK: u128 = (1 << KEY_BITS) - 1;

/// The top byte of a long term's key, which is its hash. UTF-8 has neither this nor the 0xff that pads a short one.
const LONG_MARK: u128 = 0xfe << (KEY_BITS - 8);

/// So many terms' slots are fetched together.
const BATCH: usize = 32;

/// It follows the text that terms are cut from, so that a key can be read in one load.
pub(super) const PADDING: &str = "                ";

/// Terms, as spans of a text that ends in [`PADDING`].
#[derive(Clone, Copy)]
pub(super) struct PaddedTerms<'a> {
    pub(super) text: &'a str,
    pub(super) spans: &'a [[u32; 2]],
}

/// Distinct terms, numbered in the order in which they came.
#[derive(Clone)]
pub(super) struct Vocabulary {
    terms: Texts,
    /// Their number is a power of two, and at most half are taken.
    slots: Vec<u128>,
    /// It is random, so that no list of texts can be made to collide. No result depends on it.
    seed: u64,
}

impl Vocabulary {
    /// With room for so many terms.
    pub(super) fn new(terms: usize) -> Result<Self> {
        let slots = host::for_overwrite((2 * terms.max(BATCH)).next_power_of_two())?;
        Ok(Self { terms: Texts::new(), slots, seed: random_seed() })
    }

    pub(super) fn terms(&self) -> &Texts {
        &self.terms
    }

    /// Appends the number of each term that it has.
    pub(super) fn find_all(&self, terms: PaddedTerms, numbers: &mut Vec<u32>) -> Result<()> {
        host::reserve(numbers, terms.spans.len())?;
        let mut keys = [0; BATCH];
        for spans in terms.spans.chunks(BATCH) {
            self.fetch(terms.text, spans, &mut keys);
            for (&key, &[start, end]) in keys.iter().zip(spans) {
                if let Ok(number) = self.probe(key, || &terms.text[start as usize..end as usize]) {
                    numbers.push(number);
                }
            }
        }
        Ok(())
    }

    /// Appends the number of each term. A new term gets the next one.
    pub(super) fn number_all(&mut self, terms: PaddedTerms, numbers: &mut Vec<u32>) -> Result<()> {
        host::reserve(numbers, terms.spans.len())?;
        let mut keys = [0; BATCH];
        for spans in terms.spans.chunks(BATCH) {
            self.fetch(terms.text, spans, &mut keys);
            for (&key, &[start, end]) in keys.iter().zip(spans) {
                let term = || &terms.text[start as usize..end as usize];
                numbers.push(match self.probe(key, term) {
                    Ok(number) => number,
                    Err(free) => self.insert(free, key, term())?,
                });
            }
        }
        Ok(())
    }

    /// The number of one term, if it has that.
    pub(super) fn find(&self, term: &str) -> Option<u32> {
        self.probe(self.key_of(term), || term).ok()
    }

    /// The number of one term, which is the next if it is new.
    pub(super) fn number(&mut self, term: &str) -> Result<u32> {
        let key = self.key_of(term);
        self.probe(key, || term).or_else(|free| self.insert(free, key, term))
    }

    /// Computes the keys of some terms, and asks for their slots.
    #[inline(always)]
    fn fetch(&self, text: &str, spans: &[[u32; 2]], keys: &mut [u128; BATCH]) {
        for (key, &[start, end]) in keys.iter_mut().zip(spans) {
            *key = self.key(&text.as_bytes()[start as usize..], (end - start) as usize);
            prefetch(&self.slots[self.home(*key)]);
        }
    }

    fn key_of(&self, term: &str) -> u128 {
        match term.len() {
            length @ ..=SHORT_TERM => self.key(&first_bytes(term), length),
            length => self.key(term.as_bytes(), length),
        }
    }

    /// The key of the first `length` bytes. If those are a short term, at least 16 are given.
    #[inline(always)]
    fn key(&self, bytes: &[u8], length: usize) -> u128 {
        if length > SHORT_TERM {
            return LONG_MARK | u128::from(xxh3_64_with_seed(&bytes[..length], self.seed));
        }
        let loaded = u128::from_le_bytes(*bytes.first_chunk().expect("the text is padded"));
        (loaded | u128::MAX << (8 * length)) & KEY_MASK
    }

    #[inline(always)]
    fn home(&self, key: u128) -> usize {
        let product =
            u128::from(key as u64 ^ self.seed) * u128::from((key >> 64) as u64 ^ 0x9e37_79b9_7f4a_7c15);
        let mixed = ((product >> 64) as u64 ^ product as u64).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        (mixed >> (self.slots.len().leading_zeros() + 1 + u64::BITS - usize::BITS)) as usize
    }

    /// A term's number, or else the free slot where it would go.
    #[inline(always)]
    fn probe<'a>(&self, key: u128, term: impl Fn() -> &'a str) -> Result<u32, usize> {
        let mut at = self.home(key);
        loop {
            let slot = self.slots[at];
            let Some(number) = ((slot >> KEY_BITS) as u32).checked_sub(1) else { return Err(at) };
            let is_short = key & 0xff << (KEY_BITS - 8) != LONG_MARK;
            if slot & KEY_MASK == key && (is_short || self.terms[number as usize] == *term()) {
                return Ok(number);
            }
            at = (at + 1) & (self.slots.len() - 1);
        }
    }

    #[inline(never)]
    fn insert(&mut self, free: usize, key: u128, term: &str) -> Result<u32> {
        check_size("the number of terms", self.terms.len() + 1)?;
        self.terms.push(term)?;
        self.slots[free] = (self.terms.len() as u128) << KEY_BITS | key;
        if 2 * self.terms.len() > self.slots.len() {
            self.grow()?;
        }
        Ok(self.terms.len() as u32 - 1)
    }

    /// A slot's home is the top bits of its hash, so both arrays are gone through in order.
    fn grow(&mut self) -> Result<()> {
        let larger = host::for_overwrite(2 * self.slots.len())?;
        for slot in std::mem::replace(&mut self.slots, larger).into_iter().filter(|&slot| slot != 0) {
            let mut at = self.home(slot & KEY_MASK);
            while self.slots[at] != 0 {
                at = (at + 1) & (self.slots.len() - 1);
            }
            self.slots[at] = slot;
        }
        Ok(())
    }
}

/// The first 16 bytes of a text, filled up with zeros.
pub(super) fn first_bytes(text: &str) -> [u8; 16] {
    let (mut bytes, length) = ([0; 16], text.len().min(16));
    bytes[..length].copy_from_slice(&text.as_bytes()[..length]);
    bytes
}

pub(super) fn random_seed() -> u64 {
    RandomState::new().hash_one(())
}
