//! Pipes, signals and limits.
#![cfg(unix)]

use std::io::{BufRead, BufReader};
use std::process::{Command, Output, Stdio};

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

/// Sends the signals to a run that writes a file, asserts that it leaves nothing, and gives its status.
fn interrupt(setup: &str, signals: &[&str]) -> Option<i32> {
    let folder = Folder::new();
    folder.line(200_000);
    let before = folder.names();
    let mut command = after(setup, &folder, "distances line.svm --metric l1 -o d.tsv");
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();

    // A table is started before the device is announced, and this one would take hours.
    let mut stderr = BufReader::new(child.stderr.take().unwrap());
    stderr.read_line(&mut String::new()).unwrap();
    for signal in signals {
        assert_eq!(child.try_wait().unwrap(), None, "it ended before SIG{signal}");
        Command::new("sh")
            .args(["-c", &format!("kill -{signal} {}; sleep 0.1", child.id())])
            .status()
            .unwrap();
    }
    let status = child.wait().unwrap();
    assert_eq!((folder.names(), stderr.lines().count()), (before, 0));
    status.code()
}

#[cfg(target_os = "linux")]
#[test]
fn even_a_kill_leaves_no_partial_file() {
    assert_eq!(interrupt("true", &["KILL"]), None);
}

#[test]
fn two_pipes_are_not_one_file() {
    let folder = Folder::new();
    let script = "\"$0\" knn <(cat base.mtx) --queries <(cat other.mtx) --format mtx --metric l1 -k 1 --device cpu -o g.mtx";
    let mut shell = Command::new("bash");
    assert!(
        shell
            .current_dir(&folder.0)
            .args(["-c", script, env!("CARGO_BIN_EXE_sparring")])
            .output()
            .unwrap()
            .status
            .success()
    );
    assert!(folder.read("g.mtx").ends_with("\n1 1 13.0\n2 1 7.0\n"));
}

#[test]
fn a_signal_leaves_no_partial_file() {
    assert_eq!(interrupt("true", &["TERM"]), Some(130));
}

#[test]
fn ignored_signals_stay_ignored_and_sigterm_still_cleans_up() {
    assert_eq!(interrupt("trap '' HUP INT", &["HUP", "INT", "TERM"]), Some(130));
}

#[test]
fn a_limit_on_file_size_is_an_error_that_leaves_nothing() {
    let folder = Folder::new();
    folder.line(100);
    let before = folder.names();
    for arguments in ["distances line.svm -o d.npy", "index line.svm -o i.sparring", "convert base.mtx b.npz"]
    {
        let output = after("ulimit -f 1", &folder, arguments).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr).replace("device: cpu\n", "");
        assert!(stderr.starts_with("error: ") && stderr.lines().count() == 1, "{stderr}");
        assert_eq!((output.status.code(), &folder.names()), (Some(1), &before));
    }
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

#[test]
fn a_small_job_under_auto_never_looks_for_a_gpu() {
    let folder = Folder::new();
    folder.file("names.txt", "Acme|ACME");
    folder.mtx("x.mtx", "5 1 1|1 1 2");
    let jobs = [
        "match names.txt",
        "knn base.mtx",
        "pairs base.mtx --radius 1",
        "distances base.mtx",
        "gemv base.mtx x.mtx",
    ];
    for job in jobs {
        let mut command = folder.command(&format!("{job} --device auto"));
        let log = String::from_utf8(command.env("SPARRING_LOG", "debug").output().unwrap().stderr).unwrap();
        assert!(
            log.contains("device: cpu") && log.contains("should take") && !log.contains("NVIDIA"),
            "{log}"
        );
        assert_eq!(
            folder.command(&format!("{job} --device cuda:99")).output().unwrap().status.code(),
            Some(1)
        );
    }
}
