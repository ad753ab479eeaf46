//! Parses the arguments, and answers those that are wrong or that ask for help.

use std::process::ExitCode;

use clap::{
    CommandFactory, Parser,
    error::{ContextKind, ContextValue, ErrorKind},
};

use super::{
    Args, Format, Output,
    exit::{Exit, fail, finish},
    json::Document,
};
use crate::engine::Accounts;
use crate::model::{Error, ErrorCode, Remedy};
use crate::render::Flags;

pub fn bad_arguments(message: impl Into<String>, hint: impl Into<Remedy>) -> Error {
    Error::bad_input(ErrorCode::Arguments, message).hint(hint)
}

/// On failure, the error or the help has already been printed.
pub fn parse() -> Result<Args, ExitCode> {
    let args = Args::try_parse().map_err(usage)?;
    let error = if let Some(flag) = on_both_sides(&args) {
        bad_arguments(
            format!("{flag} is given both before and after the command"),
            "put them all on one side",
        )
    } else if !args.except_region.is_empty() && args.region.iter().all(|name| name != Accounts::ALL) {
        bad_arguments(
            "--except-region needs --region all",
            "add that, or give --region for each region that you want",
        )
    } else {
        return Ok(args);
    };
    let output = Output::new(args.output, Flags::default());
    Err(fail(&output, args.verb.as_ref(), error))
}

/// Finds a flag given both before and after the verb, since clap would silently drop the first ones.
fn on_both_sides(args: &Args) -> Option<&'static str> {
    let given = |flag| {
        std::env::args_os().filter(|word| word.to_string_lossy().split('=').next() == Some(flag)).count()
    };
    let kept = [
        ("--profile", args.profile.len()),
        ("--region", args.region.len()),
        ("--except-region", args.except_region.len()),
        ("--endpoint-url", args.endpoint_url.iter().len()),
        ("--config", args.config.iter().len()),
    ];
    kept.into_iter().find(|(flag, kept)| given(flag) > *kept).map(|(flag, _)| flag)
}

fn usage(mut cause: clap::Error) -> ExitCode {
    let words: Vec<_> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    let command = Args::command();
    let verb = words.iter().map(String::as_str).find(|word| command.find_subcommand(word).is_some());
    let tip = tip(&cause, verb);
    if cause.use_stderr() && wants_json(&words) {
        let text = cause.to_string();
        let message = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
        let clap_tip = text.lines().find_map(|line| line.trim().strip_prefix("tip: "));
        let hint = tip.or(clap_tip).unwrap_or("see `refit --help`");
        let error = bad_arguments(message.split_whitespace().collect::<Vec<_>>().join(" "), hint);
        let document = Document::new(words.iter().any(|word| word == "--check") || verb == Some("plan"));
        return finish(&Output::new(Format::Json, Flags::default()), document, Err(error));
    }
    if let Some(tip) = tip {
        cause.remove(ContextKind::SuggestedSubcommand);
        cause.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    let _ = cause.print();
    ExitCode::from(if cause.use_stderr() { Exit::BadInput } else { Exit::Done } as u8)
}

/// A script that asked for JSON gets JSON, whatever else is wrong with its arguments.
fn wants_json(words: &[String]) -> bool {
    words.iter().any(|word| matches!(word.as_str(), "-ojson" | "-o=json" | "--output=json"))
        || words.windows(2).any(|pair| matches!(pair[0].as_str(), "-o" | "--output") && pair[1] == "json")
}

/// A better tip than clap has for an unexpected argument.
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
