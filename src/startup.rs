//! Wires the config, real or simulated AWS, and a front end together.

use std::{fs, io, process::ExitCode, sync::Mutex};

use crate::cli::{Args, Demo, Format, Output, Verb};
use crate::engine::{Accounts, CallLog, Keyring, Pacer, Setup, SignIn, Source};
use crate::model::{Error, ErrorCode, Hooks, Identity, Suggestion, remedy};
use crate::query::Filter;
use crate::signals::Signals;
use crate::sim::{Fleet, FleetError, Seed, Sim};
use crate::store::{Config, Journal, Paths, Warnings};
use crate::{cli, console, store};

/// The profile, the state file and the first fleet of each.
const DEMO_ACCOUNTS: [(&str, &str, Seed); 2] =
    [("demo", "cloud.json", Fleet::demo), ("demo-test", "cloud-test.json", Fleet::demo_test)];

/// The allocator keeps a page of a listing's worth of memory for each thread that has parsed one.
const WORKERS: usize = 2;

pub fn main() -> ExitCode {
    let mut args = match cli::parse() {
        Ok(args) => args,
        Err(status) => return status,
    };
    let (output, verb) = (Output::new(args.output, args.flags()), args.verb.take());
    if let Some(Verb::Reference(verb)) = &verb {
        return cli::reference(verb, output);
    }
    let runtime =
        match tokio::runtime::Builder::new_multi_thread().worker_threads(WORKERS).enable_all().build() {
            Ok(runtime) => runtime,
            Err(cause) => return cli::fail(&output, verb.as_ref(), cannot_start(cause)),
        };
    let status = runtime.block_on(async {
        let (setup, config, signals) = match prepare(&args, verb.is_none()) {
            Ok(prepared) => prepared,
            Err(error) => return cli::fail(&output, verb.as_ref(), error),
        };
        let accounts = Accounts::new(&args.profile, &args.regions());
        match verb {
            Some(verb) => cli::run(verb, output, setup, accounts, config.rollout, signals).await,
            None if output.format != Format::Table => {
                let hint = remedy!["try ", Suggestion::Refit("list instances -o json".into())];
                cli::fail(&output, None, cli::bad_arguments("-o needs a command", hint))
            }
            None => match console::run(setup, accounts, config, signals).await {
                Ok(summary) => {
                    output.say(&summary);
                    ExitCode::SUCCESS
                }
                Err(error) => cli::fail(&output, None, error),
            },
        }
    });
    runtime.block_on(cli::wait_for_cleanup());
    // Reads that nobody waits for any more must not hold up the exit.
    runtime.shutdown_background();
    status
}

fn prepare(args: &Args, for_console: bool) -> Result<(Setup, Config, Signals), Error> {
    // First, since until then a write past `ulimit -f` would kill the process.
    let signals = Signals::listen().map_err(cannot_start)?;
    let mut paths = Paths::locate()?;
    paths.config = args.config.clone().unwrap_or(paths.config);
    let config = Config::load(&paths.config, args.config.is_some())?;
    if for_console {
        check_filters(&config)?;
    }
    let warnings = Warnings::default();
    let source = match args.demo {
        Some(demo) => {
            paths = paths.subfolder("demo");
            demo_source(args, demo, &paths, &warnings)?
        }
        None => Source::Environment(choice(args)),
    };
    if let Err(error) = start_log(&paths) {
        warnings.note(store::cannot_write(ErrorCode::Data, "the log", &paths.log(), &error));
    }
    let setup = Setup {
        source,
        paths,
        read_only: args.read_only || config.read_only,
        timeouts: config.timeouts,
        // The config's commands are written for real instances, and a made-up address may be one of those.
        hooks: if args.demo.is_some() { Hooks::default() } else { config.hooks.clone() },
        calls: CallLog::default(),
        warnings,
        pacer: Pacer::new(config.pacing),
        keyring: Keyring::default(),
        guards: config.guards.clone(),
        advice: config.advice.clone(),
        // The demo has no part in a real team.
        team: config.team.clone().filter(|_| args.demo.is_none()),
    };
    Ok((setup, config, signals))
}

fn check_filters(config: &Config) -> Result<(), Error> {
    for (name, text) in &config.filters {
        if let Some(error_text) = Filter::parse(text).error_text() {
            let message = format!("cannot use the filter {name} in the config");
            let hint = "mend it under [filters]; it is written as in the console's filter bar";
            return Err(Error::bad_input(ErrorCode::Config, message).cause(error_text).hint(hint));
        }
    }
    Ok(())
}

fn demo_source(args: &Args, demo: Demo, paths: &Paths, warnings: &Warnings) -> Result<Source, Error> {
    if args.endpoint_url.is_some() {
        let hint = "leave out one or the other";
        return Err(cli::bad_arguments("the demo takes no --endpoint-url", hint));
    }
    let starts_over = demo == Demo::Fresh && paths.data.exists();
    if starts_over && let Some(run) = Journal::any_live_run(&paths.data) {
        return Err(Error::refused(ErrorCode::Busy, "cannot start the demo over")
            .cause(format!("run {run} is still running in another process"))
            .hint("wait for it to end, or use --demo to keep the state"));
    }
    let cleared = if starts_over { fs::remove_dir_all(&paths.data) } else { Ok(()) };
    let mut usable = cleared.and_then(|()| paths.create_data());
    let mut profiles = Vec::new();
    for (profile, file, seed) in DEMO_ACCOUNTS {
        let path = paths.data.join(file);
        let sim = match usable.is_ok().then(|| Sim::persistent_from(&path, seed)) {
            Some(Err(FleetError::Io { source, .. })) => {
                usable = Err(source);
                seed().map(Sim::new)
            }
            opened => opened.unwrap_or_else(|| seed().map(Sim::new)),
        };
        let config = sim.map(|sim| sim.sdk_config()).map_err(|error| {
            Error::failed(ErrorCode::Demo, format!("cannot open the demo in {}", paths.data.display()))
                .cause(error)
                .hint("`refit --demo=fresh` starts it over")
        })?;
        let prices = "illustrative prices".into();
        profiles.push((config, Identity { profile: profile.into(), prices, ..Identity::default() }));
    }
    if let Err(cause) = usable {
        let path = paths.data.join(DEMO_ACCOUNTS[0].1);
        warnings.note(store::cannot_write(ErrorCode::Data, "the demo's state", &path, &cause).hint(
            "the demo starts afresh, and can be browsed but not changed; check the disk's free space and the folder's permissions",
        ));
    }
    Ok(Source::Builtin { flag: "--demo", profiles: profiles.into(), choice: choice(args) })
}

fn choice(args: &Args) -> SignIn {
    SignIn {
        profile: args.profile.first().cloned(),
        region: Accounts::first_region(&args.region),
        endpoint_url: args.endpoint_url.clone(),
    }
}

/// Only refit's own events are kept: the SDK's can hold requests, and so credentials.
fn start_log(paths: &Paths) -> io::Result<()> {
    use tracing_subscriber::{filter::Targets, fmt, layer::SubscriberExt};
    let file = paths.open_log()?;
    let lines = fmt::layer().with_writer(Mutex::new(file)).with_target(false).log_internal_errors(false);
    let own_events = Targets::new().with_target("refit", tracing::Level::INFO);
    let subscriber = tracing_subscriber::registry().with(own_events).with(lines);
    let _ = tracing::subscriber::set_global_default(subscriber);
    Ok(())
}

fn cannot_start(error: io::Error) -> Error {
    Error::failed(ErrorCode::System, "cannot start").cause(error)
}
