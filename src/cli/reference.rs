//! The verbs that describe refit itself. They need no config, home or AWS.

use std::{fs, process::ExitCode};

use clap::CommandFactory;

use super::{Args, Format, Output, args::Reference, fail, man};
use crate::model::{Error, ErrorCode};
use crate::render::{Line, Tone};
use crate::store;
use crate::store::request_file;

pub fn reference(verb: &Reference, mut output: Output) -> ExitCode {
    // Each has one form, whatever -o says.
    output.format = Format::Table;
    match print(verb, &output).err().or_else(|| output.failure()) {
        Some(error) => fail(&output, None, error),
        None => ExitCode::SUCCESS,
    }
}

fn print(verb: &Reference, output: &Output) -> Result<(), Error> {
    match verb {
        Reference::Schema => output.result_text(&request_file::schema()),
        Reference::Completions { shell } => {
            // The generator panics if a write fails, as one to a closed pipe would.
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Args::command(), "refit", &mut script);
            output.result_text(&String::from_utf8_lossy(&script));
        }
        Reference::Man { folder } => {
            fs::create_dir_all(folder).and_then(|()| man::write_pages(folder)).map_err(|error| {
                store::cannot_write(ErrorCode::Output, "the man pages to", folder, &error)
            })?;
            output.say(&[Line::of(Tone::Plain, format!("The man pages are in {}.", folder.display()))]);
        }
    }
    Ok(())
}
