//! Pipes, signals and limits.
#![cfg(unix)]

use std::io::{BufRead, BufReader};
use std::process::{Command, Output, Stdio};
use std::thread;
use std::time::Duration;

use super::Folder;

/// The command, started by a shell that first runs `setup`.
fn after(setup: &str, folder: &Folder, arguments: &str) -> Command {
    let mut shell = Command::new("sh");
    let script = format!("{setup}; exec \"$0\" --device cpu {arguments}");
    shell.current_dir(&folder.0).env("RAYON_NUM_THREADS", "4").args([
        "-c",
        &script,
        env!("CARGO_BIN_EXE_sparring"),
    ]);
    shell
}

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

/// Sends the signals to a run that writes a file, and asserts that it ends cleanly.
fn interrupt(setup: &str, signals: &[&str]) {
    let folder = Folder::new();
    folder.line(200_000);
    let before = folder.names();
    let mut command = after(setup, &folder, "distances line.svm --metric l1 -o d.mtx");
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();

    // After the device is announced, the only new file is the partial result, which would take hours.
    let mut stderr = BufReader::new(child.stderr.take().unwrap());
    stderr.read_line(&mut String::new()).unwrap();
    while folder.names() == before {
        assert_eq!(child.try_wait().unwrap(), None, "it ended without writing");
        thread::sleep(Duration::from_millis(10));
    }

    for signal in signals {
        assert_eq!(child.try_wait().unwrap(), None, "it ended before SIG{signal}");
        Command::new("sh")
            .args(["-c", &format!("kill -{signal} {}; sleep 0.1", child.id())])
            .status()
            .unwrap();
    }
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!((folder.names(), stderr.lines().count()), (before, 0));
}

#[test]
fn a_signal_leaves_no_partial_file() {
    interrupt("true", &["TERM"]);
}

#[test]
fn ignored_signals_stay_ignored_and_sigterm_still_cleans_up() {
    interrupt("trap '' HUP INT", &["HUP", "INT", "TERM"]);
}

#[test]
fn a_limit_on_file_size_is_an_error_that_leaves_nothing() {
    let folder = Folder::new();
    folder.line(100);
    let before = folder.names();
    let output = after("ulimit -f 1", &folder, "distances line.svm -o d.npy").output().unwrap();
    assert_eq!((output.status.code(), folder.names()), (Some(1), before));
}

#[cfg(target_os = "linux")]
#[test]
fn any_limit_on_memory_gives_a_result_or_an_error_that_leaves_nothing() {
    const STEP_KB: usize = 700;
    let folder = Folder::new();
    folder.line(600);
    let before = folder.names();
    let run = |limit, arguments| after(&format!("ulimit -v {limit}"), &folder, arguments).output().unwrap();
    let starts = |&limit: &usize| run(limit, "--version").status.success();

    let mut refusals = 0;
    for limit in (STEP_KB..).step_by(STEP_KB).skip_while(|limit| !starts(limit)) {
        let Output { status, stderr, .. } = run(limit, "knn line.svm --metric l1 --radius 600 -o graph.npz");
        if status.success() {
            break;
        }
        let stderr = String::from_utf8_lossy(&stderr);
        assert!(stderr.contains("out of memory"), "{limit} KB: {stderr}");
        assert_eq!((status.code(), &folder.names()), (Some(1), &before), "{limit} KB");
        refusals += 1;
    }
    assert!(refusals > 10);
}
