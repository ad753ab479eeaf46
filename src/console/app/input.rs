//! Routes keys, pastes and the mouse to the top dialog, or else to the panes.

use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::layout::Position;

use super::App;
use crate::console::{
    dialog::{Input, Response},
    keymap::{Command, Mode, is_interrupt, is_suspend},
    pane::Focus,
};

const ROWS_PER_NOTCH: usize = 3;

impl App {
    pub(super) fn on_event(&mut self, event: Event) {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.on_key(key),
            _ if self.too_small => {}
            Event::Paste(_) if self.dialogs.last().is_none_or(|dialog| dialog.mode().is_some()) => {
                self.warn("Pasted text goes only into a filter or a field, so it was ignored.");
            }
            Event::Paste(text) => self.send_to_dialog(Input::Paste(text)),
            Event::Mouse(mouse) => self.on_mouse(mouse),
            _ => {}
        }
    }

    /// `None` while text is being typed.
    pub(super) fn mode(&self) -> Option<Mode> {
        match (self.dialogs.last(), self.panes.focus) {
            (Some(dialog), _) => dialog.mode(),
            (None, Focus::Resources(kind)) => Some(Mode::of(kind)),
            (None, Focus::Advice) => Some(Mode::Instances),
            (None, Focus::History) => Some(Mode::History),
        }
    }

    fn on_key(&mut self, key: KeyEvent) {
        self.notices.current = None;
        if is_interrupt(key) {
            return self.interrupt();
        }
        if is_suspend(key) {
            return self.suspend();
        }
        let command = match self.mode() {
            Some(place) => self.state.keys.command(place, key),
            None => while_typing(key),
        };
        match command {
            // In a window that is too small to draw, only quitting works.
            Some(Command::Quit) if self.too_small => self.quit(),
            _ if self.too_small => {}
            Some(command) if self.dialogs.is_empty() => self.command(command),
            Some(command) => self.send_to_dialog(Input::Command(command)),
            None if self.dialogs.is_empty() => self.explain(key),
            None => self.send_to_dialog(Input::Key(key)),
        }
    }

    /// Says where a key works, if it belongs to another pane.
    fn explain(&mut self, key: KeyEvent) {
        let elsewhere = self.state.keys.bindings(key).find(|binding| binding.is_for_a_pane());
        if let Some(binding) = elsewhere {
            let pane = Self::pane_of(binding.command).tab().1;
            self.warn(format!("That key ({}) works in {pane}.", binding.name.replace('-', " ")));
        }
    }

    fn send_to_dialog(&mut self, input: Input) {
        let response = self.with_dialogs(|dialogs, app| Some(dialogs.last_mut()?.input(input, app)));
        if matches!(response, Some(Response::Close | Response::CloseAnd(_))) {
            self.dialogs.pop();
            self.review_waits &= !self.dialogs.is_empty();
        }
        if let Some(Response::Do(intent) | Response::CloseAnd(intent)) = response {
            self.perform(intent);
        }
    }

    fn on_mouse(&mut self, mouse: MouseEvent) {
        let position = Position::new(mouse.column, mouse.row);
        let scroll = match mouse.kind {
            MouseEventKind::ScrollUp => Some(Command::Up),
            MouseEventKind::ScrollDown => Some(Command::Down),
            MouseEventKind::Down(MouseButton::Left) => None,
            _ => return,
        };
        let notches = std::iter::repeat_n(scroll, ROWS_PER_NOTCH).flatten();
        if !self.dialogs.is_empty() {
            return match scroll {
                Some(_) => notches.for_each(|command| self.send_to_dialog(Input::Command(command))),
                None => self.send_to_dialog(Input::Click(position)),
            };
        }
        let clicked_tab = self.tabs.iter().find(|(_, area)| scroll.is_none() && area.contains(position));
        if let Some((command, _)) = clicked_tab {
            return self.command(*command);
        }
        let Some(focus) = self.panes.at(position) else { return };
        let was_focused = std::mem::replace(&mut self.panes.focus, focus) == focus;
        match (scroll, focus) {
            (Some(_), _) => notches.for_each(|command| self.command(command)),
            (None, Focus::Resources(_) | Focus::Advice) => {
                if self.panes.list_mut().click(position) && was_focused {
                    self.command(Command::Open);
                }
            }
            (None, Focus::History) => self.panes.history.click(position),
        }
    }
}

/// These keys are fixed, since the key map's letters are text here.
fn while_typing(key: KeyEvent) -> Option<Command> {
    match (key.code, key.modifiers) {
        (KeyCode::Enter, _) => Some(Command::Open),
        (KeyCode::Esc, _) => Some(Command::Back),
        (KeyCode::Up, _) | (KeyCode::Char('p'), KeyModifiers::CONTROL) => Some(Command::Up),
        (KeyCode::Down, _) | (KeyCode::Char('n'), KeyModifiers::CONTROL) => Some(Command::Down),
        (KeyCode::PageUp, _) => Some(Command::PageUp),
        (KeyCode::PageDown, _) => Some(Command::PageDown),
        _ => None,
    }
}
