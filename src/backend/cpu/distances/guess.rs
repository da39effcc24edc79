//! Guesses the threshold of a long list from a sample of the rows.
//!
//! A list that starts without a threshold takes in about `k ln(rows / k)` rows, and drops most again. With
//! a threshold near its last row it takes in little more than `k`. A guess cannot change a result: if it
//! leaves fewer than `k` rows, the query is searched again without it.

use super::lists::Searcher;
use super::ranking::Collector;
use super::sweep::Sweep;
use crate::algebra::number::Real;
use crate::backend::cpu::scratch;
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
    fn search(&mut self, collectors: &mut [&mut Collector]) -> Result<()> {
        let mut guessed = Vec::new();
        let mut samples = Vec::new();
        for (number, collector) in collectors.iter().enumerate() {
            if self.repays_a_guess(collector)? {
                let share = (collector.k / STEP) as f64;
                scratch::push(
                    &mut samples,
                    collector.renewed((share + DEVIATIONS * share.sqrt()) as usize, collector.threshold),
                )?;
                scratch::push(&mut guessed, (number, collector.threshold))?;
            }
        }
        if guessed.is_empty() {
            return self.pass(collectors, 1);
        }
        self.pass(&mut scratch::collect(samples.iter_mut())?, STEP)?;
        for (&(number, _), mut sample) in guessed.iter().zip(samples) {
            // Sorting also brings the threshold up to date.
            sample.sorted();
            collectors[number].threshold = sample.threshold;
        }
        self.pass(collectors, 1)?;

        guessed.retain(|&(number, threshold)| {
            collectors[number].len() < collectors[number].k && collectors[number].threshold != threshold
        });
        let mut again = scratch::collect(
            guessed
                .iter()
                .map(|&(number, threshold)| collectors[number].renewed(collectors[number].k, threshold)),
        )?;
        self.pass(&mut scratch::collect(again.iter_mut())?, 1)?;
        guessed.iter().zip(again).for_each(|(&(number, _), collector)| *collectors[number] = collector);
        Ok(())
    }
}

impl<T: Real> Sweep<'_, T> {
    fn repays_a_guess(&mut self, collector: &Collector) -> Result<bool> {
        let index = self.scorer.index;
        let is_long = (SHORTEST_LIST..index.ids.len() / STEP).contains(&collector.k);
        if !is_long || !collector.has_room() || index.head.as_ref().is_some_and(|head| head.by_gemm) {
            return Ok(false);
        }
        let probe = self.scorer.probe(collector.query)?;
        let postings = index.postings.remaining(&probe.cursors);
        Ok(postings < collector.k * POSTINGS_PER_NEIGHBOR && !self.goes_by_rows(&probe, collector))
    }
}
