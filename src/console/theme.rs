//! How each tone looks. No meaning rests on colour alone, so the plain theme loses nothing.

use ratatui::style::{Color, Modifier, Style};

use crate::model::Colour;
use crate::render::Tone;
use crate::store::ThemeName;

/// Entries of the 256-colour palette, which unlike the first 16 look the same everywhere.
struct Palette {
    /// Text, background and the cursor's row. `None` leaves them to the terminal.
    background: Option<(u8, u8, u8)>,
    faint: u8,
    dim: u8,
    accent: u8,
    changed: u8,
    good: u8,
    warn: u8,
    bad: u8,
}

/// Mid-tones, which can be read on black and on white.
const MID_TONES: Palette = Palette {
    background: None,
    faint: 244,
    dim: 244,
    accent: 32,
    changed: 134,
    good: 29,
    warn: 166,
    bad: 161,
};
const DARK: Palette = Palette {
    background: Some((252, 234, 238)),
    faint: 240,
    dim: 246,
    accent: 75,
    changed: 177,
    good: 114,
    warn: 215,
    bad: 203,
};
const LIGHT: Palette = Palette {
    background: Some((235, 231, 189)),
    faint: 249,
    dim: 242,
    accent: 25,
    changed: 91,
    good: 28,
    warn: 130,
    bad: 160,
};

#[derive(Clone, Copy)]
pub(super) struct Theme(Option<&'static Palette>);

impl Theme {
    pub fn new(name: ThemeName) -> Self {
        Self(match name {
            ThemeName::Terminal => Some(&MID_TONES),
            ThemeName::Dark => Some(&DARK),
            ThemeName::Light => Some(&LIGHT),
            ThemeName::Plain => None,
        })
    }

    pub fn background(self) -> Style {
        match self.0.and_then(|palette| palette.background) {
            Some((text, back, _)) => Style::reset().fg(Color::Indexed(text)).bg(Color::Indexed(back)),
            None => Style::reset(),
        }
    }

    fn colour(self, pick: impl Fn(&Palette) -> u8, otherwise: Modifier) -> Style {
        self.0.map_or(otherwise.into(), |palette| Style::new().fg(Color::Indexed(pick(palette))))
    }

    pub fn tone(self, tone: Tone) -> Style {
        match tone {
            Tone::Plain => Style::new(),
            Tone::Strong => Style::new().bold(),
            Tone::Dim => self.colour(|it| it.dim, Modifier::DIM),
            Tone::Accent => self.colour(|it| it.accent, Modifier::BOLD),
            Tone::Changed => self.colour(|it| it.changed, Modifier::BOLD).bold(),
            Tone::Good => self.colour(|it| it.good, Modifier::empty()),
            Tone::Warn => self.colour(|it| it.warn, Modifier::BOLD),
            Tone::Bad => self.colour(|it| it.bad, Modifier::BOLD).bold(),
        }
    }

    pub fn border(self, focused: bool) -> Style {
        if focused {
            self.colour(|it| it.accent, Modifier::empty())
        } else {
            self.colour(|it| it.faint, Modifier::DIM)
        }
    }

    /// Laid over the row under the cursor.
    pub fn selected(self) -> Style {
        match self.0.and_then(|palette| palette.background) {
            Some((_, _, row)) => Style::new().bg(Color::Indexed(row)),
            None => Style::new().fg(Color::Reset).remove_modifier(Modifier::DIM).reversed(),
        }
    }

    /// Laid over the header of an account that a guard gives a colour.
    pub fn header(self, colour: Colour) -> Style {
        const WHITE: u8 = 231;
        const BLACK: u8 = 16;
        let (text, back) = match colour {
            Colour::Red => (WHITE, 124),
            Colour::Orange => (BLACK, 208),
            Colour::Yellow => (BLACK, 220),
            Colour::Green => (WHITE, 22),
            Colour::Blue => (WHITE, 25),
            Colour::Purple => (WHITE, 54),
        };
        match self.0 {
            Some(_) => Style::new().fg(Color::Indexed(text)).bg(Color::Indexed(back)),
            None => Style::new().remove_modifier(Modifier::DIM).reversed(),
        }
    }

    /// Laid over whatever is behind a dialog.
    pub fn dimmed(self) -> Style {
        self.background().patch(self.colour(|it| it.faint, Modifier::DIM))
    }
}
