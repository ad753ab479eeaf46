//! refit in a pseudo-terminal, and the screen that a person would see there.

use std::{
    fs::File,
    io::{Read, Write},
    num::NonZeroU16,
    os::unix::fs::OpenOptionsExt,
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc::{self, Receiver, RecvTimeoutError},
    },
    thread,
    time::Instant,
};

use nix::sys::termios::{self, LocalFlags, SetArg, SpecialCharacterIndices};
use portable_pty::{CommandBuilder, ExitStatus, MasterPty, PtySize};

use super::{DEADLINE, SPAWNING, Signal, send_signal};

pub mod key {
    pub const ENTER: &str = "\r";
    /// Wait for its effect before the next key, or the two are read as one Alt chord.
    pub const ESC: &str = "\x1b";
    pub const CTRL_C: &str = "\x03";
    pub const CTRL_D: &str = "\x04";
}

enum Event {
    Output(Vec<u8>),
    Exited(ExitStatus),
}

/// refit is killed when this is dropped, if it is still running.
pub struct Terminal {
    id: u32,
    /// `None` once closed.
    line: Option<(Box<dyn MasterPty + Send>, Box<dyn Write + Send>)>,
    closing: Arc<AtomicBool>,
    events: Receiver<Event>,
    parser: vt100::Parser,
    bytes: Vec<u8>,
    status: Option<ExitStatus>,
}

impl Terminal {
    /// Takes the command's program, arguments, folder and variables, and inherits none.
    pub fn spawn(command: &Command, columns: u16, rows: u16) -> Self {
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.cwd(command.get_current_dir().unwrap());
        builder.env_clear();
        for (name, value) in command.get_envs() {
            builder.env(name, value.unwrap());
        }
        let (master, mut child) = {
            let _alone = SPAWNING.lock().unwrap();
            let pair = portable_pty::native_pty_system().openpty(size(columns, rows)).unwrap();
            (pair.master, pair.slave.spawn_command(builder).unwrap())
        };
        let (id, (sender, events)) = (child.process_id().unwrap(), mpsc::channel());
        let closing = Arc::new(AtomicBool::new(false));
        let (mut reader, output, closed) =
            (master.try_clone_reader().unwrap(), sender.clone(), closing.clone());
        thread::spawn(move || {
            let mut buffer = [0; 1 << 14];
            while let Ok(length @ 1..) = reader.read(&mut buffer)
                && !closed.load(Ordering::SeqCst)
                && output.send(Event::Output(buffer[..length].to_vec())).is_ok()
            {}
        });
        thread::spawn(move || sender.send(Event::Exited(child.wait().unwrap())));
        let keyboard = master.take_writer().unwrap();
        let parser = vt100::Parser::new(cells(rows), cells(columns), 0);
        Self { id, line: Some((master, keyboard)), closing, events, parser, bytes: Vec::new(), status: None }
    }

    #[allow(dead_code, reason = "only the benchmark needs it")]
    pub fn id(&self) -> u32 {
        self.id
    }

    /// Types text, or one of [`key`].
    pub fn send(&mut self, keys: &str) -> &mut Self {
        let (_, keyboard) = self.line.as_mut().expect("the terminal is closed");
        keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn resize(&mut self, columns: u16, rows: u16) -> &mut Self {
        self.parser.set_size(cells(rows), cells(columns));
        self.master().resize(size(columns, rows)).unwrap();
        self
    }

    pub fn signal(&mut self, signal: Signal) -> &mut Self {
        send_signal(self.id, signal).unwrap();
        self
    }

    /// Hangs up, as when the window is closed or the SSH connection drops.
    pub fn close(&mut self) -> &mut Self {
        let name = self.master().tty_name().unwrap();
        let mut far_end = File::options().write(true).custom_flags(libc::O_NOCTTY).open(name).unwrap();
        // Otherwise the keyboard would type Enter and Ctrl-D as it is dropped.
        let mut modes = termios::tcgetattr(&far_end).unwrap();
        modes.control_chars[SpecialCharacterIndices::VEOF as usize] = 0;
        termios::tcsetattr(&far_end, SetArg::TCSANOW, &modes).unwrap();
        // The reading thread holds the line open until something wakes it.
        self.closing.store(true, Ordering::SeqCst);
        far_end.write_all(b" ").unwrap();
        self.line = None;
        self
    }

    /// The screen as of the last wait, one line a row.
    pub fn text(&self) -> String {
        let screen = self.screen();
        screen.rows(0, screen.size().1.get()).map(|row| format!("{}\n", row.trim_end())).collect()
    }

    pub fn screen(&self) -> &vt100::Screen {
        self.parser.screen()
    }

    /// All that refit had written by the last wait, escape codes included.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> &mut Self {
        self.wait_until(&format!("{text:?}"), |screen| screen.contains(text))
    }

