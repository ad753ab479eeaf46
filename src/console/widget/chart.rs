//! The CPU chart: hourly averages as solid bars, with the peaks shaded above them.

use crate::kinds::instance::CpuHistory;
use crate::render::{Line, Tone};

const BARS: [&str; 9] = [" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];
const AXIS: usize = 5;

/// `height` rows of chart. The scale is always 0 to 100%, so that an idle instance looks idle.
pub fn cpu_chart(history: &CpuHistory, width: usize, height: usize) -> Vec<Line> {
    let columns = width.saturating_sub(AXIS).clamp(1, history.average.len().max(1));
    let slots = |series: &[Option<f64>], column: usize| -> Vec<f64> {
        let range = column * series.len() / columns..(column + 1) * series.len() / columns;
        series.get(range).unwrap_or_default().iter().flatten().copied().collect()
    };
    let eighths = |percent: f64| (percent.clamp(0.0, 100.0) / 100.0 * (height * 8) as f64).ceil() as usize;
    let bar = |column| {
        let averages = slots(&history.average, column);
        let mean = averages.iter().sum::<f64>() / averages.len().max(1) as f64;
        (eighths(mean), eighths(slots(&history.maximum, column).into_iter().fold(0.0, f64::max)))
    };
    let bars: Vec<_> = (0..columns).map(bar).collect();
    let row = |level: usize| {
        let label = match level {
            _ if level + 1 == height => "100%",
            0 => "0",
            _ => "",
        };
        bars.iter().fold(Line::of(Tone::Dim, format!("{label:>4}│")), |line, (mean, peak)| {
            match mean.saturating_sub(level * 8).min(8) {
                0 if *peak > level * 8 + 3 => line.add(Tone::Dim, "░"),
                filled => line.add(Tone::Accent, BARS[filled]),
            }
        })
    };
    (0..height).rev().map(row).collect()
}
