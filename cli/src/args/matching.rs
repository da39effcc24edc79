//! The flags of `match` and `link`, and those for reading names.

use std::path::PathBuf;

use clap::Args;
use sparring::text::ListOptions;

#[derive(Args)]
pub struct Match {
    /// A table with a header (CSV or TSV), or a .txt file with a name on each line
    pub left: PathBuf,
    /// The names to look among [default: find the duplicates of LEFT, each pair once]
    pub right: Option<PathBuf>,
    /// The column of names, in any letter case [default: the only one, or the lines of a .txt file]
    #[arg(long, value_name = "NAME")]
    pub column: Option<String>,
    /// RIGHT's column of names [default: as --column]
    #[arg(long, value_name = "NAME", requires = "right")]
    pub right_column: Option<String>,
    /// A column that tells the rows of each table apart, to copy to the output
    #[arg(long, value_name = "NAME")]
    pub id: Option<String>,
    /// The least similarity of a match, from 0 to 1
    #[arg(long, value_name = "S", default_value_t = 0.8, allow_hyphen_values = true)]
    pub min_similarity: f64,
    /// Keep only the best N matches of each left name [default: all]
    #[arg(short, value_name = "N")]
    pub k: Option<usize>,
    /// List each row with its group: the lowest row that a chain of matches connects it to
    #[arg(long, conflicts_with = "right")]
    pub groups: bool,
    #[command(flatten)]
    pub text: TextFlags,
    /// Write the table here, as CSV or, if the name ends in .tsv, with tabs [default: print CSV]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Args)]
pub struct Link {
    /// A table with a header (CSV or TSV)
    pub left: PathBuf,
    /// The table to look in [default: group the rows of LEFT]
    pub right: Option<PathBuf>,
    /// The columns to compare; name=title pairs LEFT's with RIGHT's [default: those that both have, in any letter case]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub columns: Vec<String>,
    /// A column that tells the rows of each table apart, to copy to the output and not to compare
    #[arg(long, value_name = "NAME")]
    pub id: Option<String>,
    /// Let several left rows share a right one
    #[arg(long, requires = "right")]
    pub many: bool,
    /// Link from this similarity on, from 0 to 1 [default: a cut that is chosen from the tables]
    #[arg(long, value_name = "S", allow_hyphen_values = true)]
    pub min_similarity: Option<f64>,
    #[command(flatten)]
    pub text: TextFlags,
    /// Write the table here, as CSV or, if the name ends in .tsv, with tabs [default: print CSV]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Args)]
pub struct TextFlags {
    /// The encoding of names and labels, such as windows-1252 [default: UTF-8, or by a byte order mark]
    #[arg(long, value_name = "NAME")]
    pub encoding: Option<String>,
}

impl TextFlags {
    pub fn options(&self) -> ListOptions {
        self.encoding.as_deref().into_iter().fold(ListOptions::new(), ListOptions::encoding)
    }
}
