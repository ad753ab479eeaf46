//! Tells which findings are the same, and says each once with the names that it is about.

use std::{collections::HashSet, net::IpAddr, rc::Rc};

use super::{ChangeText, group_by, hash, names::Names};
use crate::model::{Code, Consent, Finding, Grade};
use crate::render::{Detail, Line, diff};

/// The shortest ids that EC2 gives have this many digits.
const ID_DIGITS: usize = 8;

pub(super) struct FindingText {
    pub grade: Grade,
    pub code: Code,
    /// It is a blocker, or a risk that was not accepted.
    pub blocks: bool,
    /// Equal for findings that are said once.
    pub likeness: u64,
    /// Equal for remedies that are said once.
    remedy: u64,
    /// The message, then the remedy.
    lines: Vec<Line>,
}

pub(super) fn texts<'a>(
    findings: impl Iterator<Item = &'a Finding>,
    consent: &Consent,
    detail: Detail,
) -> Vec<FindingText> {
    let mut texts = Vec::<FindingText>::new();
    for finding @ Finding { grade, code, message, remedy } in findings {
        // What blocks a change or needs consent is never stood in for by an example.
        let message = if *grade == Grade::Warning { without_ids(message) } else { message.clone() };
        let remedy = hash(remedy.as_ref().map(|it| without_ids(&it.to_string())));
        let mut likeness = hash((*grade as u8, code.name(), message));
        // Two that are alike in one change, such as for two volumes, are both shown.
        while texts.iter().any(|it| it.likeness == likeness) {
            likeness = hash(likeness);
        }
        let blocks = *grade == Grade::Blocker || (*grade == Grade::Risk && !consent.contains(code));
        let lines = diff::finding(finding, detail);
        texts.push(FindingText { grade: *grade, code: *code, blocks, likeness, remedy, lines });
    }
    texts
}

/// The text with a placeholder for each resource id and IP address.
fn without_ids(text: &str) -> String {
    let is_id = |word: &str| {
        word.rsplit_once('-').is_some_and(|(prefix, digits)| {
            prefix.bytes().all(|it| it.is_ascii_lowercase())
                && digits.len() >= ID_DIGITS
                && digits.bytes().all(|it| it.is_ascii_hexdigit())
        })
    };
    let mut masked = String::with_capacity(text.len());
    for piece in text.split_inclusive(' ') {
        let word = piece.trim_matches(|it: char| !it.is_alphanumeric());
        match is_id(word) || word.parse::<IpAddr>().is_ok() {
            true => masked.push_str(&piece.replace(word, "\0")),
            false => masked.push_str(piece),
        }
    }
    masked
}

/// A change, and the place of a finding among its own.
type Holder = (Rc<ChangeText>, usize);

fn text_of((change, index): &Holder) -> &FindingText {
    &change.findings[*index]
}

/// One finding, and the changes that have it. Their remedies may differ.
pub(super) struct SharedFinding {
    /// Never empty. The first one's wording is shown.
    holders: Vec<Holder>,
}

/// The wanted findings of these changes: blockers, then risks, then warnings.
pub(super) fn collect<'a>(
    changes: impl IntoIterator<Item = &'a Rc<ChangeText>>,
    is_wanted: impl Fn(&FindingText) -> bool,
) -> Vec<SharedFinding> {
    let holders = changes.into_iter().flat_map(|it| (0..it.findings.len()).map(|index| (it.clone(), index)));
    let sets = group_by(holders.filter(|it| is_wanted(text_of(it))), |it| text_of(it).likeness);
    let mut all: Vec<_> = sets.into_iter().map(|holders| SharedFinding { holders }).collect();
    all.sort_by_key(|it| it.text().grade);
    all
}

impl SharedFinding {
    pub fn text(&self) -> &FindingText {
        text_of(&self.holders[0])
    }

    pub fn is_on_all(&self, among: &[Rc<ChangeText>]) -> bool {
        self.holders.len() == among.len()
    }

