//! Advice as cells and lines, for the table and the console alike.

use super::{Line, Tone, words};
use crate::kinds::instance::{Advice, Totals, Trace, Verdict};

pub const SAVINGS_PLANS: &str =
    "Savings Plans are not seen: use that falls below a commitment saves nothing.";

pub fn verdict(verdict: Verdict) -> Line {
    let tone = match verdict {
        Verdict::Undersized => Tone::Bad,
        Verdict::Idle | Verdict::Oversized => Tone::Warn,
        Verdict::OldGeneration => Tone::Accent,
        Verdict::Right => Tone::Good,
        Verdict::Unknown => Tone::Dim,
    };
    Line::of(tone, verdict.to_string())
}

/// `m7i.large +gp3`, with a `!` if there is a warning.
pub fn proposal(advice: &Advice) -> Option<Line> {
    let parts: Vec<_> =
        advice.proposed_type().into_iter().chain(advice.volumes.first().map(|_| "+gp3")).collect();
    let warning = if advice.warnings.is_empty() { "" } else { " !" };
    advice.has_proposal().then(|| Line::of(Tone::Strong, parts.join(" ")).add(Tone::Warn, warning))
}

pub fn difference(advice: &Advice) -> Option<Line> {
    let sum = advice.difference();
    advice.has_proposal().then(|| match advice.type_difference() {
        None => Line::of(Tone::Dim, "?"),
        Some(_) if sum.abs() < 0.005 => Line::of(Tone::Dim, "same"),
        Some(_) => Line::of(if sum < 0.0 { Tone::Good } else { Tone::Plain }, words::dollar_difference(sum)),
    })
}

pub fn peak(trace: &Trace) -> Line {
    Line::of(Tone::Plain, format!("{:.0}%", trace.peak_percent()))
}

pub fn reasons(advice: &Advice, indent: usize) -> Vec<Line> {
    let marked = |tone, mark: &str| Line::indent(indent).add(tone, mark).hang();
    let mut lines = vec![Line::indent(indent).plain(&advice.reason)];
    lines.extend(advice.warnings.iter().map(|text| marked(Tone::Warn, "! ").add(Tone::Warn, text)));
    lines.extend(advice.volumes.iter().map(|it| marked(Tone::Dim, "· ").plain(&it.reason)));
    lines.extend(advice.notes.iter().map(|text| marked(Tone::Dim, "· ").dim(text)));
    lines
}

pub fn totals(totals: Totals) -> Line {
    let Totals { bill, saving, increase, .. } = totals;
    if bill == 0.0 {
        return Line::of(Tone::Dim, "The bill is unknown");
    }
    let line = Line::of(Tone::Plain, "Bill ").add(Tone::Strong, format!("{}/month", words::dollars(bill)));
    let share = format!("{:.0}%", 100.0 * saving / bill);
    let line = line.dim(" · ").plain("on offer ").add(Tone::Good, words::dollars(saving)).aside(&share);
    line.detail((increase > 0.0).then(|| format!("larger types add {}", words::dollars(increase))))
}

/// What list prices leave out.
pub fn caveats(totals: Totals) -> impl Iterator<Item = String> {
    let reserved = words::dollars(totals.reserved_saving);
    let reserved = (totals.reserved_saving > 0.0)
        .then(|| format!("{reserved} of the saving is on instances that a reservation may cover."));
    reserved.into_iter().chain([SAVINGS_PLANS.to_owned()])
}

/// `about $0.08`, of what CloudWatch bills for a read.
pub fn read_cost(dollars: f64) -> String {
    if dollars < 0.01 { "under $0.01".to_owned() } else { format!("about {}", words::dollars(dollars)) }
}
