//! Reduces a name to what tells it from others: its letters and digits, in one form.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// The name without case, accents, width, punctuation, symbols and spaces. Those last go because people
/// disagree on them: "Co-operative", "Cooperative" and "Co operative" are one word.
pub(super) fn fold(name: &str) -> String {
    if name.is_ascii() {
        return name
            .chars()
            .filter(char::is_ascii_alphanumeric)
            .map(|letter| letter.to_ascii_lowercase())
            .collect();
    }
    // Decomposing would spell the trademark signs out. The way through capitals folds ß, ς and ı too.
    let letters = name.chars().filter(|&sign| !matches!(sign, '™' | '℠')).nfkd();
    let letters =
        letters.flat_map(char::to_lowercase).flat_map(char::to_uppercase).flat_map(char::to_lowercase);
    let mut plain = String::new();
    for letter in letters.filter(|&letter| is_part_of_a_word(letter)) {
        match without_stroke(letter) {
            Some(letters) => plain.push_str(letters),
            None => plain.push(letter),
        }
    }
    plain.nfc().collect()
}

/// The marks of Indic scripts, Thai and Japanese are vowels or change a consonant, so they stay.
fn is_part_of_a_word(letter: char) -> bool {
    let is_accent = matches!(letter,
        // The general diacritical marks, and letters that stand for an apostrophe.
        '\u{2b9}'..='\u{2bf}' | '\u{300}'..='\u{36f}' | '\u{1ab0}'..='\u{1aff}' | '\u{1dc0}'..='\u{1dff}'
        | '\u{20d0}'..='\u{20ff}' | '\u{fe20}'..='\u{fe2f}'
        // The optional vowels of Hebrew and Arabic, and the stroke that stretches an Arabic word.
        | '\u{591}'..='\u{5c7}' | '\u{610}'..='\u{61a}' | '\u{640}' | '\u{64b}'..='\u{65f}' | '\u{670}'
        // The selectors of a glyph's variant.
        | '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}');
    !is_accent && (letter.is_alphanumeric() || is_combining_mark(letter))
}

/// How Latin letters that Unicode does not decompose are typed without their accent.
fn without_stroke(letter: char) -> Option<&'static str> {
    Some(match letter {
        'æ' => "ae",
        'đ' | 'ð' => "d",
        'ħ' => "h",
        'ł' => "l",
        'ø' => "o",
        'œ' => "oe",
        'ŧ' => "t",
        'þ' => "th",
        _ => return None,
    })
}
