//! The letters, digits and signs that people write in two ways, and that Unicode's normal forms keep apart.

/// The zeros of the Arabic, Persian, N'Ko, Indic, Thai, Lao, Tibetan, Burmese, Khmer and Mongolian digits.
const ZEROS: [u32; 19] = [
    0x660, 0x6f0, 0x7c0, 0x966, 0x9e6, 0xa66, 0xae6, 0xb66, 0xbe6, 0xc66, 0xce6, 0xd66, 0xde6, 0xe50, 0xed0,
    0xf20, 0x1040, 0x17e0, 0x1810,
];

/// Whether a decomposed name is the same without this. The other marks of Indic scripts, Thai and Japanese are
/// vowels or change a consonant, so they stay.
pub(super) fn is_ignored(letter: char) -> bool {
    matches!(letter,
        // The general diacritical marks, and letters that stand for an apostrophe.
        '\u{2b9}'..='\u{2bf}' | '\u{300}'..='\u{36f}' | '\u{1ab0}'..='\u{1aff}' | '\u{1dc0}'..='\u{1dff}'
        | '\u{20d0}'..='\u{20ff}' | '\u{fe20}'..='\u{fe2f}'
        // The optional vowels of Hebrew and Arabic, and the stroke that stretches an Arabic word.
        | '\u{591}'..='\u{5bd}' | '\u{5bf}'..='\u{5c7}' | '\u{610}'..='\u{61a}' | '\u{640}'
        | '\u{64b}'..='\u{65f}' | '\u{670}'
        // The dot under a consonant of Devanagari, Gurmukhi and Gujarati, which is often left out.
        | '\u{93c}' | '\u{a3c}' | '\u{abc}'
        // The soft hyphen, joiners, marks of direction, and selectors of a glyph's variant.
        | '\u{ad}' | '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}'
        | '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}')
}

/// Adds the one form that stands for all ways of writing a decomposed, lower-case letter.
pub(super) fn push_usual_form(text: &mut String, letter: char) {
    let letter = katakana(letter).or_else(|| ascii_digit(letter)).unwrap_or(letter);
    match spelled_out(letter) {
        Some(letters) => text.push_str(letters),
        None => text.push(usual_variant(letter)),
    }
}

fn katakana(letter: char) -> Option<char> {
    char::from_u32(u32::from(letter) + 0x60).filter(|_| matches!(letter, 'ぁ'..='ゖ' | 'ゝ'))
}

fn ascii_digit(letter: char) -> Option<char> {
    ZEROS.iter().find_map(|&zero| char::from_digit(u32::from(letter).checked_sub(zero)?, 10))
}

fn spelled_out(letter: char) -> Option<&'static str> {
    Some(match letter {
        'æ' => "ae",
        'œ' => "oe",
        'þ' => "th",
        // The ligatures of Yiddish.
        '\u{5f0}' => "\u{5d5}\u{5d5}",
        '\u{5f1}' => "\u{5d5}\u{5d9}",
        '\u{5f2}' => "\u{5d9}\u{5d9}",
        // Consonants without a vowel in Bengali and Malayalam, which older text writes with a virama.
        'ৎ' => "ত্",
        'ൺ' => "ണ്",
        'ൻ' => "ന്",
        'ർ' => "ര്",
        'ൽ' => "ല്",
        'ൾ' => "ള്",
        'ൿ' => "ക്",
        _ => return None,
    })
}

fn usual_variant(letter: char) -> char {
    match letter {
        // Latin and Cyrillic letters with a stroke, as they are typed without it.
        'đ' | 'ð' => 'd',
        'ħ' => 'h',
        'ł' => 'l',
        'ø' => 'o',
        'ŧ' => 't',
        'ґ' => 'г',
        // Alef, kaf, yeh, heh and noon, as Arabic, Persian, Urdu and Pashto keyboards have them.
        '\u{671}' => '\u{627}',
        '\u{6a9}' | '\u{6aa}' => '\u{643}',
        '\u{649}' | '\u{6cc}' | '\u{6cd}' | '\u{6d0}' | '\u{6d2}' => '\u{64a}',
        '\u{629}' | '\u{6be}' | '\u{6c1}' | '\u{6c3}' | '\u{6d5}' => '\u{647}',
        '\u{6ba}' => '\u{646}',
        // The five forms that Hebrew letters take at the end of a word.
        '\u{5da}' => '\u{5db}',
        '\u{5dd}' => '\u{5de}',
        '\u{5df}' => '\u{5e0}',
        '\u{5e3}' => '\u{5e4}',
        '\u{5e5}' => '\u{5e6}',
        // The two marks of a nasal vowel, in Devanagari and in Gurmukhi.
        '\u{901}' => '\u{902}',
        '\u{a70}' => '\u{a02}',
        // Small kana, which registers and banks write large.
        'ァ' => 'ア',
        'ィ' => 'イ',
        'ゥ' => 'ウ',
        'ェ' => 'エ',
        'ォ' => 'オ',
        'ヵ' => 'カ',
        'ヶ' => 'ケ',
        'ッ' => 'ツ',
        'ャ' => 'ヤ',
        'ュ' => 'ユ',
        'ョ' => 'ヨ',
        'ヮ' => 'ワ',
        // The older forms of kanji that are common in names.
        '髙' => '高',
        '﨑' => '崎',
        '𠮷' => '吉',
        '澤' => '沢',
        '濱' | '濵' => '浜',
        '邊' | '邉' => '辺',
        '齋' => '斎',
        '齊' => '斉',
        '廣' => '広',
        '國' => '国',
        '會' => '会',
        '學' => '学',
        // Signs that can stand inside a word or a number.
        '‘' | '’' | '\u{5f3}' | '\u{5f4}' => '\'',
        '‐'..='―' | '−' => '-',
        '⁄' | '∕' => '/',
        '\u{66b}' | '·' => '.',
        '\u{60c}' | '\u{66c}' => ',',
        '×' => 'x',
        _ => letter,
    }
}
