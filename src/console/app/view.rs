//! Shares the window out, and draws a frame.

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
    widget::{Canvas, dotted, error_lines, hint, hint_line, spinner},
};
use crate::kinds::Kind;
use crate::model::{Error, Renewal};
use crate::render;
use crate::render::{Line, Tone};

const SMALLEST: (u16, u16) = (60, 16);
/// From this size on, all the panes show at once.
const ROOMY: (u16, u16) = (110, 30);
/// From this width on, the details stand beside the lists.
const VERY_WIDE: u16 = 200;
const SIDE_WIDTH: u16 = 72;
const MOST_NOTICE_ROWS: usize = 3;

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
        self.missed.clear();
        let area = frame.area();
        let mut canvas = Canvas::new(frame.buffer_mut(), self.theme);
        canvas.clear(area);
        self.too_small = area.width < SMALLEST.0 || area.height < SMALLEST.1;
        if self.too_small {
            let text = format!(
                "The window is too small: refit needs {}×{}, and has {}×{}.",
                SMALLEST.0, SMALLEST.1, area.width, area.height
            );
            let quit = Line::of(
                Tone::Dim,
                if self.dialogs.last().is_some_and(|it| it.asks_to_quit()) {
                    "Ctrl-C discards what is staged."
                } else {
                    "Ctrl-C quits."
                },
            );
            canvas.lines(area, [Line::of(Tone::Warn, text), quit]);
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
            if rows.len() > MOST_NOTICE_ROWS {
                rows.truncate(MOST_NOTICE_ROWS);
                let last = rows.pop().map(|last| last.plain(" …").truncated(width));
                rows.extend(last);
            }
            rows
        };
        let (banner, notice) = (
            [wrapped(self.signed_out_banner()), wrapped(self.banner())].concat(),
            wrapped(self.notices.current.clone().map(|(line, _)| line)),
        );
        let bar = self.dialogs.iter().any(|dialog| dialog.is_bar());
        let heights = [
            Length(1),
            Length(banner.len() as u16),
            Fill(1),
            Length(notice.len() as u16),
            Length(bar.into()),
            Length(1),
        ];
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
        self.with_backdrop(|dialogs, behind| {
            for dialog in dialogs {
                canvas.caret = None;
                if !dialog.is_bar() {
                    canvas.paint(body, canvas.theme.behind());
                }
                dialog.draw(canvas, if dialog.is_bar() { padded(bar_area) } else { body }, behind);
            }
        });
        canvas.lines(padded(notice_area), notice);
        canvas.line(padded(footer), hint_line(&self.hints(), width));
    }

    /// Sizes come from the whole `window`, so that a notice does not move the panes about.
    fn areas(&self, body: Rect, window: Rect) -> Areas {
        let (wide, tall) = (window.width >= ROOMY.0, window.height >= ROOMY.1);
        let top = Length((window.height - 2) * 3 / 5);
        let history = self.panes.focus == Focus::History;
        if tall && window.width >= VERY_WIDE {
            let [lists, side] = Layout::horizontal([Fill(1), Length(SIDE_WIDTH)]).areas(body);
            let [main, lower] = Layout::vertical([
                if history { Percentage(100) } else { Length((window.height - 2) * 7 / 10) },
                Fill(1),
            ])
            .areas(lists);
            return Areas { main, lower, side };
        }
        if tall {
            let [main, below] =
                Layout::vertical([if history { Percentage(35) } else { top }, Fill(1)]).areas(body);
            let [lower, side] =
                Layout::horizontal([Percentage(if wide && !history { 45 } else { 0 }), Fill(1)]).areas(below);
            return Areas { main, lower, side };
        }
        let staging = &self.known.staging;
        let most = window.height / 3 + 1;
        let lines = staging
            .live
            .groups
            .iter()
            .flat_map(|group| group.lines(body.width.saturating_sub(4).into()))
            .take(most.into())
            .count();
        let strip = if staging.draft.is_empty() || history { 0 } else { (lines.max(1) as u16 + 2).min(most) };
        let [main, side] = Layout::vertical([Fill(1), Length(strip)]).areas(body);
        Areas { main, side, ..Areas::default() }
    }

    fn draw_panes(&mut self, canvas: &mut Canvas<'_>, body: Rect, window: Rect) {
        self.panes.lists.iter_mut().for_each(|pane| pane.hide());
        self.panes.history.hide();
        self.tabs.clear();
        if !self.link.is_up() {
            return self.draw_sign_in(canvas, body);
        }
        let areas = self.areas(body, window);
        let (lookup, scope) = (self.known.facts.lookup(), self.current_scope());
        let scene = self.known.scene(&lookup, &scope);
        let focus = self.panes.focus;
        let main = if areas.lower.is_empty() { focus } else { Focus::Resources(Kind::Instance) };
        let lower = (!areas.lower.is_empty()).then_some(Focus::Resources(self.panes.lower));
        // A pane that is out of sight is named where it would open.
        let unseen = Focus::all().into_iter().filter(|pane| *pane != main && Some(*pane) != lower);
        let (below, above): (Vec<_>, Vec<_>) =
            unseen.partition(|pane| lower.is_some() && *pane != Focus::History);
        let above = tabs(&above, areas.main, scene.keys, &mut self.tabs);
        let below = tabs(&below, areas.lower, scene.keys, &mut self.tabs);
        match main {
            Focus::Resources(kind) => {
                self.panes.of_mut(kind).draw(canvas, areas.main, scene, focus == main, above)
            }
            Focus::History => self.panes.history.draw(canvas, areas.main, scene, above),
        }
        if !areas.lower.is_empty() {
            self.panes.of_mut(self.panes.lower).draw(canvas, areas.lower, scene, focus != main, below);
        }
        if !areas.side.is_empty() {
            lookup.within(&scope, || draw_side(canvas, areas.side, &self.panes, &self.known.staging, scene));
        }
        self.missed.extend(lookup.needs());
    }

    fn draw_sign_in(&self, canvas: &mut Canvas<'_>, body: Rect) {
        let inner = canvas.frame(body, Line::of(Tone::Strong, "Sign in"), true).inner(Margin::new(0, 1));
        // The banner has a better offer than a hint that is meant for the command line.
        let offered =
            self.signed_out_profiles.iter().any(|signed_out| signed_out.renewal != Renewal::Elsewhere);
        let error = self.link.error.clone().map(|it| Error { hint: it.hint.filter(|_| !offered), ..it });
        let mut lines = error.map(|error| error_lines(&error, &[])).unwrap_or_default();
        lines.extend((!lines.is_empty()).then(Line::default));
        lines.push(match self.link.is_signing_in() {
            true => Line::of(Tone::Accent, spinner(self.known.now))
                .plain(" Asking AWS whose credentials these are…"),
            false if self.known.staging.draft.is_empty() => Line::of(
                Tone::Dim,
                format!(
                    "  Press {} to choose a profile or a region.",
                    self.known.keys.label(Command::Switch)
                ),
            ),
            false => Line::of(Tone::Dim, "  What you staged is kept."),
        });
        canvas.lines(inner, lines);
    }
}

