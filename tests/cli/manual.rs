//! docs/commands.md and docs/requests.md, held against what they describe.

use clap::{CommandFactory, Parser};
use refit::cli::Args;
use refit::model::ErrorCode;
use refit::store;
use serde_json::Value;
use strum::IntoEnumIterator;

use super::{blocks, keys, sandbox, verbs};

const MANUAL: &str = include_str!("../../docs/commands.md");
const REQUESTS: &str = include_str!("../../docs/requests.md");

fn mentions(word: &str) -> bool {
    MANUAL.split(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter)).any(|it| it == word)
}

#[test]
fn every_verb_flag_and_choice_is_in_the_manual() {
    let root = Args::command();
    let mut words = verbs();
    for argument in root.get_subcommands().chain([&root]).flat_map(clap::Command::get_arguments) {
        words.extend(argument.get_long().map(|name| format!("--{name}")));
        words.extend(argument.get_short().map(|letter| format!("-{letter}")));
        if argument.get_action().takes_values() && !argument.is_hide_possible_values_set() {
            words.extend(argument.get_possible_values().iter().map(|value| value.get_name().to_owned()));
        }
    }
    assert!(words.contains(&"--skip-blocked".to_owned()), "the walk misses flags: {words:?}");
    words.retain(|word| !mentions(word));
    assert_eq!(words, [""; 0], "missing from docs/commands.md");
}

#[test]
fn every_example_in_the_manual_parses() {
    let pages = [MANUAL, include_str!("../../README.md")];
    let blocks = pages.iter().flat_map(|page| blocks(page, "sh"));
    let examples: Vec<_> = blocks.flat_map(str::lines).filter(|line| line.starts_with("refit ")).collect();
    assert!(!examples.is_empty());
    for example in examples {
        let words = shlex::split(example).unwrap().into_iter().take_while(|word| word != "|" && word != ">");
        assert_eq!(Args::try_parse_from(words).err().map(|error| error.to_string()), None, "{example}");
    }
}

#[test]
fn every_key_of_the_json_document_is_in_the_manual() {
    let sandbox = sandbox();
    let applied = sandbox.run("protect --name web-1 --stack billing --yes -o json").exits(0).json();
    let history = sandbox.run("history -o json").exits(0).json();
    let run = &history["runs"][0];
    let objects: [&Value; _] = [
        &history,
        run,
        &run["changes"][0],
        &run["changes"][0]["log"][0],
        &applied["instances"][0],
        &applied["stacks"][0],
    ];
    let keys = objects.into_iter().flat_map(|object| object.as_object().unwrap().keys());
    assert_eq!(
        keys.filter(|key| !mentions(key)).collect::<Vec<_>>(),
        [""; 0],
        "missing from docs/commands.md"
    );
}

#[test]
fn every_key_of_an_instance_table_is_in_the_manual() {
    let schema = sandbox().run("schema").exits(0).json();
    let tables = [
        "InstanceTable",
        "Network",
        "MetadataOptions",
        "LaunchTemplate",
        "Volume",
        "Ebs",
        "CpuOptions",
        "Placement",
    ];
    for table in tables.map(|name| &schema["$defs"][name]).into_iter().chain([&schema]) {
        assert_eq!(table["additionalProperties"], false);
        for key in keys(&table["properties"]) {
            let named = [format!("{key}`"), format!("`{key}.")].iter().any(|text| REQUESTS.contains(text));
            assert!(named, "docs/requests.md lacks {key}");
        }
    }
}

#[test]
fn every_request_file_in_the_manual_is_valid() {
    let (sandbox, examples) = (sandbox(), blocks(REQUESTS, "toml"));
    assert!(!examples.is_empty());
    for example in examples {
        assert_eq!(store::open(&sandbox.write("r.toml", example), Default::default()).err(), None);
    }
}

#[test]
fn the_manual_lists_exactly_the_error_codes() {
    let section = MANUAL.split("\n## ").find(|section| section.starts_with("Error codes")).unwrap();
    let listed = section.lines().filter_map(|row| row.strip_prefix("| `")?.split('`').next());
    assert_eq!(Vec::from_iter(listed), Vec::from_iter(ErrorCode::iter().map(|code| code.name())));
}
