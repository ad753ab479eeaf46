//! Arguments that did not parse, and requests for help.

use std::process::ExitCode;

use clap::{
    CommandFactory,
    error::{ContextKind, ContextValue, ErrorKind},
};

use super::{Args, Format, Output, conclude, json::Document};
use crate::{model::Problem, render::Place};

pub fn usage(mut error: clap::Error) -> ExitCode {
    let words: Vec<_> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    let command = Args::command();
    let verb = words.iter().map(String::as_str).find(|word| command.find_subcommand(word).is_some());
    let tip = tip(&error, verb);
    if error.use_stderr() && wants_json(&words) {
        let text = error.to_string();
        let message = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
        let clap_tip = text.lines().find_map(|line| line.trim().strip_prefix("tip: "));
        let problem =
            Problem::bad_input("arguments", message.split_whitespace().collect::<Vec<_>>().join(" "))
                .hint(tip.or(clap_tip).unwrap_or("see `refit --help`"));
        let document = Document::new(words.iter().any(|word| word == "--check"), verb == Some("history"));
        return ExitCode::from(conclude(
            &Output::new(Format::Json, Place::default()),
            document,
            Some(problem),
        ));
    }
    if let Some(tip) = tip {
        error.remove(ContextKind::SuggestedSubcommand);
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    let _ = error.print();
    ExitCode::from(if error.use_stderr() { 2 } else { 0 })
}

/// A script that asked for JSON gets JSON, whatever else is wrong with its arguments.
fn wants_json(words: &[String]) -> bool {
    words.iter().any(|word| matches!(word.as_str(), "-ojson" | "-o=json" | "--output=json"))
        || words.windows(2).any(|pair| matches!(pair[0].as_str(), "-o" | "--output") && pair[1] == "json")
}

/// For a stray word that clap can make nothing of.
fn tip(error: &clap::Error, verb: Option<&str>) -> Option<&'static str> {
    let stray = match error.kind() {
        ErrorKind::UnknownArgument => error.get(ContextKind::InvalidArg),
        ErrorKind::InvalidSubcommand => error.get(ContextKind::InvalidSubcommand),
        _ => None,
    };
    let stray = stray?.to_string();
    let command = Args::command();
    let selects = |verb| {
        command.find_subcommand(verb).is_some_and(|it| it.get_arguments().any(|it| it.get_id() == "id"))
    };
    if stray == "fresh" {
        Some("to start the demo over, write --demo=fresh")
    } else if !stray.starts_with('-') && verb.is_some_and(selects) {
        Some("each value needs its own flag: --name web-1 --name web-2, or --id, --tag, --stack")
    } else {
        None
    }
}
