//! Man pages, from the same definitions as the help.

use std::{
    fs::File,
    io::{self, Write},
    path::Path,
};

use clap::{Command, CommandFactory};
use clap_mangen::{
    Man,
    roff::{Roff, roman},
};

use super::{Args, args::EXIT_STATUS};

const FILES: &str = "`refit doctor` shows where the config, the journal, the log and the cache are.";
const ENVIRONMENT: &str = "Credentials, the region and the endpoint come from the AWS SDK's usual variables and files, \
    such as AWS_PROFILE, AWS_REGION and AWS_ENDPOINT_URL. NO_COLOR turns colours off.";

pub(super) fn write_pages(folder: &Path) -> io::Result<()> {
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
