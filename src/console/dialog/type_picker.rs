//! Picks an instance type for a resize: types with their size and price, beside the history of CPU and memory.

use std::collections::BTreeSet;

use ratatui::layout::Rect;

use super::{
    AppView, Dialog, Input, Intent, Response, resources,
    type_choices::{self, Choice, Found},
};
use crate::console::{
    keymap::Command,
    pane::Scene,
    widget::{
        Canvas, Cursor, Heading, Hint, Row, TextField, alert, below_heading, busy, centred, chart_key,
        error_lines, fit, fixed_hints, table, take_rows, take_rows_but, usage_charts, warning,
    },
};
use crate::engine::type_findings;
use crate::kinds::{
    Resource,
    instance::{HOURS_PER_MONTH, Instance, TypeSpec},
};
use crate::model::{Known, Read, ResourceKey};
use crate::render::{Line, Tone};

const SIZE: (usize, usize) = (140, 42);
const LIST_WIDTH: u16 = 90;
const CHART_WIDTH: u16 = 36;

#[derive(Default)]
pub struct TypePicker {
    targets: Vec<ResourceKey>,
    search: TextField,
    choices: Vec<Choice>,
    /// The version of the cache that the choices were made from.
    made_from: Option<u64>,
    needs: BTreeSet<Read>,
    found: Found,
    cursor: Cursor,
    /// The type that the user moved to, which the cursor stays on as the order changes.
    picked: Option<String>,
    /// Enter was pressed on something that cannot be staged.
    refused: bool,
}

impl TypePicker {
    /// Of many instances, the chart is that of the busiest among this many.
    pub const MAX_CHARTED: usize = 10;

    pub fn new(targets: Vec<ResourceKey>) -> Self {
        Self { targets, ..Self::default() }
    }

