//! Output that is safe to show, and what happens when it has nowhere to go.

use std::io;

use super::{WEB_1, named, sandbox, selected};
use crate::support::{Process, Signal};

#[test]
fn control_characters_never_reach_the_output() {
    let name = "a\u{1b}[2J\u{9b}31m\u{202e}b\nc\u{7}";
    let sandbox = named([name]);
    let lines = [
        "list instances".to_owned(),
        "list instances -o csv".to_owned(),
        "list instances -o json".to_owned(),
        format!("resize --id {WEB_1} --type t3.large"),
        format!("stop --id {WEB_1} --yes"),
        "history".to_owned(),
        "history last".to_owned(),
    ];
    for line in lines {
        // The resize is refused, so that an error shows the name too.
        let ran = sandbox.run(&line).exits(if line.starts_with("resize") { 3 } else { 0 });
        assert!(!ran.to_string().contains(['\u{1b}', '\u{9b}', '\u{202e}', '\u{7}']), "{line}: {ran}");
        ran.prints(if line.ends_with("json") {
            r"a\u001b[2J\u009b31m\u202eb\nc"
        } else {
            "a␛[2J‹009B›31m‹202E›b␊c␇"
        });
    }
    assert_eq!(selected(&sandbox, ""), name);
    let mut terminal = sandbox.terminal("list instances", 200, 10);
    assert!(!String::from_utf8_lossy(terminal.exits(0).bytes()).contains("\u{1b}[2J"));
}

#[test]
fn csv_quotes_its_cells_and_disarms_formulas() {
    let sandbox = named(["=1+1", "+x", "-x", " @x", "a,\"b\"", "größe", "a;=1"]);
    let listed = sandbox.run("list instances -o csv").exits(0).prints("name,id,state,type,");
    let rows = csv::Reader::from_reader(listed.stdout.as_bytes()).into_records();
    let cells: Vec<_> = rows.map(|row| row.unwrap()[0].to_owned()).collect();
    assert_eq!(cells, ["'=1+1", "'+x", "'-x", "' @x", "a,\"b\"", "größe", "a;'=1"]);
}

#[test]
fn csv_marks_as_text_the_names_that_a_spreadsheet_would_convert() {
    let converted = ["007", "1E5", "3-4", "TRUE", "1234567890123456789", "Sept-2", "5%", "9:30 pm"];
    let kept = ["web-1", "e", "march", "1st", "db-may-2"];
    let listed = named(converted.into_iter().chain(kept)).run("list -o csv").exits(0);
    let cells: Vec<_> = listed.stdout.lines().skip(1).map(|row| row.split(',').next().unwrap()).collect();
    assert_eq!(cells[..converted.len()], converted.map(|name| format!("'{name}")));
    assert_eq!(cells[converted.len()..], kept);
}

#[test]
fn csv_of_stacks_has_exact_times_and_ids() {
    let sandbox = sandbox();
    let listed = sandbox.run("list --stack billing -o csv").exits(0).prints("name,status,updated,root,id\n");
    let row: Vec<_> = listed.stdout.lines().nth(1).unwrap().split(',').collect();
    assert!(row[2].parse::<jiff::Timestamp>().is_ok(), "{row:?}");
    assert_eq!(row[4], sandbox.sim().stack("billing").unwrap().id);
}

#[test]
fn a_closed_pipe_is_success() {
    let sandbox = sandbox();
    for line in
        ["list", "list -o json", "list -o csv", "history -o json", "completions bash", "schema", "--help"]
    {
        let mut command = sandbox.command(line);
        command.stdout(io::pipe().unwrap().1);
        assert_eq!(Process::spawn(command).finish().exits(0).stderr, "", "{line}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_a_failure() {
    let sandbox = sandbox();
    let mut command = sandbox.command("list instances -o json");
    command.stdout(std::fs::File::create("/dev/full").unwrap());
    Process::spawn(command).finish().exits(1).says("cannot print the result");
}

#[test]
fn a_reader_that_stops_reading_does_not_make_refit_deaf_to_signals() {
    let sandbox = named((0..200).map(|number| format!("web-{number}")));
    let (mut reader, writer) = io::pipe().unwrap();
    let mut command = sandbox.command("list instances -o json");
    command.stdout(writer);
    let process = Process::spawn(command);
    io::Read::read_exact(&mut reader, &mut [0]).unwrap();
    process.signal(Signal::SIGTERM);
    process.finish().exits(1);
}
