//! Splits lines of text into words and numbers. A number is always a whole word, never its start.
//!
//! Words are separated by spaces and tabs. A line ends with LF, CRLF or CR.

use super::fault::{Fault, refuse};
use super::memory::collect;

#[derive(Clone)]
pub(super) struct Scanner<'a> {
    rest: &'a [u8],
    /// A byte that ends a word and starts a comment.
    comment: Option<u8>,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { rest: text, comment: None }
    }

    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// Moves past blank lines and comments to the next word. False at the end of the text.
    #[inline(always)]
    pub fn next_line(&mut self, comment: Option<u8>) -> bool {
        self.comment = comment;
        loop {
            self.rest = self.rest.trim_ascii_start();
            match self.rest.first() {
                None => return false,
                Some(&byte) if Some(byte) == comment => _ = self.skip_line(),
                Some(_) => return true,
            }
        }
    }

    /// Sets the byte that starts a comment, for a reader that must see blank lines.
    pub fn set_comment(&mut self, comment: u8) {
        self.comment = Some(comment);
    }

    /// Moves to the end of the line, and returns what it passed.
    pub fn skip_line(&mut self) -> &'a [u8] {
        self.take(memchr::memchr2(b'\n', b'\r', self.rest).unwrap_or(self.rest.len()))
    }

    /// Moves from a line's last word to the start of the next line. It returns the comment between
    /// them, which is empty if there is none.
    #[inline(always)]
    pub fn finish_line(&mut self) -> &'a [u8] {
        let comment = if self.rest.first().copied() == self.comment { self.skip_line() } else { &[] };
        self.take(if self.rest.starts_with(b"\r\n") { 2 } else { self.rest.len().min(1) });
        comment
    }

    /// Moves to the line's next word. False if there is none.
    #[inline(always)]
    pub fn has_word(&mut self) -> bool {
        while let [b' ' | b'\t', rest @ ..] = self.rest {
            self.rest = rest;
        }
        !self.ends_word(0)
    }

    /// The line's next word, which is empty if there is none.
    pub fn word(&mut self) -> &'a [u8] {
        let length = self.peek().len();
        self.take(length)
    }

    /// The next word, left in place.
    pub fn peek(&mut self) -> &'a [u8] {
        self.has_word();
        let length = (0..self.rest.len()).find(|&at| self.ends_word(at));
        &self.rest[..length.unwrap_or(self.rest.len())]
    }

    /// Refuses anything further on the line.
    #[inline(always)]
    pub fn end_line(&mut self, after: &str) -> Result<(), Fault> {
        if self.has_word() {
            return unexpected(self.word(), after);
        }
        Ok(())
    }

    /// Reads an index or a size.
    #[inline(always)]
    pub fn count(&mut self, what: &str) -> Result<u64, Fault> {
        self.has_word();
        match self.digits() {
            Some((count, length)) if self.ends_word(length) => {
                self.take(length);
                Ok(count)
            }
            _ => unusual_count(self.word(), what),
        }
    }

    /// Reads an index and the colon after it.
    #[inline(always)]
    pub fn key(&mut self) -> Result<u64, Fault> {
        let (index, length) = match self.digits() {
            Some((index, length)) if self.rest.get(length) == Some(&b':') => (index, length),
            _ => {
                let word = self.peek();
                let Some(length) = memchr::memchr(b':', word) else {
                    refuse!("expected index:value, found {}", quoted(word));
                };
                (unusual_count(&word[..length], "index")?, length)
            }
        };
        self.take(length + 1);
        // Spaces may stand between the colon and the value, but the next pair is no value.
        if self.ends_word(0) && (!self.has_word() || self.peek().contains(&b':')) {
            refuse!("the value is missing after \"{index}:\"");
        }
        Ok(index)
    }

    #[inline(always)]
    pub fn number(&mut self, what: &str) -> Result<f64, Fault> {
        self.has_word();
        match fast_float2::parse_partial::<f64, _>(self.rest) {
            Ok((number, length)) if number.is_finite() && self.ends_word(length) => {
                self.take(length);
                Ok(number)
            }
            _ => unusual_number(self.word(), what),
        }
    }

    #[inline(always)]
    fn digits(&self) -> Option<(u64, usize)> {
        atoi_simd::parse_prefix_pos::<u64, false>(self.rest).ok()
    }

    #[inline(always)]
    fn ends_word(&self, at: usize) -> bool {
        let ends = |&byte: &u8| byte.is_ascii_whitespace() || Some(byte) == self.comment;
        self.rest.get(at).is_none_or(ends)
    }

    #[inline(always)]
    fn take(&mut self, length: usize) -> &'a [u8] {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }
}

#[cold]
fn unexpected(word: &[u8], after: &str) -> Result<(), Fault> {
    refuse!("unexpected {} after {after}", quoted(word))
}

/// Reads NaN, also as C's `-nan(ind)`, infinity and Fortran's `1D3`. It refuses what is not a number.
#[cold]
fn unusual_number(word: &[u8], what: &str) -> Result<f64, Fault> {
    if word.is_empty() {
        refuse!("the {what} is missing");
    }
    if let Ok((number, length)) = fast_float2::parse_partial::<f64, _>(word)
        && number.is_nan()
        && matches!(word[length..], [b'(', .., b')'])
    {
        return Ok(number);
    }
    let spelled = collect(word.iter().map(|&c| if b"dD".contains(&c) { b'e' } else { c }))?;
    match fast_float2::parse::<f64, _>(&spelled) {
        Ok(number) if number.is_infinite() && word.iter().any(u8::is_ascii_digit) => {
            refuse!("the {what} {} is too large for f64", quoted(word))
        }
        Ok(number) => Ok(number),
        Err(_) if word.iter().any(|c| b",;".contains(c)) => refuse!(
            "the {what} {} is not a number; use a decimal point, and spaces between numbers",
            quoted(word)
        ),
        Err(_) => refuse!("the {what} {} is not a number", quoted(word)),
    }
}

/// Reads `1e+05` and `3.0`, which R and MATLAB write for indices.
#[cold]
fn unusual_count(word: &[u8], what: &str) -> Result<u64, Fault> {
    let number = unusual_number(word, what)?;
    if number < 0.0 {
        refuse!("the {what} {} is negative", quoted(word));
    } else if number.fract() != 0.0 {
        refuse!("the {what} {} is not an integer", quoted(word));
    } else if number >= u64::MAX as f64 {
        refuse!("the {what} {} is past the limit of {}", quoted(word), i32::MAX);
    }
    Ok(number as u64)
}

/// A piece of a file, short and printable enough for a message.
pub(super) fn quoted(text: &[u8]) -> String {
    const SHOWN: usize = 40;
    let more = if text.len() > SHOWN { "..." } else { "" };
    format!("{:?}{more}", String::from_utf8_lossy(&text[..text.len().min(SHOWN)]))
}

/// The number of line ends.
pub(crate) fn count_lines(text: &[u8]) -> u64 {
    let lone_cr = memchr::memchr_iter(b'\r', text).filter(|&at| text.get(at + 1) != Some(&b'\n'));
    (memchr::memchr_iter(b'\n', text).count() + lone_cr.count()) as u64
}
