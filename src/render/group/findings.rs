//! Tells which findings are the same, and says each once with the names that it is about.

use std::{
    collections::{HashMap, HashSet},
    net::IpAddr,
    rc::Rc,
};

use super::{ChangeText, hash, names::Names};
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
        let remedy = remedy.as_ref().map(|it| without_ids(&it.to_string()));
        let mut likeness = hash((*grade as u8, code.name(), message, remedy));
        // Two that are alike in one change, such as for two volumes, are both shown.
        while texts.iter().any(|it| it.likeness == likeness) {
            likeness = hash(likeness);
        }
        let blocks = *grade == Grade::Blocker || (*grade == Grade::Risk && !consent.contains(code));
        let lines = diff::finding(finding, detail);
        texts.push(FindingText { grade: *grade, code: *code, blocks, likeness, lines });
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

/// One finding, and the changes that have it.
pub(super) struct Shared {
    /// Never empty. The first one's wording is shown.
    holders: Vec<Rc<ChangeText>>,
    /// Among the first holder's findings.
    index: usize,
    /// Another holder's has other ids in it.
    is_example: bool,
}

/// The wanted findings of these changes: blockers, then risks, then warnings.
pub(super) fn collect<'a>(
    changes: impl IntoIterator<Item = &'a Rc<ChangeText>>,
    is_wanted: impl Fn(&FindingText) -> bool,
) -> Vec<Shared> {
    let (mut all, mut places) = (Vec::<Shared>::new(), HashMap::new());
    for change in changes {
        for (index, finding) in change.findings.iter().enumerate().filter(|(_, it)| is_wanted(it)) {
            let place = *places.entry(finding.likeness).or_insert(all.len());
            match all.get_mut(place) {
                Some(shared) => {
                    shared.is_example = shared.is_example || shared.text().lines != finding.lines;
                    shared.holders.push(change.clone());
                }
                None => all.push(Shared { holders: vec![change.clone()], index, is_example: false }),
            }
        }
    }
    all.sort_by_key(|it| it.text().grade);
    all
}

impl Shared {
    pub fn text(&self) -> &FindingText {
        &self.holders[0].findings[self.index]
    }

    pub fn is_on_all(&self, among: &[Rc<ChangeText>]) -> bool {
        self.holders.len() == among.len()
    }

    /// Under a group's heading, a finding that all its members have needs no names.
    pub fn lines(&self, among: &[Rc<ChangeText>], under_heading: bool, names: &Names) -> Vec<Line> {
        let mut lines = self.text().lines.clone();
        if self.is_example || !(under_heading && self.is_on_all(among)) {
            let mut whose = self.whose(among, names);
            if let Some(last) = whose.last_mut().filter(|_| self.is_example) {
                *last = std::mem::take(last).dim(" · example from ").join(names.one(&self.holders[0].name));
            }
            lines.splice(1..1, whose);
        }
        lines
    }

    /// Names those that have it or, where they are far fewer, those that do not.
    fn whose(&self, among: &[Rc<ChangeText>], names: &Names) -> Vec<Line> {
        let (count, lacking) = (self.holders.len(), among.len() - self.holders.len());
        let start = Line::indent(4).dim("for ");
        if lacking == 0 {
            return vec![start.plain(if count == 2 { "both".to_owned() } else { format!("all {count}") })];
        }
        if lacking * 3 < count {
            let holders: HashSet<_> = self.holders.iter().map(Rc::as_ptr).collect();
            let others: Vec<_> = among.iter().filter(|it| !holders.contains(&Rc::as_ptr(it))).collect();
            let start = start.plain(count.to_string()).dim(": all but ");
            return names.list(start, 4, others.into_iter().map(|it| &it.name));
        }
        names.list(start, 4, self.holders.iter().map(|it| &it.name))
    }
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
