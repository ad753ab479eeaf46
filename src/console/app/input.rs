//! Routes keys, pastes and the mouse to the top dialog, or else to the panes.

use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::layout::Position;

use super::App;
use crate::console::{
    dialog::{Input, Response},
    keymap::{Command, Place, is_interrupt, is_suspend},
    pane::Focus,
};

const ROWS_PER_NOTCH: usize = 3;

impl App {
    pub(super) fn on_event(&mut self, event: Event) {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.on_key(key),
            _ if self.too_small => {}
            Event::Paste(_) if self.dialogs.last().is_none_or(|dialog| dialog.place().is_some()) => {
                self.warn("Pasted text goes only into a filter or a field, so it was ignored.");
            }
            Event::Paste(text) => self.give(Input::Paste(text)),
            Event::Mouse(mouse) => self.on_mouse(mouse),
            _ => {}
        }
    }

    /// Where a key pressed now belongs. `None` while text is being typed.
    pub(super) fn place(&self) -> Option<Place> {
        match (self.dialogs.last(), self.panes.focus) {
            (Some(dialog), _) => dialog.place(),
            (None, Focus::Resources(kind)) => Some(Place::of(kind)),
            (None, Focus::History) => Some(Place::History),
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
        let command = match self.place() {
            Some(place) => self.known.keys.command(place, key),
            None => while_typing(key),
        };
        match command {
            // What cannot be seen cannot be worked.
            Some(Command::Quit) if self.too_small => self.quit(),
            _ if self.too_small => {}
            Some(command) if self.dialogs.is_empty() => self.command(command),
            Some(command) => self.give(Input::Command(command)),
            None if self.dialogs.is_empty() => self.explain(key),
            None => self.give(Input::Key(key)),
        }
    }

    /// For a key that belongs to another pane.
    fn explain(&mut self, key: KeyEvent) {
        let elsewhere = self.known.keys.bindings(key).find(|binding| binding.is_for_a_pane());
        if let Some(binding) = elsewhere {
            let pane = if binding.places.contains(&Place::Instances) { "Instances" } else { "History" };
            self.warn(format!("That key ({}) works in {pane}.", binding.name.replace('-', " ")));
        }
    }

    fn give(&mut self, input: Input) {
        let response = self
            .with_backdrop(|dialogs, behind| dialogs.last_mut().map(|dialog| dialog.input(input, behind)));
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
                Some(_) => notches.for_each(|command| self.give(Input::Command(command))),
                None => self.give(Input::Click(position)),
            };
        }
        if let Some((command, _)) =
            self.tabs.iter().find(|(_, area)| scroll.is_none() && area.contains(position))
        {
            return self.command(*command);
        }
        let list = self
            .panes
            .lists
            .iter()
            .find(|pane| pane.contains(position))
            .map(|pane| Focus::Resources(pane.kind));
        let Some(focus) = list.or(self.panes.history.contains(position).then_some(Focus::History)) else {
            return;
        };
        let was_focused = std::mem::replace(&mut self.panes.focus, focus) == focus;
        match (scroll, focus) {
            (Some(_), _) => notches.for_each(|command| self.command(command)),
            (None, Focus::Resources(kind)) => {
                if self.panes.of_mut(kind).click(position) && was_focused {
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
