//! Lays out the window, and draws a frame.

use ratatui::{
    Frame,
    layout::{
        Constraint::{Fill, Length, Percentage},
        Layout, Margin, Rect,
    },
};

use super::{App, staging::Staging};
use crate::console::{
    keymap::{Command, KeyMap},
    live_plan::LivePlan,
    pane::{Focus, Panes, Scene, details},
    widget::{Canvas, busy, dotted, error_lines, hint_line},
};
use crate::kinds::{Kind, Resource};
use crate::model::{Error, Renewal};
use crate::render::{self, Line, Tone};

const MIN_SIZE: (u16, u16) = (60, 16);
/// From this size on, all the panes show at once.
const LARGE: (u16, u16) = (110, 30);
/// From this width on, the details stand beside the lists.
const VERY_WIDE: u16 = 200;
const SIDE_WIDTH: u16 = 72;
const MAX_NOTICE_ROWS: usize = 3;

/// Where each pane goes. An empty area hides it.
#[derive(Default)]
struct Areas {
    main: Rect,
    lower: Rect,
    side: Rect,
}

impl App {
    pub fn draw(&mut self, frame: &mut Frame<'_>) {
        self.recompute();
        self.continue_held();
        self.missed.clear();
        let area = frame.area();
        let mut canvas = Canvas::new(frame.buffer_mut(), self.theme);
        canvas.clear(area);
        self.too_small = area.width < MIN_SIZE.0 || area.height < MIN_SIZE.1;
        if self.too_small {
            let ((min_width, min_height), Rect { width, height, .. }) = (MIN_SIZE, area);
            let needs = format!("refit needs {min_width}×{min_height}, and has {width}×{height}");
            let asked = self.dialogs.last().is_some_and(|it| it.asks_to_quit());
            let quit =
                Line::of(Tone::Dim, if asked { "Ctrl-C discards what is staged." } else { "Ctrl-C quits." });
            canvas.lines(area, [Line::of(Tone::Warn, format!("The window is too small: {needs}.")), quit]);
            return;
        }
        self.draw_window(&mut canvas, area);
        if let Some(caret) = canvas.caret {
            frame.set_cursor_position(caret);
        }
    }

    fn draw_window(&mut self, canvas: &mut Canvas<'_>, area: Rect) {
        let padded = |area: Rect| area.inner(Margin::new(1, 0));
        let width = usize::from(padded(area).width);
        let wrapped = |line: Option<Line>| {
            let mut rows: Vec<_> = line.iter().flat_map(|line| line.wrapped(width)).collect();
            if rows.len() > MAX_NOTICE_ROWS {
                rows.truncate(MAX_NOTICE_ROWS);
                let last = rows.pop().map(|last| last.plain(" …").truncated(width));
                rows.extend(last);
            }
            rows
        };
        let run_or_profile = self.unfinished_banner().or_else(|| self.failed_profile_banner());
        let signed_out = self.signed_out_banner().or_else(|| self.cached_only_banner());
        let banner = [wrapped(signed_out), wrapped(run_or_profile)].concat();
        let notice = wrapped(self.notices.current.clone().map(|(line, _)| line));
        let bar = self.dialogs.iter().any(|dialog| dialog.is_bar());
        let (banner_rows, notice_rows) = (Length(banner.len() as u16), Length(notice.len() as u16));
        let heights = [Length(1), banner_rows, Fill(1), notice_rows, Length(bar.into()), Length(1)];
        let [header, banner_area, body, notice_area, bar_area, footer] =
            Layout::vertical(heights).areas(area);

        let (left, right) = self.header(width);
        canvas.line(padded(header), left);
        canvas.line_right(padded(header), right);
        if let Some(colour) = self.current_guard().colour {
            canvas.paint(header, canvas.theme.header(colour));
        }
        canvas.lines(padded(banner_area), banner);
        self.draw_panes(canvas, body, area);
        self.with_dialogs(|dialogs, app| {
            for dialog in dialogs {
                canvas.caret = None;
                if !dialog.is_bar() {
                    canvas.paint(body, canvas.theme.dimmed());
                }
                dialog.draw(canvas, if dialog.is_bar() { padded(bar_area) } else { body }, app);
            }
        });
        canvas.lines(padded(notice_area), notice);
        canvas.line(padded(footer), hint_line(&self.hints(), width));
    }

