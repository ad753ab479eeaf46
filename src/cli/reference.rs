//! The verbs that describe refit itself. They need no config, home or AWS.

use std::{fs, path::PathBuf, process::ExitCode};

use clap::{CommandFactory, Subcommand};
use clap_complete::Shell;

use super::{Args, Format, Output, fail};
use crate::{
    model::Problem,
    render::{Line, Tone},
    store::{self, request_file},
};

#[derive(Debug, Subcommand)]
pub enum Reference {
    /// Print the JSON Schema of request files, for editors
    #[command(after_help = "Example: refit schema > refit.schema.json")]
    Schema,
    /// Print the script that completes refit's commands in a shell
    #[command(after_help = "Example: refit completions fish > ~/.config/fish/completions/refit.fish")]
    Completions {
        /// The shell that will read it
        shell: Shell,
    },
    /// Write a man page for refit, and one for each command
    #[command(after_help = "Example: refit man ~/.local/share/man/man1")]
    Man {
        /// Where to put them; it is created if need be
        folder: PathBuf,
    },
}

pub fn reference(verb: &Reference, mut output: Output) -> ExitCode {
    // Each has one form, whatever -o says.
    output.format = Format::Table;
    match print(verb, &output).err().or_else(|| output.failure()) {
        Some(problem) => fail(&output, None, problem),
        None => ExitCode::SUCCESS,
    }
}

fn print(verb: &Reference, output: &Output) -> Result<(), Problem> {
    match verb {
        Reference::Schema => output.result_text(&request_file::schema()),
        Reference::Completions { shell } => {
            // The generator panics if a write fails, as one to a closed pipe would.
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Args::command(), "refit", &mut script);
            output.result_text(&String::from_utf8_lossy(&script));
        }
        Reference::Man { folder } => {
            fs::create_dir_all(folder)
                .and_then(|()| clap_mangen::generate_to(Args::command(), folder))
                .map_err(|error| store::cannot_write("output", "the man pages to", folder, &error))?;
            output.say(&[Line::of(Tone::Plain, format!("The man pages are in {}.", folder.display()))]);
        }
    }
    Ok(())
}