    /// `condition` is given [`Self::text`], and `what` names it if the wait fails.
    #[track_caller]
    pub fn wait_until(&mut self, what: &str, condition: impl Fn(&str) -> bool) -> &mut Self {
        let deadline = Instant::now() + DEADLINE;
        while !condition(&self.text()) {
            assert!(self.receive(what, deadline), "refit ended before {what}:\n{}", self.text());
        }
        self
    }

    /// Waits for the exit and the last of the output.
    #[track_caller]
    pub fn exits(&mut self, code: u32) -> &mut Self {
        let deadline = Instant::now() + DEADLINE;
        while self.receive("the exit", deadline) {}
        let status = self.status.as_ref().unwrap();
        assert!(status.signal().is_none() && status.exit_code() == code, "{status}:\n{}", self.text());
        self
    }

    /// Whether a shell could be used again as it was. Call it after [`Self::exits`].
    #[track_caller]
    pub fn assert_restored(&self) {
        let (screen, modes) = (self.screen(), self.master().get_termios().unwrap().local_flags);
        assert!(!screen.alternate_screen(), "the alternate screen is still up");
        assert!(!screen.hide_cursor(), "the cursor is still hidden");
        assert!(!screen.bracketed_paste(), "bracketed paste is still on");
        assert_eq!(
            screen.mouse_protocol_mode(),
            vt100::MouseProtocolMode::None,
            "the mouse is still captured"
        );
        assert!(
            modes.contains(LocalFlags::ECHO | LocalFlags::ICANON | LocalFlags::ISIG),
            "still in raw mode"
        );
    }

    fn master(&self) -> &dyn MasterPty {
        self.line.as_ref().expect("the terminal is closed").0.as_ref()
    }

    /// False once there is nothing more to come.
    #[track_caller]
    fn receive(&mut self, awaited: &str, deadline: Instant) -> bool {
        let event = match deadline.checked_duration_since(Instant::now()) {
            Some(left) => self.events.recv_timeout(left),
            None => Err(RecvTimeoutError::Timeout),
        };
        match event {
            Ok(Event::Output(bytes)) => self.show(&bytes),
            Ok(Event::Exited(status)) => self.status = Some(status),
            Err(RecvTimeoutError::Disconnected) => return false,
            Err(RecvTimeoutError::Timeout) => panic!("gave up waiting for {awaited}:\n{}", self.text()),
        }
        true
    }

    fn show(&mut self, bytes: &[u8]) {
        const WHERE_IS_THE_CURSOR: &[u8] = b"\x1b[6n";
        let unread = self.bytes.len().saturating_sub(WHERE_IS_THE_CURSOR.len() - 1);
        self.parser.process(bytes);
        self.bytes.extend(bytes);
        let asked =
            self.bytes[unread..].windows(WHERE_IS_THE_CURSOR.len()).any(|it| it == WHERE_IS_THE_CURSOR);
        if asked && self.line.is_some() {
            let (row, column) = self.screen().cursor_position();
            self.send(&format!("\x1b[{};{}R", row + 1, column + 1));
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let exited = self.events.try_iter().any(|event| matches!(event, Event::Exited(_)));
        if self.status.is_none() && !exited {
            let _ = send_signal(self.id, Signal::SIGKILL);
        }
    }
}

fn size(cols: u16, rows: u16) -> PtySize {
    PtySize { rows, cols, ..PtySize::default() }
}

fn cells(count: u16) -> NonZeroU16 {
    NonZeroU16::new(count).unwrap()
}
