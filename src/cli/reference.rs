//! The verbs that describe refit itself. They need no config, home or AWS.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
    process::ExitCode,
};

use clap::{Command, CommandFactory};
use clap_mangen::{
    Man,
    roff::{Roff, roman},
};

use super::{
    Args, Format, Output,
    args::{EXIT_STATUS, Reference},
    fail,
};
use crate::model::{Error, ErrorCode};
use crate::render::Tone;
use crate::store;
use crate::store::request_file;

const FILES: &str = "`refit doctor` shows where the config, the journal, the log and the cache are.";
const ENVIRONMENT: &str = "Credentials, the region and the endpoint come from the AWS SDK's usual variables and files, \
    such as AWS_PROFILE, AWS_REGION and AWS_ENDPOINT_URL. NO_COLOR turns colours off.";

pub fn reference(verb: &Reference, mut output: Output) -> ExitCode {
    // These verbs ignore -o.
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
            let failed = |error| store::cannot_write(ErrorCode::Output, "the man pages to", folder, &error);
            write_man_pages(folder).map_err(failed)?;
            output.note(Tone::Plain, format!("The man pages are in {}.", folder.display()));
        }
    }
    Ok(())
}

/// They come from the same definitions as the help.
fn write_man_pages(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut refit = Args::command().disable_help_subcommand(true);
    refit.build();
    let examples =
        |verb: &Command| verb.get_after_help().map(|text| text.to_string().replace("Example: ", ""));
    let all: Vec<_> = refit.get_subcommands().filter_map(examples).collect();
    let about_all = [("FILES", FILES), ("ENVIRONMENT", ENVIRONMENT)];
    write_page(folder, &refit, &format!("refit --demo\n{}", all.join("\n")), &about_all)?;
    refit.get_subcommands().try_for_each(|verb| {
        write_page(folder, verb, &examples(verb).unwrap_or_default(), &[("SEE ALSO", "refit(1)")])
    })
}

fn write_page(folder: &Path, command: &Command, examples: &str, last: &[(&str, &str)]) -> io::Result<()> {
    let man = Man::new(command.clone()).source(concat!("refit ", env!("CARGO_PKG_VERSION")));
    let page = &mut File::create(folder.join(man.get_filename()))?;
    man.render_title(page)?;
    man.render_name_section(page)?;
    // The library's own synopsis leaves out the values of flags.
    section(page, "SYNOPSIS", command.clone().render_usage().to_string().trim_start_matches("Usage: "))?;
    man.render_description_section(page)?;
    man.render_options_section(page)?;
    if command.has_subcommands() {
        man.render_subcommands_section(page)?;
    }
    section(page, "EXAMPLES", examples)?;
    section(page, "EXIT STATUS", EXIT_STATUS)?;
    last.iter().try_for_each(|(title, text)| section(page, title, text))
}

fn section(page: &mut impl Write, title: &str, text: &str) -> io::Result<()> {
    let mut roff = Roff::new();
    roff.control("SH", [title]);
    for line in text.lines() {
        roff.text([roman(line.trim())]).control("br", []);
    }
    roff.to_writer(page)
}
