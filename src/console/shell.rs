//! A shell on an instance, through the AWS CLI's Session Manager.

use std::{io, process::Stdio};

use crate::{
    model::Problem,
    signals::{Signal, Signals},
};

/// Waits for the shell to end. `None` if refit itself was told to end meanwhile.
pub(super) async fn open(arguments: &[String], signals: &mut Signals) -> Option<Result<(), Problem>> {
    let problem = Problem::failed("shell", "cannot open a shell");
    // Its errors are kept, since the console's screen would cover them at once.
    let child =
        tokio::process::Command::new("aws").args(arguments).stderr(Stdio::piped()).kill_on_drop(true).spawn();
    let mut ended = std::pin::pin!(async { child?.wait_with_output().await });
    let ended = loop {
        tokio::select! {
            biased;
            // Ctrl-C is meant for the shell.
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
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err(problem
            .cause("the `aws` command is not on PATH")
            .hint("install the AWS CLI and its Session Manager plugin")),
        Err(error) => Err(problem.cause(error)),
    })
}
