//! The instances that a stack's update resizes.

use crate::kinds::stack::{Effect, ResizedInstance};
use crate::render::{Detail, Line, Tone, text::shift, words};

/// Those that fare alike share their lines, so that a large group takes little room.
pub(super) fn instances(all: &[ResizedInstance], detail: Detail) -> Vec<Line> {
    let mut groups = Vec::<(Vec<Line>, Vec<&ResizedInstance>)>::new();
    for instance in all {
        let fate = fate(instance);
        let is_same = |known: &[Line]| known.iter().map(Line::text).eq(fate.iter().map(Line::text));
        match groups.iter_mut().find(|(known, _)| is_same(known)) {
            Some((_, members)) => members.push(instance),
            None => groups.push((fate, vec![instance])),
        }
    }
    let mut lines = Vec::new();
    for (fate, members) in groups {
        let (tone, sign) = match members.first().map(|it| it.effect) {
            Some(Effect::Replaced) => (Tone::Bad, "± "),
            Some(Effect::Kept) => (Tone::Dim, "= "),
            Some(Effect::Restarted) | None => (Tone::Changed, "~ "),
        };
        let name = |line: Line, (index, it): (usize, &&ResizedInstance)| {
            let line = line.plain(if index > 0 { ", " } else { "" }).add(Tone::Strong, it.label());
            if detail == Detail::Full && it.name.is_some() { line.dim(format!(" ({})", it.id)) } else { line }
        };
        let start = Line::default().pad_to(4).add(tone, sign).hang();
        lines.push(members.iter().enumerate().fold(start, name).dim(if members.len() > 1 {
            "  each"
        } else {
            ""
        }));
        lines.extend(fate);
    }
    lines
}

fn fate(instance: &ResizedInstance) -> Vec<Line> {
    let ResizedInstance { before, after, effect, .. } = instance;
    let start = Line::indent(8);
    let types = match effect {
        Effect::Restarted if before == after => start.plain(after).dim("  already, but restarted"),
        Effect::Restarted => start.join(shift(before, after)),
        Effect::Replaced => start.join(shift(before, after)).add(Tone::Bad, "  replaced"),
        Effect::Kept => start.plain(format!("stays {before}")).dim(format!("; new members are {after}")),
    };
    let price = instance.cost.map(|cost| {
        let Some(sum) = cost.monthly_difference() else { return "price unknown".to_owned() };
        let when = match effect {
            _ if cost.billed => "",
            Effect::Kept => " once replaced",
            Effect::Restarted | Effect::Replaced => " once running",
        };
        format!("{}/month{when}", words::dollar_difference(sum))
    });
    let notes: Vec<_> = instance.type_note.iter().cloned().chain(price).collect();
    [types].into_iter().chain((!notes.is_empty()).then(|| Line::indent(8).dim(notes.join(", ")))).collect()
}