/// The names of `panes`, for the right of the top edge of `frame`. Where each lands goes to `targets`.
fn tabs(panes: &[Focus], frame: Rect, keys: &KeyMap, targets: &mut Vec<(Command, Rect)>) -> Line {
    let (commands, hints): (Vec<_>, Vec<_>) = panes
        .iter()
        .map(|pane| pane.tab())
        .map(|(command, name)| (command, hint(keys, command, name)))
        .unzip();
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
    } else if staging.draft.is_empty() {
        let lines = current.map(|resource| details::lines(resource, scene)).unwrap_or_default();
        (
            Line::of(Tone::Plain, current.map_or("Details", |resource| resource.label())),
            Command::Open,
            Box::new(lines.into_iter()),
        )
    } else {
        // The row under the cursor comes first, so that what was just staged is in view.
        let (own, others): (Vec<_>, Vec<_>) =
            staging.live.groups.iter().partition(|group| current.is_some_and(|it| group.has(it.key())));
        let lines = own
            .into_iter()
            .chain(others)
            .flat_map(move |group| group.lines(area.width.saturating_sub(4).into()));
        let waiting = Line::of(
            Tone::Dim,
            if staging.live.is_final() { "What is staged would change nothing." } else { "Reading…" },
        );
        let lines = lines.chain(staging.live.groups.is_empty().then_some(waiting));
        let cost = render::diff::cost(&staging.live.plan, &LivePlan::consent(), &scene.identity.prices);
        let blocked = staging.live.plan.changes.iter().filter(|change| change.has_blocker()).count();
        let blocked = (blocked > 0).then(|| Line::of(Tone::Bad, format!("{blocked} blocked")));
        let title = dotted([Line::of(Tone::Changed, "Diff")].into_iter().chain(blocked).chain(cost));
        (title, Command::Review, Box::new(lines))
    };
    let inner = canvas.frame(area, title, false);
    if !canvas.lines(inner, lines) {
        canvas.bottom_note(area, hint_line(&[hint(scene.keys, more, "shows all")], area.width.into()));
    }
}