    fn instances<'a>(&self, scene: Scene<'a>) -> Vec<&'a Instance> {
        resources(&self.targets, scene).into_iter().filter_map(Resource::instance).collect()
    }

    fn catch_up(&mut self, scene: Scene<'_>) {
        if self.made_from.replace(scene.cache.version) != Some(scene.cache.version) {
            let lookup = scene.cache.observation.lookup();
            self.choices = lookup.within(&scene.identity.scope, || {
                type_choices::choices(&self.instances(scene), scene.draft, &lookup)
            });
            self.needs = lookup.needs();
            self.find();
        }
    }

    fn find(&mut self) {
        self.found = type_choices::search(&self.choices, self.search.text());
        let mut shown = self.found.rows.iter().map(|row| &self.choices[*row]);
        let typed = self.search.text().trim();
        let index = match &self.picked {
            Some(name) => shown.position(|it| it.spec.name == *name),
            None => shown.position(|it| !it.is_current || it.spec.name.eq_ignore_ascii_case(typed)),
        };
        self.cursor.index = index.unwrap_or(0);
    }

    fn under_cursor(&self) -> Option<&Choice> {
        self.choices.get(*self.found.rows.get(self.cursor.index)?)
    }

    /// A spelling suggestion is selected only once the user moves to it, so that a typo stages nothing.
    fn selected(&self) -> Option<&Choice> {
        self.under_cursor().filter(|_| !self.found.are_guesses || self.picked.is_some())
    }

    fn stage(&mut self) -> Response {
        let typed = self.search.text().trim().to_lowercase();
        let name = match self.selected() {
            Some(choice) => choice.fits_any.then(|| choice.spec.name.clone()),
            // Without the catalogue, the planner checks the name.
            None => (self.choices.is_empty() && typed.contains('.')).then_some(typed),
        };
        self.refused = name.is_none();
        name.map_or(Response::Stay, |name| Response::CloseAnd(Intent::Resize(self.targets.clone(), name)))
    }

    fn draw_list(&mut self, canvas: &mut Canvas<'_>, mut area: Rect, scene: Scene<'_>) {
        let placeholder = "m7i.large, or search: m7 large, 4cpu, 16gb, cheaper";
        self.search.draw(canvas, take_rows(&mut area, 1), " / ", placeholder);
        if self.choices.is_empty() {
            take_rows(&mut area, 1);
            let by_name =
                Line::of(Tone::Dim, "  A whole name, such as m7i.large, can be staged without the list.");
            let state = match scene.lookup.catalogue() {
                Known::Failed(error) => error_lines(&error.to_error("list the instance types"), &[]),
                Known::Is(_) => vec![Line::of(Tone::Plain, "  EC2 lists no instance types here.")],
                Known::Unread => vec![busy(scene.now, " Loading the instance types…")],
            };
            canvas.lines(area, state.into_iter().chain([by_name]));
            return;
        }
        let list = take_rows_but(&mut area, 2);
        let window = self.cursor.window(below_heading(list), self.found.rows.len());
        let selected = self.selected().map(|_| self.cursor.index);
        let choice = |index: usize| &self.choices[self.found.rows[index]];
        let rows = window.map(|index| Row { selected: selected == Some(index), ..row(choice(index)) });
        let widest = self.found.rows.iter().map(|row| self.choices[*row].spec.name.len()).max().unwrap_or(0);
        let mut headings = [
            Heading::new("TYPE", widest, 0),
            Heading::new("vCPU", 4, 1).numeric(),
            Heading::new("GiB", 4, 2).numeric(),
            Heading::new("ARCH", 6, 7),
            Heading::new("GBIT/S", 6, 8).numeric(),
            Heading::new("GEN", 3, 10).numeric(),
            Heading::new("$/HOUR", 6, 9).numeric(),
            Heading::new("$/MONTH", 7, 3).numeric(),
            Heading::new("CHANGE", 7, 4).numeric(),
            Heading::new("CPU", 5, 5).numeric(),
            Heading::new("MEM", 5, 6).numeric(),
        ];
        fit(&mut headings, usize::from(list.width).saturating_sub(1));
        table(canvas, list, &headings, rows.collect(), true);
        canvas.lines(area, [self.remark(scene)]);
    }

    /// The note on the row under the cursor.
    fn remark(&self, scene: Scene<'_>) -> Line {
        let (typed, region) = (self.search.text().trim(), &scene.identity.scope.region);
        let tone = if self.refused { Tone::Bad } else { Tone::Plain };
        let error = |text: String| Line::of(Tone::Bad, "✗ ").hang().add(tone, text);
        match self.selected() {
            None if self.found.rows.is_empty() => error(format!("{region} has no type like {typed}.")),
            None => {
                error(format!("{region} has no type {typed}. Did you mean one of these? Press ↓ to pick."))
            }
            Some(Choice { obstacle: Some(obstacle), spec, fits_any: false, .. }) => {
                error(format!("{} does not fit: {}", spec.name, obstacle.message))
            }
            Some(Choice { obstacle: Some(obstacle), .. }) => {
                warning(format!("It fits some, but {}", obstacle.message))
            }
            Some(Choice { is_current: true, .. }) => {
                Line::of(Tone::Dim, "This is the present type. Picking it unstages a resize.")
            }
            Some(Choice { is_advised: true, spec, .. }) => {
                Line::of(Tone::Good, "★ Advised. ").hang().join(self.about(spec, scene))
            }
            Some(Choice { spec, .. }) => self.about(spec, scene),
        }
    }

    /// The warnings about a type that fits, or else what sets it apart.
    fn about(&self, spec: &TypeSpec, scene: Scene<'_>) -> Line {
        let instances = self.instances(scene);
        let warnings = |it: &&Instance| {
            let edit = scene.draft.get(&it.key).cloned().unwrap_or_default();
            scene.lookup.within(&it.key.scope, || type_findings(it, &edit, spec, scene.lookup))
        };
        let mut findings = instances.iter().take(Self::MAX_CHARTED).map(warnings);
        if let Some(findings) = findings.find(|findings| !findings.is_empty()) {
            let codes: Vec<_> = findings.iter().map(|finding| finding.code.name()).collect();
            return alert(Tone::Warn, "! ", format!("{}: ", codes.join(", "))).plain(&findings[0].message);
        }
        let traits = [
            (!spec.network.is_empty()).then(|| format!("network {}", spec.network.to_lowercase())),
            spec.burstable.then(|| "burstable CPU".to_owned()),
            spec.instance_store.then(|| "local disks".to_owned()),
            (spec.current_generation == Some(false)).then(|| "previous generation".to_owned()),
        ];
        let traits: Vec<_> = traits.into_iter().flatten().collect();
        Line::of(Tone::Dim, format!("{}: {}", spec.name, traits.join(", ")))
    }

    /// The CPU's and the memory's, against the type under the cursor, and a key to them.
    fn charts(&self, scene: Scene<'_>, width: usize, height: usize) -> [Vec<Line>; 3] {
        let instances = self.instances(scene);
        let read: Vec<_> =
            instances.iter().take(Self::MAX_CHARTED).map(|it| (it, scene.lookup.advice(it))).collect();
        let histories = read.iter().filter_map(|(it, advice)| Some((it, advice.value()??.history.as_ref()?)));
        let Some((instance, history)) = histories.max_by(|a, b| a.1.cpu.peak.total_cmp(&b.1.cpu.peak)) else {
            let is_reading = self.targets.iter().any(|key| scene.cache.awaiting_usage.contains(key));
            let why = match read.first().map(|(_, advice)| *advice) {
                Some(Known::Failed(error)) => format!("History unknown: {}", error.brief()),
                Some(Known::Is(Some(advice))) if !is_reading => advice.reason.clone(),
                _ => "Reading the history, which costs under $0.01…".to_owned(),
            };
            return [vec![Line::of(Tone::Dim, why)], Vec::new(), Vec::new()];
        };
        let on = self.selected().filter(|it| !it.is_current).map(|it| &it.spec);
        let [cpu, memory] = usage_charts(history, on, width, height);
        let name = instance.name().unwrap_or(&instance.key.id);
        let whose = (instances.len() > 1)
            .then(|| Line::of(Tone::Dim, format!("{name}, the busiest of {}", read.len())));
        [cpu, memory, whose.into_iter().chain([chart_key(on)]).collect()]
    }

    fn price_note(&self, scene: Scene<'_>) -> Line {
        let prices = self.instances(scene).first().map(|first| scene.lookup.prices(&first.platform()));
        let note = match prices {
            Some(Known::Failed(error)) => format!("prices unknown: {}", error.brief()),
            Some(Known::Is(_)) if self.targets.len() > 1 => {
                format!("{}; change is for all {}", scene.identity.prices, self.targets.len())
            }
            Some(Known::Is(_)) => scene.identity.prices.clone(),
            _ => "reading prices…".to_owned(),
        };
        Line::of(Tone::Dim, note)
    }
}

