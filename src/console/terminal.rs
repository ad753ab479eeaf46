//! Puts the terminal in raw mode, and restores it exactly once however the console ends.

use std::{
    io::{self, BufWriter, Stdout},
    mem::ManuallyDrop,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread::JoinHandle,
    time::Duration,
};

use crossterm::{
    clipboard::CopyToClipboard,
    cursor::Show,
    event::{
        self, DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture, Event,
        MouseEvent,
        MouseEventKind::{Drag, Moved},
    },
    execute,
    terminal::{
        Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
    },
};
use ratatui::{Frame, Terminal, backend::CrosstermBackend};
use tokio::sync::mpsc::UnboundedSender;

use super::message::{Message, crashed};
use crate::model::{Error, ErrorCode};

/// How soon the input thread notices that it should hand the keyboard over.
const INPUT_POLL: Duration = Duration::from_millis(100);

/// Shared with the panic hook, which can run on any thread.
static TAKEN: AtomicBool = AtomicBool::new(false);

type Backend = CrosstermBackend<BufWriter<Stdout>>;

pub struct Screen {
    /// Its own drop prints an error, and so panics, when the terminal is gone.
    terminal: ManuallyDrop<Terminal<Backend>>,
    mouse: bool,
    outbox: UnboundedSender<Message>,
    input: Option<(Arc<AtomicBool>, JoinHandle<()>)>,
}

impl Screen {
    /// Sends input events to `outbox`, and a fatal error if any thread panics.
    pub fn enter(mouse: bool, outbox: UnboundedSender<Message>) -> io::Result<Self> {
        let (print_panic, broken) = (std::panic::take_hook(), outbox.clone());
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            print_panic(panic);
            let _ = broken.send(Message::Fatal(crashed()));
        }));
        let mut screen = Self { terminal: blank()?, mouse, outbox, input: None };
        screen.take()?;
        Ok(screen)
    }

    fn take(&mut self) -> io::Result<()> {
        enable_raw_mode()?;
        TAKEN.store(true, Ordering::SeqCst);
        execute!(io::stdout(), EnterAlternateScreen, Clear(ClearType::All), EnableBracketedPaste)?;
        if self.mouse {
            execute!(io::stdout(), EnableMouseCapture)?;
        }
        let (stop, outbox) = (Arc::new(AtomicBool::new(false)), self.outbox.clone());
        self.input = Some((stop.clone(), std::thread::spawn(move || forward_input(&stop, &outbox))));
        Ok(())
    }

    pub fn draw(&mut self, draw: impl FnOnce(&mut Frame<'_>)) -> io::Result<()> {
        // After a panic elsewhere, a frame would land on top of its message.
        if TAKEN.load(Ordering::SeqCst) {
            self.terminal.draw(draw)?;
        }
        Ok(())
    }

    /// Uses OSC 52, so that it reaches the user's clipboard over SSH too.
    pub fn copy(&self, text: &str) -> io::Result<()> {
        execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text))
    }

    /// Hands the terminal and the keyboard to another program.
    pub fn leave(&mut self) {
        if let Some((stop, thread)) = self.input.take() {
            stop.store(true, Ordering::SeqCst);
            let _ = thread.join();
        }
        restore();
    }

    pub fn reclaim(&mut self) -> io::Result<()> {
        self.terminal = blank()?;
        self.take()
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        // Not joined: on a terminal that has gone, the read may never return.
        if let Some((stop, _)) = &self.input {
            stop.store(true, Ordering::SeqCst);
        }
        restore();
    }
}

pub(super) fn unusable(error: io::Error) -> Error {
    Error::failed(ErrorCode::Terminal, "cannot use the terminal").cause(error)
}

fn blank() -> io::Result<ManuallyDrop<Terminal<Backend>>> {
    Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout())))
        .map(ManuallyDrop::new)
}

fn restore() {
    if TAKEN.swap(false, Ordering::SeqCst) {
        // A separate call, since on Windows it fails if the mouse was never captured.
        let _ = execute!(io::stdout(), DisableMouseCapture);
        let _ = execute!(io::stdout(), DisableBracketedPaste, LeaveAlternateScreen, Show);
        let _ = disable_raw_mode();
    }
}

fn forward_input(stop: &AtomicBool, outbox: &UnboundedSender<Message>) {
    while !stop.load(Ordering::SeqCst) {
        let message = match event::poll(INPUT_POLL).and_then(|ready| ready.then(event::read).transpose()) {
            Ok(None) => continue,
            Ok(Some(Event::Mouse(MouseEvent { kind: Moved | Drag(_), .. }))) => continue,
            Ok(Some(event)) => Message::Terminal(event),
            Err(error) => {
                let _ = outbox.send(Message::Fatal(unusable(error)));
                return;
            }
        };
        let _ = outbox.send(message);
    }
}
