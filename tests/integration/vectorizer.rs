//! From texts to rows.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use fastrand::Rng;
use sparring::Csr;
use sparring::text::{Analyzer, Vectorizer, VectorizerOptions};

use crate::support::assert_refused;

const ANALYZERS: [Analyzer; 4] =
    [Analyzer::Words, Analyzer::Characters, Analyzer::WordCharacters, Analyzer::JoinedCharacters];

/// Letters of one to four bytes, so that terms fall on both sides of the length that is compared as a number.
fn random_texts(seed: u64, count: usize) -> Vec<String> {
    let mut rng = Rng::with_seed(seed);
    let letters = ['a', 'b', ' ', 'B', '\t', '\0', 'é', '東', '\u{a0}', '𝄞'];
    let mut text = |_| {
        let used = [3, 6, 10][rng.usize(0..3)];
        (0..rng.usize(0..30)).map(|_| letters[rng.usize(0..used)]).collect()
    };
    (0..count).map(&mut text).collect()
}

fn terms_of(text: &str, analyzer: Analyzer, lengths: RangeInclusive<usize>) -> Vec<String> {
    let words: Vec<&str> = text.split_whitespace().collect();
    let grams = |text: String| -> Vec<String> {
        let letters: Vec<char> = text.chars().collect();
        lengths.clone().flat_map(|n| letters.windows(n).map(String::from_iter)).collect()
    };
    let padded = |word: &str| {
        Some(grams(format!(" {word} "))).filter(|all| !all.is_empty()).unwrap_or(vec![format!(" {word} ")])
    };
    match analyzer {
        _ if words.is_empty() => Vec::new(),
        Analyzer::Words => lengths.clone().flat_map(|n| words.windows(n).map(|run| run.join(" "))).collect(),
        Analyzer::Characters => grams(words.join(" ")),
        Analyzer::WordCharacters => words.into_iter().flat_map(padded).collect(),
        _ => padded(&words.concat()),
    }
}

fn rows_by_term(vectorizer: &Vectorizer, rows: &Csr<f64>) -> Vec<BTreeMap<String, f64>> {
    let rows = rows.to_host().unwrap();
    let entry = |at: usize| (vectorizer.terms()[rows.indices()[at] as usize].to_owned(), rows.values()[at]);
    rows.offsets().windows(2).map(|ends| (ends[0]..ends[1]).map(entry).collect()).collect()
}

#[test]
fn rows_count_the_terms_of_the_definition() {
    let texts = random_texts(1, 200);
    for analyzer in ANALYZERS {
        for lengths in [1..=1, 3..=3, 2..=5, 9..=9] {
            let options = VectorizerOptions::new(analyzer, lengths.clone()).unfolded().counts();
            let (vectorizer, rows) = options.fit_transform(&texts).unwrap();
            assert!(vectorizer.terms().iter().is_sorted_by(|a, b| a < b));
            for (text, found) in texts.iter().zip(rows_by_term(&vectorizer, &rows)) {
                let mut expected = BTreeMap::new();
                for term in terms_of(text, analyzer, lengths.clone()) {
                    *expected.entry(term).or_insert(0.0) += 1.0;
                }
                assert_eq!(found, expected, "{text:?} by {analyzer} {lengths:?}");
            }
        }
    }
}

#[test]
fn weights_are_those_worked_out_on_paper() {
    let vectorizer = Vectorizer::fit(Analyzer::Words, 1..=1, &["Red, red fox", "RÉD", "?"]).unwrap();
    assert_eq!((vectorizer.frequencies(), vectorizer.fitted_texts()), (&[1, 2][..], 3));
    let (fox, red) = (1.0 + 2f64.ln(), 2.0 * (1.0 + (4f64 / 3.0).ln()));
    let rows = vectorizer.transform::<f64>(&["red wolf red fox", "wolf"]).unwrap().to_dense().unwrap();
    let expected = [fox / fox.hypot(red), red / fox.hypot(red), 0.0, 0.0];
    approx::assert_relative_eq!(&rows.to_vec().unwrap()[..], &expected[..], max_relative = 1e-15);
}

#[test]
fn threads_and_restoring_change_no_bit() {
    let texts = random_texts(2, 12_000);
    let options = VectorizerOptions::new(Analyzer::WordCharacters, 2..=3).frequencies(2..=3000);
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| options.fit_transform::<f32>(&texts).unwrap())
    };
    let ((vectorizer, rows), (_, by_three)) = (on(1), on(3));
    let terms = vectorizer.terms().to_slices().unwrap();
    let restored = options.restore(&terms, vectorizer.frequencies(), texts.len()).unwrap();
    for other in [by_three, restored.transform(&texts).unwrap()] {
        assert!(other.to_host().unwrap() == rows.to_host().unwrap());
    }
}

#[test]
fn rare_and_common_terms_can_be_left_out() {
    let texts = ["a b c c c", "a b d", "a e"];
    let terms = |options: VectorizerOptions| options.fit(&texts).unwrap().terms().iter().collect::<String>();
    let words = VectorizerOptions::new(Analyzer::Words, 1..=1);
    assert_eq!(terms(words.clone().frequencies(2..=2)), "b");
    assert_eq!(terms(words.clone().most_terms(4)), "abcd");
    assert_eq!(terms(words.frequencies(0..=2).most_terms(1)), "c");
}

#[test]
fn bad_options_and_statistics_are_refused() {
    for (shortest, longest) in [(0, 1), (3, 2), (1, usize::MAX)] {
        assert_refused(Vectorizer::fit(Analyzer::Words, shortest..=longest, &["a"]), &["1 to 64"]);
    }
    let options = VectorizerOptions::new(Analyzer::Words, 1..=1);
    assert_refused(options.restore(&["a", "a"], &[1, 1], 1), &["twice"]);
    assert_refused(options.restore(&["a"], &[2], 1), &["in 2 of only 1"]);
    assert_refused(options.restore(&["a"], &[], 1), &["1 terms", "0 frequencies"]);
    assert_refused("letters".parse::<Analyzer>(), &["char_wb"]);
}