    /// Sizes come from the whole `window`, so that a notice does not move the panes about.
    fn areas(&self, body: Rect, window: Rect) -> Areas {
        let (wide, tall) = (window.width >= LARGE.0, window.height >= LARGE.1);

        let history = self.panes.focus == Focus::History;
        if self.panes.focus == Focus::Advice {
            let [main, below] =
                Layout::vertical([Fill(1), Length(((window.height - 2) / 2).min(15))]).areas(body);
            let [lower, side] =
                Layout::horizontal([Percentage(if wide { 60 } else { 100 }), Fill(1)]).areas(below);
            return Areas { main, lower, side };
        }
        if tall && window.width >= VERY_WIDE {
            let [lists, side] = Layout::horizontal([Fill(1), Length(SIDE_WIDTH)]).areas(body);
            let top = if history { Percentage(100) } else { Length((window.height - 2) * 7 / 10) };
            let [main, lower] = Layout::vertical([top, Fill(1)]).areas(lists);
            return Areas { main, lower, side };
        }
        if tall {
            let top = if history { Percentage(35) } else { Length((window.height - 2) * 3 / 5) };
            let [main, below] = Layout::vertical([top, Fill(1)]).areas(body);
            let [lower, side] =
                Layout::horizontal([Percentage(if wide && !history { 45 } else { 0 }), Fill(1)]).areas(below);
            return Areas { main, lower, side };
        }
        let staging = &self.state.staging;
        let (most, width) = (window.height / 3 + 1, body.width.saturating_sub(4).into());
        let lines = staging.live.groups.iter().flat_map(|group| group.brief(width)).take(most.into()).count();
        let strip = if staging.draft.is_empty() || history { 0 } else { (lines.max(1) as u16 + 2).min(most) };
        let [main, side] = Layout::vertical([Fill(1), Length(strip)]).areas(body);
        Areas { main, side, ..Areas::default() }
    }

    fn draw_panes(&mut self, canvas: &mut Canvas<'_>, body: Rect, window: Rect) {
        self.panes.hide();
        self.tabs.clear();
        if !self.has_rows_to_show() {
            return self.draw_sign_in(canvas, body);
        }
        let areas = self.areas(body, window);
        let (lookup, scope) = (self.state.cache.lookup(), self.current_scope());
        let scene = self.state.scene(&lookup, &scope);
        let focus = self.panes.focus;
        let (charts, areas) = match focus {
            Focus::Advice => (areas.lower, Areas { lower: Rect::default(), ..areas }),
            _ => (Rect::default(), areas),
        };
        let main = if areas.lower.is_empty() { focus } else { Focus::Resources(Kind::Instance) };
        let lower = (!areas.lower.is_empty()).then_some(Focus::Resources(self.panes.lower));
        // A hidden pane gets a tab on the frame where it would open.
        let unseen = Focus::all().into_iter().filter(|pane| *pane != main && Some(*pane) != lower);
        let (below, above): (Vec<_>, Vec<_>) =
            unseen.partition(|pane| lower.is_some() && matches!(pane, Focus::Resources(_)));
        let above = tabs(&above, areas.main, scene.keys, &mut self.tabs);
        let below = tabs(&below, areas.lower, scene.keys, &mut self.tabs);
        match main {
            Focus::Resources(kind) => {
                self.panes.of_mut(kind).draw(canvas, areas.main, scene, focus == main, above)
            }
            Focus::Advice => {
                self.panes.list_mut().draw(canvas, areas.main, scene, true, above);
                self.panes.list().draw_charts(canvas, charts, scene, areas.side.is_empty());
            }
            Focus::History => self.panes.history.draw(canvas, areas.main, scene, above),
        }
        if !areas.lower.is_empty() {
            self.panes.of_mut(self.panes.lower).draw(canvas, areas.lower, scene, focus != main, below);
        }
        if !areas.side.is_empty() {
            lookup.within(&scope, || draw_side(canvas, areas.side, &self.panes, &self.state.staging, scene));
        }
        self.missed.extend(lookup.needs());
    }

