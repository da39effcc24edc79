//! Cells that hold a number. A *quantity*, such as a price, is near others of about its size. A *code*, such as a telephone
//! number, is near others that share its digits.

use std::fmt::Write;

/// A column holds quantities if this share of its filled cells are numbers, unless so many of those are whole and of one length.
const MOSTLY: f64 = 0.8;

/// Whole numbers of fewer digits are never codes, and those of more than the most always are.
const CODE_DIGITS: std::ops::RangeInclusive<usize> = 4..=15;

/// A quantity falls in two overlapping intervals of each of these widths, on the scale of its natural logarithm.
const INTERVAL_WIDTHS: [f64; 3] = [0.1, 0.4, 1.6];

const UNITS: [char; 7] = ['$', '€', '£', '¥', '₹', '%', ' '];

/// The value of a cell such as `1299`, `$1,299.00` or `1.299,00`. A leading zero makes it a code.
pub(super) fn value_of(cell: &str) -> Option<f64> {
    let cell = cell.trim_matches(UNITS);
    let digits = cell.strip_prefix(['-', '+']).unwrap_or(cell).trim_start_matches(UNITS);
    let is_part = |byte: u8| byte.is_ascii_digit() || b".,'".contains(&byte);
    if !digits.bytes().all(is_part) || matches!(digits.as_bytes(), [b'0', b'0'..=b'9', ..]) {
        return None;
    }
    // The last sign is the decimal one, unless it only sets off thousands.
    let is_decimal = |&at: &usize| match &digits[at..=at] {
        sign if digits[..at].contains(sign) => false,
        "," => digits.len() != at + 4 || digits.contains('.') || digits.starts_with('0'),
        _ => true,
    };
    let (whole, fraction) = digits
        .rfind(['.', ','])
        .filter(is_decimal)
        .map_or((digits, ""), |at| (&digits[..at], &digits[at + 1..]));
    if whole.split(['.', ',', '\'']).skip(1).any(|group| group.len() != 3) {
        return None;
    }
    let whole = whole.replace(['.', ',', '\''], "");
    let size: f64 =
        format!("{whole}.{fraction}").parse().ok().filter(|_| whole.len() <= *CODE_DIGITS.end())?;
    Some(if cell.starts_with('-') { 0.0 - size } else { size })
}

/// Counts the numbers among a column's cells.
#[derive(Default)]
pub(super) struct NumberCounts {
    filled: usize,
    numbers: usize,
    /// The whole ones, by their digits.
    whole: [usize; *CODE_DIGITS.end() + 1],
}

impl NumberCounts {
    pub(super) fn add(mut self, cell: &str) -> Self {
        self.filled += usize::from(!cell.trim().is_empty());
        if let Some(value) = value_of(cell) {
            self.numbers += 1;
            let digits = (value.abs() as u64).checked_ilog10().map_or(1, |power| power as usize + 1);
            self.whole[digits.min(*CODE_DIGITS.end())] += usize::from(value.fract() == 0.0);
        }
        self
    }

    pub(super) fn join(mut self, other: Self) -> Self {
        self.whole.iter_mut().zip(other.whole).for_each(|(own, other)| *own += other);
        Self { filled: self.filled + other.filled, numbers: self.numbers + other.numbers, ..self }
    }

    pub(super) fn are_quantities(&self) -> bool {
        let is_most = |part: usize, all: usize| part as f64 >= MOSTLY * all as f64;
        is_most(self.numbers, self.filled)
            && !self.whole[CODE_DIGITS].iter().any(|&count| is_most(count, self.numbers))
    }
}

/// Appends the words of a quantity: itself, and the intervals that it falls in, which no other column has.
pub(super) fn push_quantity(words: &mut String, value: f64, column: usize) {
    let mut push = |word: std::fmt::Arguments| words.write_fmt(word).expect("a string takes any text");
    push(format_args!(" {value}"));
    for (scale, width) in INTERVAL_WIDTHS.iter().enumerate().filter(|_| value != 0.0) {
        for (shift, offset) in [0.0, 0.5].iter().enumerate() {
            let interval = (value.abs().ln() / width + offset).floor() as i64;
            push(format_args!(" ~{column}:{scale}{shift}{}:{interval}", u8::from(value < 0.0)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_read_however_it_is_written() {
        for cell in ["1299.5", "$1,299.50", "1.299,50 €", "1299,5", "1'299.5", "+1299.500"] {
            assert_eq!(value_of(cell), Some(1299.5), "{cell}");
        }
        let values = ["1,299", "1.299.000", "-$3", "0,125", ".5"].map(value_of);
        assert_eq!(values, [1299.0, 1_299_000.0, -3.0, 0.125, 0.5].map(Some));
        assert_eq!(
            ["", ".", "007", "1e5", "12-5", "1.2.3", "1234567890123456", "é"].map(value_of),
            [None; 8]
        );
    }
}
