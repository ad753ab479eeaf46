//! Hands the terminal to another program: the AWS CLI, or the user's shell on a suspend.

use std::{io, process::Stdio};

use tokio::process::Command;

use super::message::{External, Message};
use crate::model::{Error, ErrorCode};
use crate::signals::{Signal, Signals};

/// Returns how it ended, or `None` if refit was terminated meanwhile.
pub(super) async fn run(external: External, signals: &mut Signals) -> Option<Message> {
    match external {
        External::Shell(arguments) => {
            let error = Error::failed(ErrorCode::Shell, "cannot open a shell");
            let if_missing = "install the AWS CLI and its Session Manager plugin";
            aws(&arguments, error, if_missing, signals).await.map(Message::ShellEnded)
        }
        External::Login(arguments) => {
            let error = Error::failed(ErrorCode::Credentials, "cannot sign in");
            aws(&arguments, error, "install the AWS CLI", signals).await.map(Message::LoginEnded)
        }
        External::Suspend => Some(Message::ShellEnded(suspend().await)),
    }
}

/// Stops the whole job, as the terminal would outside raw mode, and returns once it is continued.
/// `sh` sends the signal, since the standard library has no safe way to.
async fn suspend() -> Result<(), Error> {
    let stopped = Command::new("/bin/sh").args(["-c", "kill -s TSTP 0"]).status().await;
    stopped.map(drop).map_err(|error| Error::failed(ErrorCode::Terminal, "cannot suspend").cause(error))
}

async fn aws(
    arguments: &[String],
    error: Error,
    if_missing: &str,
    signals: &mut Signals,
) -> Option<Result<(), Error>> {
    // Capture stderr, since the console would draw over it at once.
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
            let stderr = Vec::from_iter(String::from_utf8_lossy(&output.stderr).split_whitespace()).join(" ");
            let cause = if stderr.is_empty() { format!("aws ended with {}", output.status) } else { stderr };
            Err(error.cause(cause))
        }
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
            Err(error.cause("the `aws` command is not on PATH").hint(if_missing))
        }
        Err(cause) => Err(error.cause(cause)),
    })
}
