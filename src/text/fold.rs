//! Reduces a name to what tells it from others: its words and numbers, each letter in one form.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::normal_forms::{is_in_words, write_usual_forms};
use super::texts::reserve;
use crate::error::Result;
use crate::runtime::host;

/// Plain text is copied in stretches of up to this many bytes.
const STRETCH: usize = 128;

/// It keeps its buffers from one name to the next.
#[derive(Default)]
pub(super) struct Folder {
    letters: String,
    words: Vec<u8>,
}

impl Folder {
    /// The name's words with one space between them, and without case, accents, width, punctuation and symbols.
    /// Only a sign inside a number stays, since "2.5" is not "25".
    pub(super) fn fold(&mut self, name: &str) -> Result<&str> {
        let Self { letters, words } = self;
        letters.clear();
        reserve(letters, name.len())?;
        let has_only_ascii_signs = write_usual_forms(name, letters);
        words.clear();
        host::reserve(words, letters.len())?;
        let mut rest = letters.as_str();
        while let Some((start, letter)) = rest.char_indices().find(|&(_, letter)| is_in_words(letter)) {
            let end = start + letter.len_utf8();
            if start > 0 {
                push_gap(words, &rest[..start], letter.is_ascii_digit());
            }
            words.extend(rest[start..end].bytes());
            rest = &rest[end + push_plain(words, &rest[end..], has_only_ascii_signs)..];
        }
        Ok(str::from_utf8(words).expect("whole letters were copied"))
    }
}

/// Copies what follows a letter, up to the first gap that may not simply become a space, and gives how many bytes that
/// took. It ends after a letter. No branch depends on where the words end, since that could not be predicted.
fn push_plain(words: &mut Vec<u8>, text: &str, has_only_ascii_signs: bool) -> usize {
    let end = (0..=text.len().min(STRETCH)).rfind(|&end| text.is_char_boundary(end)).unwrap_or(0);
    let (mut plain, mut length, mut taken, mut was_letter) = ([0; STRETCH], 0, 0, true);
    for (read, &byte) in (1..).zip(&text.as_bytes()[..end]) {
        let class = BYTE_CLASSES[usize::from(byte)];
        let stops =
            APOSTROPHE | if was_letter { 0 } else { DIGIT } | if has_only_ascii_signs { 0 } else { WIDE };
        if class & stops != 0 {
            break;
        }
        let is_letter = class & IN_WORDS != 0;
        plain[length % STRETCH] = select_unpredictable(is_letter, byte, b' ');
        length += usize::from(is_letter | was_letter);
        taken = select_unpredictable(is_letter, read, taken);
        was_letter = is_letter;
    }
    words.extend_from_slice(&plain[..length - usize::from(!was_letter)]);
    taken
}

const IN_WORDS: u8 = 1;
const DIGIT: u8 = 2;
const APOSTROPHE: u8 = 4;
/// A byte of a character that is not ASCII.
const WIDE: u8 = 8;

static BYTE_CLASSES: [u8; 256] = {
    let (mut classes, mut byte) = ([0; 256], 0);
    while byte < 256 {
        classes[byte] = match byte as u8 {
            b'a'..=b'z' | b'A'..=b'Z' => IN_WORDS,
            b'0'..=b'9' => IN_WORDS | DIGIT,
            b'\'' | b'`' => APOSTROPHE,
            0x80.. => IN_WORDS | WIDE,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

/// Appends a copy of one of a text's words without the space before it, on which people disagree: "Cooperative" is
/// also "Co operative". A space between two numbers stays, unless it may set off thousands.
pub(super) fn push_joined(text: &mut String, word: Range<usize>) {
    let digits = text.as_bytes()[word.clone()].iter().take_while(|byte| byte.is_ascii_digit()).count();
    if digits != 0 && digits != 3 && ends_in_digit(text.as_bytes()) {
        text.push(' ');
    }
    text.extend_from_within(word);
}

/// Adds what stands for the signs and spaces between the words so far and the next word or number.
fn push_gap(words: &mut Vec<u8>, gap: &str, is_number: bool) {
    if is_number && ends_in_digit(words) {
        let sign = gap.trim();
        if sign == gap || matches!(sign, "-" | "/" | ":" | "+") {
            // Many countries write a decimal point as a comma.
            let first = sign.chars().next().filter(|&sign| sign != ',').unwrap_or('.');
            return words.extend(first.encode_utf8(&mut [0; 4]).bytes());
        }
    }
    if !words.is_empty() && !matches!(gap, "'" | "`") {
        words.push(b' ');
    }
    if is_number && (gap.ends_with(" .") || (gap == "." && words.is_empty())) {
        words.extend(b"0.");
    }
}

fn ends_in_digit(text: &[u8]) -> bool {
    text.last().is_some_and(u8::is_ascii_digit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_stretches_fold_as_letter_by_letter() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut folder, mut letters) = (Folder::default(), String::new());
        let all: Vec<char> = "aaaB  .,-ж東7'é\u{301}«\u{2003}½".chars().collect();
        for _ in 0..3000 {
            let (used, longest) = (rng.usize(1..=all.len()), [8, 2 * STRETCH][rng.usize(0..2)]);
            let name: String = (0..rng.usize(0..longest)).map(|_| all[rng.usize(0..used)]).collect();
            write_usual_forms(&name, &mut letters);
            let mut expected = Vec::new();
            for piece in letters.split_inclusive(is_in_words).filter(|piece| piece.ends_with(is_in_words)) {
                let (gap, letter) = piece.split_at(piece.find(is_in_words).unwrap());
                if !gap.is_empty() {
                    push_gap(&mut expected, gap, letter.as_bytes()[0].is_ascii_digit());
                }
                expected.extend(letter.bytes());
            }
            assert_eq!(folder.fold(&name).unwrap(), str::from_utf8(&expected).unwrap(), "{name:?}");
        }
    }
}