    fn draw_sign_in(&self, canvas: &mut Canvas<'_>, body: Rect) {
        let inner = canvas.dialog(body, "Sign in").inner(Margin::new(0, 1));
        // The banner's advice replaces the error's hint, which is worded for the command line.
        let offered = self.auth.signed_out.iter().any(|it| it.renewal != Renewal::Elsewhere);
        let error = self.auth.error.clone().map(|it| Error { hint: it.hint.filter(|_| !offered), ..it });
        let mut lines = error.map(|error| error_lines(&error, &[])).unwrap_or_default();
        lines.extend((!lines.is_empty()).then(Line::default));
        let key = self.key(Command::Switch);
        lines.push(if self.auth.is_signing_in() {
            busy(self.state.now, " Asking AWS whose credentials these are…")
        } else if self.state.staging.draft.is_empty() {
            Line::of(Tone::Dim, format!("  Press {key} to choose a profile or a region."))
        } else {
            Line::of(Tone::Dim, "  What you staged is kept.")
        });
        canvas.lines(inner, lines);
    }
}

/// The tabs for the top right of `frame`. Adds the clickable area of each to `targets`.
fn tabs(panes: &[Focus], frame: Rect, keys: &KeyMap, targets: &mut Vec<(Command, Rect)>) -> Line {
    let tabs = panes.iter().map(|pane| pane.tab());
    let (commands, hints): (Vec<_>, Vec<_>) = tabs.map(|(it, name)| (it, keys.hint(it, name))).unzip();
    let mut right = frame.right().saturating_sub(2);
    for (command, hint) in commands.into_iter().zip(&hints).rev() {
        let width = hint_line(std::slice::from_ref(hint), usize::MAX).width() as u16;
        targets.push((command, Rect { x: right.saturating_sub(width), width, height: 1, ..frame }));
        right = right.saturating_sub(width + 2);
    }
    hint_line(&hints, usize::MAX)
}

/// The run under the cursor, the diff of what is staged, or the details of the row.
fn draw_side(canvas: &mut Canvas<'_>, area: Rect, panes: &Panes, staging: &Staging, scene: Scene<'_>) {
    let current = panes.list().current();
    let (title, more, lines): (_, _, Box<dyn Iterator<Item = Line>>) = if panes.focus == Focus::History {
        let lines =
            panes.history.current().map(|run| panes.history.record(&run.id, scene)).unwrap_or_default();
        (Line::of(Tone::Plain, "Run"), Command::Open, Box::new(lines.into_iter()))
    } else if panes.focus == Focus::Advice && current.is_none_or(|it| staging.draft.get(it.key()).is_none()) {
        (Line::of(Tone::Plain, "Why"), Command::Open, Box::new(panes.list().reasons(scene).into_iter()))
    } else if staging.draft.is_empty() {
        let lines = current.map(|resource| details(resource, scene)).unwrap_or_default();
        let title = current.map_or("Details", Resource::label);
        (Line::of(Tone::Plain, title), Command::Open, Box::new(lines.into_iter()))
    } else {
        // The row under the cursor comes first, so that what was just staged is in view.
        let (own, others): (Vec<_>, Vec<_>) =
            staging.live.groups.iter().partition(|group| current.is_some_and(|it| group.has(it.key())));
        let width = area.width.saturating_sub(4).into();
        let lines = own.into_iter().chain(others).flat_map(move |group| group.brief(width));
        let empty = match (staging.live.is_final(), staging.live.failed.is_empty()) {
            (false, _) => "Reading…",
            (true, true) => "What is staged would change nothing.",
            (true, false) => "What is staged cannot be planned. The review says why.",
        };
        let lines = lines.chain(staging.live.groups.is_empty().then(|| Line::of(Tone::Dim, empty)));
        let cost = render::diff::cost(&staging.live.plan, &LivePlan::consent(), &scene.identity.prices);
        let blocked = staging.live.plan.changes.iter().filter(|change| change.has_blocker()).count();
        let blocked = (blocked > 0).then(|| Line::of(Tone::Bad, format!("{blocked} blocked")));
        let title = dotted([Line::of(Tone::Changed, "Diff")].into_iter().chain(blocked).chain(cost));
        (title, Command::Review, Box::new(lines))
    };
    let inner = canvas.frame(area, title, false);
    if !canvas.lines(inner, lines) {
        canvas.bottom_note(area, hint_line(&[scene.keys.hint(more, "shows all")], area.width.into()));
    }
}
