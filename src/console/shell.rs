//! Lends the terminal to the AWS CLI: for a shell on an instance, or to sign in.

use std::{io, process::Stdio};

use crate::{
    model::Problem,
    signals::{Signal, Signals},
};

pub(super) async fn open(arguments: &[String], signals: &mut Signals) -> Option<Result<(), Problem>> {
    let problem = Problem::failed("shell", "cannot open a shell");
    run(arguments, problem, "install the AWS CLI and its Session Manager plugin", signals).await
}

pub(super) async fn log_in(arguments: &[String], signals: &mut Signals) -> Option<Result<(), Problem>> {
    run(arguments, Problem::failed("credentials", "cannot sign in"), "install the AWS CLI", signals).await
}

/// Waits for the command to end. `None` if refit itself was told to end meanwhile.
async fn run(
    arguments: &[String],
    problem: Problem,
    if_missing: &str,
    signals: &mut Signals,
) -> Option<Result<(), Problem>> {
    // Its errors are kept, since the console's screen would cover them at once.
    let child =
        tokio::process::Command::new("aws").args(arguments).stderr(Stdio::piped()).kill_on_drop(true).spawn();
    let mut ended = std::pin::pin!(async { child?.wait_with_output().await });
    let ended = loop {
        tokio::select! {
            biased;
            // Ctrl-C is meant for the command.
            signal = signals.next() => if signal == Signal::Terminate { return None },
            ended = &mut ended => break ended,
        }
    };
    Some(match ended {
        Ok(output) if output.status.success() => Ok(()),
        Ok(output) => {
            let said =
                String::from_utf8_lossy(&output.stderr).split_whitespace().collect::<Vec<_>>().join(" ");
            Err(problem.cause(if said.is_empty() {
                format!("aws ended with {}", output.status)
            } else {
                said
            }))
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Err(problem.cause("the `aws` command is not on PATH").hint(if_missing))
        }
        Err(error) => Err(problem.cause(error)),
    })
}