fn row(choice: &Choice) -> Row {
    let spec = &choice.spec;
    let tone = if choice.fits_any { Tone::Plain } else { Tone::Dim };
    let text = |text: String| Line::of(tone, text);
    let unknown = || Line::of(Tone::Dim, "?");
    let (vcpus, memory) = (spec.vcpus.to_string(), spec.memory_gib().to_string());
    let mut cells = Vec::from([spec.name.clone(), vcpus, memory, spec.architecture().to_owned()].map(text));
    let gutter = match choice.is_advised {
        true => Line::of(Tone::Good, "★"),
        false => Line::of(Tone::Warn, if choice.fits_any && choice.obstacle.is_some() { "!" } else { " " }),
    };
    if let Some(obstacle) = choice.obstacle.as_ref().filter(|_| !choice.fits_any) {
        let tail = Some(text(format!("✗ {}: {}", obstacle.code, obstacle.message)));
        return Row { tail, ..Row::new(gutter, cells) };
    }
    let generation_tone = if spec.current_generation == Some(false) { Tone::Dim } else { tone };
    cells.extend([
        text(short_network(&spec.network)),
        Line::of(generation_tone, spec.generation().to_string()),
        choice.hourly.map_or_else(unknown, |it| text(format!("{it:.*}", if it < 10.0 { 4 } else { 2 }))),
        choice.hourly.map_or_else(unknown, |hourly| text(format!("{:.0}", hourly * HOURS_PER_MONTH))),
        match choice.difference {
            _ if choice.is_current => Line::of(Tone::Accent, "current"),
            Some(sum) if sum.abs() < 0.5 => Line::of(Tone::Dim, "same"),
            Some(sum) if sum < 0.0 => Line::of(Tone::Good, format!("-${:.0}", -sum)),
            Some(sum) => text(format!("+${sum:.0}")),
            None => unknown(),
        },
    ]);
    cells.extend([choice.cpu, choice.memory].map(|percent| match percent {
        Some(percent) => Line::of(if percent > 100.5 { Tone::Bad } else { tone }, format!("{percent:.0}%")),
        None => Line::of(Tone::Dim, "–"),
    }));
    Row::new(gutter, cells)
}

