//! From lists of names, and tables of records, to the pairs that are probably the same.
//!
//! Names are compared by the cosine of their TF-IDF character trigrams, after folding case, accents, width
//! and punctuation. The trigrams are those of the joined name or those of each word, whichever agree better.
//! So spacing and word order do not matter, a typing error changes little, and sharing "Ltd" means little.
//!
//! ```
//! use sparring::{Device, text::Matcher};
//!
//! let invoices = ["SOCIETE QUILLMARSH S.A.", "Oxbarrow Marine"];
//! let customers = ["Ambervault Cold Brew", "Société Quillmarsh SA"];
//! let found: Vec<_> = Matcher::new(&Device::auto()).pairs(&invoices, &customers)?.collect::<Result<_, _>>()?;
//! assert_eq!((found.len(), found[0].left, found[0].right, found[0].similarity), (1, 0, 1, 1.0));
//! # Ok::<(), sparring::Error>(())
//! ```
//!
//! A [`Linker`] decides which [`Records`] of several columns are the same thing.
//! [`ListOptions`] reads names and records from CSV, TSV and text files. A [`Vectorizer`] turns names or documents into sparse
//! rows, for any other search.

mod body;
mod column_names;
mod distinct;
mod fold;
mod letters;
mod link;
mod list;
mod matcher;
mod matches;
mod normal_forms;
mod records;
mod rows;
mod similar;
mod similar_by_row;
mod spellings;
mod table;
mod terms;
mod texts;
mod tokens;
mod vectorizer;
mod vocabulary;

pub use link::{Cut, Linked, Linker};
pub use list::{ListFile, ListOptions};
pub use matcher::Matcher;
pub use matches::{Match, Matches};
pub use records::Records;
pub use terms::Analyzer;
pub use texts::Texts;
pub use vectorizer::{Vectorizer, VectorizerOptions};

/// The most bytes of a name, or of any other field of a file: thousands of times the longest real name.
const MAX_FIELD_BYTES: usize = 1 << 20;
