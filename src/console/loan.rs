//! Runs what the terminal is lent to: the AWS CLI, or the operator's own shell.

use std::{io, process::Stdio};

use tokio::process::Command;

use super::message::{Loan, Message};
use crate::{
    model::{ErrorCode, Problem},
    signals::{Signal, Signals},
};

/// Gives word of how it ended. `None` if refit itself was told to end meanwhile.
pub(super) async fn run(loan: Loan, signals: &mut Signals) -> Option<Message> {
    match loan {
        Loan::Shell(arguments) => {
            let problem = Problem::failed(ErrorCode::Shell, "cannot open a shell");
            let if_missing = "install the AWS CLI and its Session Manager plugin";
            aws(&arguments, problem, if_missing, signals).await.map(Message::ShellEnded)
        }
        Loan::Login(arguments) => {
            let problem = Problem::failed(ErrorCode::Credentials, "cannot sign in");
            aws(&arguments, problem, "install the AWS CLI", signals).await.map(Message::LoginEnded)
        }
        Loan::Suspend => Some(Message::ShellEnded(suspend().await)),
    }
}

/// Stops the whole job, as the terminal would outside raw mode, and returns once it is continued.
/// `sh` sends the signal, since the standard library has no safe way to.
async fn suspend() -> Result<(), Problem> {
    let stopped = Command::new("/bin/sh").args(["-c", "kill -s TSTP 0"]).status().await;
    stopped.map(drop).map_err(|error| Problem::failed(ErrorCode::Terminal, "cannot suspend").cause(error))
}

async fn aws(
    arguments: &[String],
    problem: Problem,
    if_missing: &str,
    signals: &mut Signals,
) -> Option<Result<(), Problem>> {
    // Its errors are kept, since the console's screen would cover them at once.
    let child = Command::new("aws").args(arguments).stderr(Stdio::piped()).kill_on_drop(true).spawn();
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
