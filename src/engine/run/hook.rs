//! Runs one of the operator's commands, and shows its output as it comes.

use std::{
    io::{self, BufRead, BufReader, Read},
    process::{Command, ExitStatus, Stdio},
    time::Duration,
};

use tokio::{sync::mpsc, task::JoinHandle, time::Instant};

use super::{
    change::ChangeContext,
    error::{FailedStep, StepError},
};
use crate::model::{Action, Event, Hook, phrase::span};
use crate::plan;

const BETWEEN_HEALTH_TRIES: Duration = Duration::from_secs(5);
/// A longer line is shown in pieces.
const LINE_BYTES: u64 = 1_000;
/// After so many lines, one is shown each second.
const LINES_AT_ONCE: u64 = 200;
/// How long the last lines get to arrive. A process that the command left running may hold its output open.
const LAST_LINES: Duration = Duration::from_secs(2);

pub(super) async fn run_hook(
    cx: &mut ChangeContext<'_>,
    hook: Hook,
    must_finish: bool,
) -> Result<(), FailedStep> {
    let (hooks, action) = (&cx.run.session.hooks, Action::Hook(hook));
    let failed = |cause: String| StepError::Refused(action.clone(), cause);
    let Some(command) = hooks.command(hook) else {
        let error = if hook == Hook::Health {
            StepError::Halted("no command was given")
        } else {
            failed(format!("no --{hook} was given"))
        };
        return Err(error.may_have_acted(false));
    };
    let limit = hooks.timeout.unwrap_or_else(|| (action.policy().timeout)(cx.timeouts()));
    let began = Instant::now();
    let halt = |cx: &ChangeContext<'_>| cx.halt_reason().filter(|_| !must_finish && hook != Hook::After);
    let mut output = Output { began, shown: 0, hidden: 0, last: None };
    loop {
        let mut shell = Shell::start(command, &environment(cx, hook))
            .map_err(|cause| failed(format!("the shell did not start: {cause}")).may_have_acted(false))?;
        let ended = loop {
            let left = limit.saturating_sub(began.elapsed());
            if left.is_zero() || halt(cx).is_some() {
                break None;
            }
            tokio::select! {
                biased;
                Some(line) = shell.lines.recv() => output.show(cx, line).await,
                status = &mut shell.exit => break Some(status.unwrap_or_else(|cause| Err(cause.into()))),
                () = cx.run.control.pause(left) => {}
            }
        };
        shell.has_ended = ended.is_some();
        drop(shell);
        output.flush(cx).await;
        let cause = match ended {
            Some(Ok(status)) if status.success() => return Ok(()),
            Some(Ok(status)) => status
                .code()
                .map_or_else(|| format!("it ended with {status}"), |it| format!("it exited with {it}")),
            Some(Err(cause)) => cause.to_string(),
            None => format!("it was ended after {}", span(limit)),
        };
        if hook == Hook::Health && began.elapsed() < limit && halt(cx).is_none() {
            cx.show_wait(Some(format!("not healthy yet: {cause}"))).await;
            cx.run.control.pause(BETWEEN_HEALTH_TRIES.min(limit.saturating_sub(began.elapsed()))).await;
        }
        let error = match (halt(cx), hook) {
            (Some(reason), _) => StepError::Halted(reason),
            (None, Hook::Health) if began.elapsed() < limit => continue,
            (None, Hook::Health) => {
                failed(format!("the health hook did not pass in {}: {cause}", span(limit)))
            }
            (None, _) => failed(cause),
        };
        return Err(error.may_have_acted(true));
    }
}

fn environment(cx: &ChangeContext<'_>, hook: Hook) -> Vec<(&'static str, String)> {
    let own = [
        ("REFIT_HOOK", hook.to_string()),
        ("REFIT_RUN", cx.run.record.id.clone()),
        ("REFIT_ROLLBACK", cx.log.rolling_back.to_string()),
    ];
    plan::hook_facts(cx.change, &cx.seen.lookup()).into_iter().chain(own).collect()
}

/// Keeps a talkative command from flooding the screen and the memory.
struct Output {
    began: Instant,
    shown: u64,
    hidden: u64,
    last: Option<String>,
}

impl Output {
    async fn show(&mut self, cx: &mut ChangeContext<'_>, line: String) {
        self.hidden += u64::from(self.last.replace(line).is_some());
        if self.shown < LINES_AT_ONCE + self.began.elapsed().as_secs() {
            self.shown += 1;
            self.flush(cx).await;
        }
    }

    /// The last line is always shown, since it tends to say what went wrong.
    async fn flush(&mut self, cx: &mut ChangeContext<'_>) {
        let hidden = (self.hidden > 0).then(|| format!("… {} more lines", std::mem::take(&mut self.hidden)));
        for line in hidden.into_iter().chain(self.last.take()) {
            cx.report(Event::Note(line)).await;
        }
    }
}

/// A command under way. Dropping it before it has ended kills it, with all that it started.
struct Shell {
    pid: u32,
    /// From stdout and stderr alike.
    lines: mpsc::Receiver<String>,
    exit: JoinHandle<io::Result<ExitStatus>>,
    has_ended: bool,
}

impl Shell {
    fn start(text: &str, environment: &[(&str, String)]) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let mut child = (shell(text).envs(environment.iter().cloned()))
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .spawn()?;
        let ((sender, lines), (reading, all_read)) = (mpsc::channel(64), std::sync::mpsc::channel::<()>());
        std::thread::spawn(move || {
            let (mut reader, mut line, _reading) = (BufReader::new(reader), Vec::new(), reading);
            while (&mut reader).take(LINE_BYTES).read_until(b'\n', &mut line).is_ok_and(|bytes| bytes > 0) {
                // It reads on when nobody listens, so that a process left running is not killed by a closed pipe.
                let _ = sender.blocking_send(String::from_utf8_lossy(&line).trim_end().to_owned());
                line.clear();
            }
        });
        let pid = child.id();
        let exit = tokio::task::spawn_blocking(move || {
            child.wait().inspect(|_| _ = all_read.recv_timeout(LAST_LINES))
        });
        Ok(Self { pid, lines, exit, has_ended: false })
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        if !self.has_ended {
            kill(self.pid);
        }
    }
}

/// In a process group of its own, so that Ctrl-C reaches only refit, which decides what must finish.
#[cfg(unix)]
fn shell(text: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    std::os::unix::process::CommandExt::process_group(command.args(["-c", text]), 0);
    command
}

#[cfg(unix)]
fn kill(pid: u32) {
    use nix::{sys::signal, unistd::Pid};
    let _ = i32::try_from(pid).map(|pid| signal::killpg(Pid::from_raw(pid), signal::SIGKILL));
}

/// Not `cmd`, which would read a variable's value as part of the command.
#[cfg(windows)]
fn shell(text: &str) -> Command {
    let mut command = Command::new("powershell");
    command.args(["-NoProfile", "-NonInteractive", "-Command", text]);
    command
}

#[cfg(windows)]
fn kill(pid: u32) {
    let _ = Command::new("taskkill").args(["/T", "/F", "/PID", &pid.to_string()]).output();
}
