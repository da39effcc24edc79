//! Runs the built command on small files whose answers were worked out on paper.

mod analysis;
mod answers;
mod index;
mod labels;
mod link;
mod matching;
mod pairs;
mod process;
mod refusals;

use std::fs;
use std::process::{Command, Output};

use tempfile::TempDir;

/// ```text
/// 2 . 1 . 4
/// . 3 . 5 .
/// 1 1 . . 6
/// ```
const BASE: &str = "3 5 8|1 1 2|1 3 1|1 5 4|2 2 3|2 4 5|3 1 1|3 2 1|3 5 6";

/// ```text
/// . 2 7 . 1
/// 3 . . 1 .
/// ```
const OTHER: &str = "2 5 5|1 2 2|1 3 7|1 5 1|2 1 3|2 4 1";

/// A folder for the command to run in, which starts with `base.mtx` and `other.mtx`.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.mtx("base.mtx", BASE);
        folder.mtx("other.mtx", OTHER);
        folder
    }

    /// A bar in `content` is a line end.
    fn file(&self, name: &str, content: &str) {
        fs::write(self.0.path().join(name), content.replace('|', "\n") + "\n").unwrap();
    }

    fn mtx(&self, name: &str, body: &str) {
        self.file(name, &format!("%%MatrixMarket matrix coordinate real general|{body}"));
    }

    /// Writes `line.svm`: the points 0, 1, 2, ... of one dimension.
    fn line(&self, points: usize) {
        self.file("line.svm", &(0..points).map(|point| format!("0 1:{point}|")).collect::<String>());
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sparring"));
        command.current_dir(&self.0).args(["--device", "cpu"]).args(arguments.split(' '));
        command
    }

    /// What a successful run prints, with a space for a tab and a bar between lines.
    #[track_caller]
    fn run(&self, arguments: &str) -> String {
        let Output { status, stdout, stderr } = self.command(arguments).output().unwrap();
        assert!(status.success(), "{}", String::from_utf8_lossy(&stderr));
        String::from_utf8(stdout).unwrap().trim_end().replace('\t', " ").replace('\n', "|")
    }

    /// Asserts that a run exits with `code` and `message`, and leaves no output of any kind.
    #[track_caller]
    fn assert_fails(&self, arguments: &str, code: i32, message: &str) {
        let before = self.names();
        let Output { status, stdout, stderr } = self.command(arguments).output().unwrap();
        let stderr = String::from_utf8(stderr).unwrap();
        assert!(stderr.contains(message), "{message:?} is not in {stderr:?}");
        assert_eq!((status.code(), stdout, self.names()), (Some(code), vec![], before));
    }
}
