//! Pipes and signals.
#![cfg(unix)]

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use super::Folder;

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let folder = Folder::new();
    folder.line(1000);
    let mut command = folder.command("distances line.svm --metric l1");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b"device: cpu\n"[..]));
}

#[test]
fn a_signal_leaves_no_partial_file() {
    let folder = Folder::new();
    folder.line(200_000);
    let before = folder.names();
    let mut child = folder.command("distances line.svm -o d.mtx").stderr(Stdio::piped()).spawn().unwrap();

    // The device is announced after the output has been set up, and hours before the work ends.
    let mut stderr = BufReader::new(child.stderr.take().unwrap());
    stderr.read_line(&mut String::new()).unwrap();
    assert_ne!(folder.names(), before);

    Command::new("sh").args(["-c", &format!("kill -TERM {}", child.id())]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(folder.names(), before);
}
