//! Reduces a name to what tells it from others: its words and numbers, each letter in one form.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::letters::{is_ignored, push_usual_form};

/// The name's words with one space between them, and without case, accents, width, punctuation and symbols.
/// Only a sign inside a number stays, since "2.5" is not "25".
pub(super) fn fold(name: &str) -> String {
    let letters = if name.is_ascii() { name.to_ascii_lowercase() } else { usual_forms(name) };
    let mut words = String::with_capacity(letters.len());
    // The signs and spaces since the last letter or digit.
    let mut gap = String::new();
    for letter in letters.chars() {
        if !letter.is_alphanumeric() && !is_combining_mark(letter) {
            gap.push(letter);
            continue;
        }
        if !gap.is_empty() {
            push_gap(&mut words, &gap, letter);
            gap.clear();
        }
        words.push(letter);
    }
    words
}

/// A folded name without its spaces, on which people disagree: "Cooperative" is also "Co operative". A space
/// between two numbers stays, unless it may set off thousands.
pub(super) fn join_words(folded: &str) -> String {
    let mut joined = String::with_capacity(folded.len());
    for word in folded.split(' ') {
        let digits = word.bytes().take_while(u8::is_ascii_digit).count();
        if ends_in_digit(&joined) && digits != 0 && digits != 3 {
            joined.push(' ');
        }
        joined.push_str(word);
    }
    joined
}

fn usual_forms(name: &str) -> String {
    // Decomposing would spell the trademark signs out, and turn the acute accent into a space.
    let letters = name.chars().filter(|&sign| !matches!(sign, '™' | '℠' | '´')).nfkd();
    // The way through capitals folds ß, ς and ı too.
    let letters =
        letters.flat_map(char::to_lowercase).flat_map(char::to_uppercase).flat_map(char::to_lowercase);
    let mut plain = String::new();
    letters.filter(|&letter| !is_ignored(letter)).for_each(|letter| push_usual_form(&mut plain, letter));
    plain.nfc().collect()
}

/// Adds what stands for the signs and spaces between the words so far and the `next` letter.
fn push_gap(words: &mut String, gap: &str, next: char) {
    let is_number = next.is_ascii_digit();
    let sign = gap.trim();
    if is_number && ends_in_digit(words) && (sign == gap || matches!(sign, "-" | "/" | ":" | "+")) {
        // Many countries write a decimal point as a comma.
        words.extend(sign.chars().take(1).map(|sign| if sign == ',' { '.' } else { sign }));
        return;
    }
    if !words.is_empty() && !matches!(gap, "'" | "`") {
        words.push(' ');
    }
    if is_number && (gap.ends_with(" .") || (gap == "." && words.is_empty())) {
        words.push_str("0.");
    }
}

fn ends_in_digit(text: &str) -> bool {
    text.ends_with(|last: char| last.is_ascii_digit())
}
