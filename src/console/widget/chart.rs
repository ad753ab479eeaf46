//! Charts of CPU and memory: the usual level as solid bars, the peaks shaded above them, and a type's ceiling.

use crate::kinds::instance::{History, Trace, TypeSpec};
use crate::render::{Line, Tone};

const BARS: [&str; 9] = [" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];
const AXIS: usize = 5;

/// The CPU's chart and the memory's, each a title and `height` rows. `on` is the type whose ceiling is drawn.
pub fn usage_charts(history: &History, on: Option<&TypeSpec>, width: usize, height: usize) -> [Vec<Line>; 2] {
    let titled = |title: Line, trace: &Trace, ceiling: Option<f64>| {
        let ceiling = ceiling.filter(|it| *it > 0.0);
        let mut title = title.add(Tone::Strong, format!("peak {:.0}%", trace.peak_percent()));
        if let Some(percent) = ceiling.map(|it| trace.percent_of(it)) {
            let tone = if percent > 100.5 { Tone::Bad } else { Tone::Changed };
            title = title.dim(" → ").add(tone, format!("{percent:.0}%"));
        }
        [title].into_iter().chain(chart(trace, ceiling, width, height)).collect()
    };
    let cpu = Line::of(Tone::Dim, format!("vCPUs, {} days: ", history.days));
    let memory = match &history.memory {
        Some(trace) => {
            titled(Line::of(Tone::Dim, "Memory, GiB: "), trace, on.map(|it| it.memory_mib as f64 / 1024.0))
        }
        None => vec![Line::of(Tone::Dim, "Memory: no metric from the agent")],
    };
    [titled(cpu, &history.cpu, on.map(|it| it.vcpus.into())), memory]
}

pub fn chart_key(on: Option<&TypeSpec>) -> Line {
    let key = Line::of(Tone::Accent, "█").dim(" usual  ░ peak");
    on.iter().fold(key, |key, spec| key.add(Tone::Changed, "  ─ ").dim(format!("all of {}", spec.name)))
}

/// With no ceiling the scale is the present type, so that an idle instance looks idle.
fn chart(trace: &Trace, ceiling: Option<f64>, width: usize, height: usize) -> Vec<Line> {
    if height < 2 {
        return Vec::new();
    }
    // The ceiling has a row of its own, which bars reach only if they are too high.
    let rows_below = |ceiling: f64| ((height as f64 * ceiling / trace.peak) as usize).clamp(1, height - 1);
    let (top, rows) = ceiling.map_or((trace.capacity, height), |it| (it, rows_below(it)));
    let eighths = |value: f32| (f64::from(value) / top * (rows * 8) as f64 - 0.01).ceil() as usize;
    let columns = width.saturating_sub(AXIS).max(1);
    let bar = |column: usize| {
        let first = column * trace.peaks.len() / columns;
        let range = first..((column + 1) * trace.peaks.len() / columns).max(first + 1);
        let part = |series: &[f32]| -> Vec<f32> {
            series.get(range.clone()).unwrap_or_default().iter().copied().filter(|it| !it.is_nan()).collect()
        };
        let usual = part(&trace.usual);
        let mean = usual.iter().sum::<f32>() / usual.len().max(1) as f32;
        (eighths(mean), eighths(part(&trace.peaks).into_iter().fold(0.0, f32::max)))
    };
    let bars: Vec<_> = (0..columns).map(bar).collect();
    let row = |level: usize| {
        let (is_ceiling, is_over) = (level == rows, level >= rows);
        let label = match level {
            _ if level == rows.min(height - 1) => format!("{}", (top * 10.0).round() / 10.0),
            0 => "0".to_owned(),
            _ => String::new(),
        };
        let axis =
            Line::of(if is_ceiling { Tone::Changed } else { Tone::Dim }, format!("{label:>4}")).dim("│");
        bars.iter().fold(axis, |line, (usual, peak)| match usual.saturating_sub(level * 8).min(8) {
            0 if is_over && *peak > level * 8 => line.add(Tone::Bad, "░"),
            0 if is_ceiling => line.add(Tone::Changed, "─"),
            0 if *peak > level * 8 + 3 => line.dim("░"),
            filled => line.add(if is_over { Tone::Bad } else { Tone::Accent }, BARS[filled]),
        })
    };
    (0..height).rev().map(row).collect()
}

#[test]
fn a_peak_breaks_the_ceiling_only_where_it_is_higher() {
    let trace =
        Trace { capacity: 8.0, peak: 3.0, usual: vec![1.0, 1.0, f32::NAN], peaks: vec![2.0, 3.0, f32::NAN] };
    let rows = |ceiling| Vec::from_iter(chart(&trace, Some(ceiling), AXIS + 3, 3).iter().map(Line::text));
    assert_eq!(rows(2.0), ["   2│─░─", "    │░░ ", "   0│██ "]);
    assert_eq!(rows(4.0), ["   4│───", "    │ ░ ", "   0│▄▄ "]);
}