    /// Under a group's heading, a finding that all its members have needs no names.
    pub fn lines(&self, among: &[Rc<ChangeText>], under_heading: bool, names: &Names) -> Vec<Line> {
        let mut lines = self.text().lines.clone();
        let by_remedy = group_by(self.holders.iter(), |it| text_of(it).remedy);
        if let [all] = &by_remedy[..] {
            if is_example(all) || !(under_heading && self.is_on_all(among)) {
                lines.splice(1..1, whose(all, is_example(all), among, names));
            }
            return lines;
        }
        let message = lines.drain(..).next();
        // Those with no remedy go first, or their names would seem to belong to the remedy above.
        let (bare, remedied): (Vec<_>, Vec<_>) =
            by_remedy.iter().partition(|it| text_of(it[0]).lines.len() == 1);
        lines.extend(message);
        for holders in bare.into_iter().chain(remedied) {
            let own = &text_of(holders[0]).lines;
            lines.extend(own.iter().skip(1).cloned());
            lines.extend(whose(holders, is_example(holders), among, names));
        }
        if self.holders.iter().any(|it| text_of(it).lines.first() != lines.first()) {
            lines[0] = std::mem::take(&mut lines[0])
                .dim(" · example from ")
                .join(names.one(&self.holders[0].0.name));
        }
        lines
    }
}

/// Whether another holder's wording has other ids in it.
fn is_example(holders: &[&Holder]) -> bool {
    holders.iter().any(|it| text_of(it).lines != text_of(holders[0]).lines)
}

/// Names those that have it or, where they are far fewer, those that do not.
fn whose(holders: &[&Holder], is_example: bool, among: &[Rc<ChangeText>], names: &Names) -> Vec<Line> {
    let (count, lacking) = (holders.len(), among.len() - holders.len());
    let start = Line::indent(4).dim("for ");
    let mut lines = if lacking == 0 {
        vec![start.plain(if count == 2 { "both".to_owned() } else { format!("all {count}") })]
    } else if lacking * 3 < count {
        let holders: HashSet<_> = holders.iter().map(|(it, _)| Rc::as_ptr(it)).collect();
        let others: Vec<_> = among.iter().filter(|it| !holders.contains(&Rc::as_ptr(it))).collect();
        names.list(start.plain(count.to_string()).dim(": all but "), 4, others.into_iter().map(|it| &it.name))
    } else {
        names.list(start, 4, holders.iter().map(|(it, _)| &it.name))
    };
    if let Some(last) = lines.last_mut().filter(|_| is_example) {
        *last = std::mem::take(last).dim(" · example from ").join(names.one(&holders[0].0.name));
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    fn likeness(finding: Finding) -> u64 {
        texts([&finding].into_iter(), &Consent::new(), Detail::Full)[0].likeness
    }

    #[test]
    fn only_warnings_are_alike_when_an_id_or_an_address_differs() {
        let pairs = [
            ["vol-0123456789abcdef0 is encrypted", "vol-0fedcba9 is encrypted"],
            ["it loses 203.0.113.7.", "it loses 2001:db8::1."],
        ];
        for pair in pairs {
            let [a, b] = pair.map(|it| likeness(Code::PublicIp.warning(it)));
            assert_eq!(a, b, "{pair:?}");
            for grade in [Code::risk, Code::blocker] {
                let [a, b] = pair.map(|it| likeness(grade(Code::PublicIp, it)));
                assert_ne!(a, b, "{pair:?}");
            }
        }
    }

    #[test]
    fn names_types_and_numbers_are_not_ids() {
        let text = "stack web-1 cuts m7i-flex.large from 32 to 0.5 GiB in eu-west-1";
        assert_eq!(without_ids(text), text);
    }

    #[test]
    fn two_like_warnings_of_one_change_stay_apart() {
        let findings = ["vol-00000001", "vol-00000002"].map(|it| Code::EncryptedVolumes.warning(it));
        let texts = texts(findings.iter(), &Consent::new(), Detail::Full);
        assert_ne!(texts[0].likeness, texts[1].likeness);
    }
}
