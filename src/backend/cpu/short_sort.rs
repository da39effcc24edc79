//! Sorting short rows by counting, for each key, the keys below it. That takes `n²` comparisons, but they fill vector
//! registers and no branch depends on them, so 25 keys take a fraction of the time of a general sort.

use multiversion::multiversion;

/// The most keys of a short row.
pub(crate) const SHORT_ROW: usize = 64;

/// For each key of a short row, how many keys are lower. Distinct keys so get their places in the sorted row.
#[multiversion(targets = "simd")]
pub(crate) fn places(keys: &[u32], places: &mut [u32; SHORT_ROW]) {
    match keys.len() {
        ..=16 => count_lower::<16>(keys, places),
        17..=32 => count_lower::<32>(keys, places),
        _ => count_lower::<SHORT_ROW>(keys, places),
    }
}

#[inline(always)]
fn count_lower<const LANES: usize>(keys: &[u32], places: &mut [u32; SHORT_ROW]) {
    let (mut lanes, mut lower) = ([0; LANES], [0; LANES]);
    lanes[..keys.len()].copy_from_slice(keys);
    for key in keys {
        let key = *super::scratch::one_at_a_time(key);
        lower.iter_mut().zip(lanes).for_each(|(lower, lane)| *lower += u32::from(key < lane));
    }
    places[..LANES].copy_from_slice(&lower);
}

/// Sorts a row of any length.
#[cfg(any(feature = "text", test))]
pub(crate) fn sort(keys: &mut [u32]) {
    if !(5..=SHORT_ROW).contains(&keys.len()) {
        return keys.sort_unstable();
    }
    let (mut found, mut sorted) = ([0; SHORT_ROW], [0; SHORT_ROW]);
    places(keys, &mut found);
    keys.iter().zip(&found).for_each(|(&key, &place)| sorted[place as usize % SHORT_ROW] = key);
    // Equal keys have one place, and leave zeros in those after it.
    keys.iter_mut().zip(&sorted).fold(0, |highest, (key, &placed)| {
        *key = placed.max(highest);
        *key
    });
}

#[cfg(test)]
mod tests {
    #[test]
    fn rows_of_every_length_are_sorted_with_their_repeats() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (length, highest) in (0..70).flat_map(|length| [(length, 9), (length, u32::MAX)]) {
            let mut keys: Vec<u32> = (0..length).map(|_| rng.u32(0..=highest)).collect();
            let mut expected = keys.clone();
            expected.sort();
            super::sort(&mut keys);
            assert_eq!(keys, expected);
        }
    }
}
