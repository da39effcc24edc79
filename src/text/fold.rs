//! Reduces a name to what tells it from others: its words and numbers, each letter in one form.

use std::ops::Range;

use super::normal_forms::{is_in_words, write_usual_forms};
use super::texts::reserve;
use crate::error::Result;

/// It keeps its buffers from one name to the next.
#[derive(Default)]
pub(super) struct Folder {
    letters: String,
    words: String,
}

impl Folder {
    /// The name's words with one space between them, and without case, accents, width, punctuation and symbols.
    /// Only a sign inside a number stays, since "2.5" is not "25".
    pub(super) fn fold(&mut self, name: &str) -> Result<&str> {
        let Self { letters, words } = self;
        letters.clear();
        reserve(letters, name.len())?;
        write_usual_forms(name, letters);
        words.clear();
        reserve(words, letters.len())?;
        let mut rest = letters.as_str();
        while let Some(start) = rest.find(is_in_words) {
            let (gap, word) = rest.split_at(start);
            let length = plain_length(word);
            push_gap(words, gap, word.starts_with(|first: char| first.is_ascii_digit()));
            words.push_str(&word[..length]);
            rest = &word[length..];
        }
        Ok(words)
    }
}

/// How many bytes at the start of a text can stay as they are. They are words with one space between them.
fn plain_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let is_letter = |byte: u8| byte.is_ascii_lowercase() | byte.is_ascii_digit();
    // Most spaces stand before a letter. Were the loop to stop at each, its branch would often be mispredicted.
    let stays = |pair: &[u8]| is_letter(pair[0]) | ((pair[0] == b' ') & pair[1].is_ascii_lowercase());
    let ascii = bytes.windows(2).take_while(|pair| stays(pair)).count();
    ascii + text[ascii..].find(|letter| !is_in_words(letter)).unwrap_or(text.len() - ascii)
}

/// Appends a copy of one of a text's words without the space before it, on which people disagree: "Cooperative" is
/// also "Co operative". A space between two numbers stays, unless it may set off thousands.
pub(super) fn push_joined(text: &mut String, word: Range<usize>) {
    let digits = text.as_bytes()[word.clone()].iter().take_while(|byte| byte.is_ascii_digit()).count();
    if digits != 0 && digits != 3 && ends_in_digit(text) {
        text.push(' ');
    }
    text.extend_from_within(word);
}

/// Adds what stands for the signs and spaces between the words so far and the next word or number.
fn push_gap(words: &mut String, gap: &str, is_number: bool) {
    if is_number && ends_in_digit(words) {
        let sign = gap.trim();
        if sign == gap || matches!(sign, "-" | "/" | ":" | "+") {
            // Many countries write a decimal point as a comma.
            return words.extend(sign.chars().take(1).map(|sign| if sign == ',' { '.' } else { sign }));
        }
    }
    if !words.is_empty() && !matches!(gap, "'" | "`") {
        words.push(' ');
    }
    if is_number && (gap.ends_with(" .") || (gap == "." && words.is_empty())) {
        words.push_str("0.");
    }
}

fn ends_in_digit(text: &str) -> bool {
    text.as_bytes().last().is_some_and(u8::is_ascii_digit)
}