/// `≤12.5` of "Up to 12.5 Gigabit". Old types have only a word, such as "Low to Moderate".
fn short_network(network: &str) -> String {
    if let Some(speed) = network.strip_suffix(" Gigabit") {
        return speed.replace("Up to ", "≤");
    }
    network
        .to_lowercase()
        .replace("low to moderate", "low+")
        .replace("moderate", "mid")
        .replace("very low", "low-")
}

impl Dialog for TypePicker {
    fn input(&mut self, input: Input, app: AppView<'_>) -> Response {
        self.catch_up(app.scene);
        self.refused = false;
        let count = self.found.rows.len();
        let (moved, typed) = match input {
            Input::Command(Command::Back) => return Response::Close,
            Input::Command(Command::Open) => return self.stage(),
            Input::Command(Command::Down) if self.selected().is_none() => (true, false),
            Input::Command(command) => (self.cursor.step(command, count), false),
            Input::Click(position) => (self.cursor.click(position, count), false),
            Input::Key(_) | Input::Paste(_) => (false, input.type_into(&mut self.search)),
        };
        if moved {
            self.picked = self.under_cursor().map(|choice| choice.spec.name.clone());
        } else if typed {
            self.picked = None;
            self.find();
        }
        Response::Stay
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, app: AppView<'_>) {
        let scene = app.scene;
        self.catch_up(scene);
        let frame = centred(area, SIZE.0, SIZE.1);
        let types: BTreeSet<_> =
            self.instances(scene).into_iter().map(|it| it.instance_type.as_str()).collect();
        let title = Line::of(Tone::Strong, format!("Resize {}", app.panes.describe(&self.targets)));
        let title = title.add(Tone::Dim, format!(" · now {}", Vec::from_iter(types).join(", ")));
        let mut inner = canvas.frame(frame, title, true);
        canvas.bottom_note(frame, self.price_note(scene));
        if inner.width >= LIST_WIDTH + CHART_WIDTH {
            let left = LIST_WIDTH + 3;
            let side = below_heading(Rect { x: inner.x + left, width: inner.width - left, ..inner });
            let height = (usize::from(side.height).saturating_sub(6) / 2).min(8);
            canvas.lines(side, self.charts(scene, side.width.into(), height).join(&Line::default()));
            inner.width = LIST_WIDTH;
        } else {
            let height = usize::from(inner.height).saturating_sub(12).min(4);
            let list = take_rows_but(&mut inner, height + 1);
            let half = inner.width / 2;
            let [cpu, memory, _] = self.charts(scene, half.saturating_sub(1).into(), height);
            canvas.rows(inner, cpu);
            canvas.rows(Rect { x: inner.x + half + 1, width: half.saturating_sub(1), ..inner }, memory);
            inner = list;
        }
        self.draw_list(canvas, inner, scene);
    }

    fn hints(&self, _: AppView<'_>) -> Vec<Hint> {
        fixed_hints(&[("enter", "stage"), ("↑↓", "move"), ("type", "to search"), ("esc", "cancel")])
    }

    fn targets(&self) -> &[ResourceKey] {
        &self.targets
    }

    fn needs(&self) -> Option<&BTreeSet<Read>> {
        Some(&self.needs)
    }
}
