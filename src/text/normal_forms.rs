//! What Unicode's tables say of a letter. Each question takes several searches, so the answers are kept, for a page
//! of neighboring letters at a time.

use once_cell::race::OnceBox;
use unicode_normalization::char::{canonical_combining_class, is_combining_mark};
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

use super::letters::{is_ignored, push_usual_form};

const PAGE: usize = 128;

#[derive(Clone, Copy)]
struct LetterFacts {
    /// Its usual form, if that is one character which combines with nothing before it, and is ASCII or in words.
    form: Option<char>,
    is_in_words: bool,
}

/// Whether this is a letter, a digit or a mark on one, and not a space or a sign.
#[inline]
pub(super) fn is_in_words(letter: char) -> bool {
    if letter.is_ascii() { letter.is_ascii_alphanumeric() } else { facts_of(letter).is_in_words }
}

/// Replaces `plain` by the name without case, accents and width, in Unicode's composed form. It says whether all of
/// that is either ASCII or [in words](is_in_words).
pub(super) fn write_usual_forms(name: &str, plain: &mut String) -> bool {
    plain.clear();
    if name.is_ascii() {
        plain.push_str(name);
        plain.make_ascii_lowercase();
        return true;
    }
    let mut is_simple = true;
    for letter in name.chars() {
        match facts_of(letter).form {
            Some(form) => plain.push(form),
            None => {
                push_decomposed(plain, letter);
                is_simple = false;
            }
        }
    }
    if !is_simple && is_nfc_quick(plain.chars()) != IsNormalized::Yes {
        *plain = plain.nfc().collect();
    }
    is_simple || plain.chars().all(|letter| letter.is_ascii() || is_in_words(letter))
}

fn push_decomposed(plain: &mut String, letter: char) {
    // Decomposing would spell the trademark signs out, and turn the acute accent into a space.
    let parts = Some(letter).into_iter().filter(|&sign| !matches!(sign, '™' | '℠' | '´')).nfkd();
    // The way through capitals folds ß, ς and ı too.
    let parts = parts.flat_map(char::to_lowercase).flat_map(char::to_uppercase).flat_map(char::to_lowercase);
    parts.filter(|&part| !is_ignored(part)).for_each(|part| push_usual_form(plain, part));
}

#[inline]
fn facts_of(letter: char) -> LetterFacts {
    const PAGES: usize = char::MAX as usize / PAGE + 1;
    static KNOWN: [OnceBox<[LetterFacts; PAGE]>; PAGES] = [const { OnceBox::new() }; PAGES];
    let (page, place) = (letter as usize / PAGE, letter as usize % PAGE);
    let look_up = |place| look_up(char::from_u32((page * PAGE + place) as u32).unwrap_or(letter));
    KNOWN[page].get_or_init(|| Box::new(std::array::from_fn(look_up)))[place]
}

fn look_up(letter: char) -> LetterFacts {
    let mut plain = String::new();
    push_decomposed(&mut plain, letter);
    let is_in_words = |letter: char| letter.is_alphanumeric() || is_combining_mark(letter);
    let stands_alone = |&form: &char| {
        (form.is_ascii() || is_in_words(form))
            && canonical_combining_class(form) == 0
            && is_nfc_quick([form].into_iter()) == IsNormalized::Yes
    };
    let mut forms = plain.nfc();
    LetterFacts {
        form: forms.next().filter(stands_alone).filter(|_| forms.next().is_none()),
        is_in_words: is_in_words(letter),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kept_forms_give_what_composing_the_whole_name_does() {
        let mut rng = fastrand::Rng::with_seed(1);
        let scripts =
            [0x20..0x500, 0x590..0x700, 0x900..0xe80, 0x1100..0x1200, 0x3040..0x3100, 0xac00..0xac40];
        let mut kept = String::new();
        for script in scripts.iter().cycle().take(6000) {
            let name: String = (0..6).filter_map(|_| char::from_u32(rng.u32(script.clone()))).collect();
            let mut decomposed = String::new();
            name.chars().for_each(|letter| push_decomposed(&mut decomposed, letter));
            write_usual_forms(&name, &mut kept);
            assert_eq!(kept, decomposed.nfc().collect::<String>(), "{name:?}");
        }
    }
}
