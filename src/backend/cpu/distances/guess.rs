//! Guesses the limit of a long list from a sample of the rows.
//!
//! A list that starts without a limit takes in about `k ln(rows / k)` rows, and drops most again. With
//! a limit near its last row it takes in little more than `k`. A guess cannot change a result: if it
//! leaves fewer than `k` rows, the query is searched again without it.

use super::lists::Searcher;
use super::ranking::Collector;
use super::scratch;
use super::sweep::Sweep;
use crate::algebra::number::Real;
use crate::error::Result;

/// The sample is one group in this many.
const STEP: usize = 16;

/// A shorter list gains less than a second pass costs.
const SHORTEST_LIST: usize = 128;

/// A guess saves about as much for each neighbor as adding this many postings again costs.
const POSTINGS_PER_NEIGHBOR: usize = 100;

/// The guess lies this many standard deviations past the sample's expected share of the list.
const DEVIATIONS: f64 = 3.5;

impl<T: Real> Searcher for Sweep<'_, T> {
    fn search(&mut self, selections: &mut [&mut Collector]) -> Result<()> {
        let mut guessed = Vec::new();
        let mut samples = Vec::new();
        for (number, selection) in selections.iter().enumerate() {
            if self.repays_a_guess(selection)? {
                let share = (selection.k / STEP) as f64;
                scratch::push(
                    &mut samples,
                    selection.renewed((share + DEVIATIONS * share.sqrt()) as usize, selection.limit),
                )?;
                scratch::push(&mut guessed, (number, selection.limit))?;
            }
        }
        if guessed.is_empty() {
            return self.pass(selections, 1);
        }
        self.pass(&mut scratch::collect(samples.iter_mut())?, STEP)?;
        for (&(number, _), mut sample) in guessed.iter().zip(samples) {
            // Sorting also brings the limit up to date.
            sample.sorted();
            selections[number].limit = sample.limit;
        }
        self.pass(selections, 1)?;

        guessed.retain(|&(number, limit)| {
            selections[number].len() < selections[number].k && selections[number].limit != limit
        });
        let mut again = scratch::collect(
            guessed.iter().map(|&(number, limit)| selections[number].renewed(selections[number].k, limit)),
        )?;
        self.pass(&mut scratch::collect(again.iter_mut())?, 1)?;
        guessed.iter().zip(again).for_each(|(&(number, _), selection)| *selections[number] = selection);
        Ok(())
    }
}

impl<T: Real> Sweep<'_, T> {
    fn repays_a_guess(&mut self, selection: &Collector) -> Result<bool> {
        let index = self.scorer.index;
        let is_long = (SHORTEST_LIST..index.ids.len() / STEP).contains(&selection.k);
        if !is_long || !selection.has_room() || index.head.as_ref().is_some_and(|head| head.by_gemm) {
            return Ok(false);
        }
        let probe = self.scorer.probe(selection.query)?;
        let postings: usize = probe.cursors.iter().map(|cursor| index.postings.remaining(cursor)).sum();
        Ok(postings < selection.k * POSTINGS_PER_NEIGHBOR)
    }
}
