//! Narrows a selection by the filters of `--where`.

use super::{Filter, Row, Verdict, Words, typos};
use crate::kinds::Resource;
use crate::model::{Error, ErrorCode, Lookup, Selector, phrase::first_of};

const MAX_LENGTH: usize = 10_000;
const MOST_NAMED: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// A bare word matches the start of a word or value.
    Read,
    /// A bare word matches only a whole name or id.
    Write,
}

#[derive(Default)]
pub struct Narrowed<'a> {
    pub matching: Vec<&'a Resource>,
    /// Those for which a term could not be read.
    pub undecided: Vec<&'a Resource>,
    /// Names the undecided, and says why. `None` if there are none.
    pub error: Option<Error>,
}

pub(super) fn validate(selector: &Selector) -> Result<(), Error> {
    let kinds = selector.kinds();
    for text in &selector.conditions {
        let too_long = (text.len() > MAX_LENGTH).then(|| format!("it is longer than {MAX_LENGTH} bytes"));
        if let Some(cause) = too_long.or_else(|| typos::find(text, &kinds)) {
            let hint = "write it as in 'tag:Env=prod !tag:Owner type:t2 or cpu<5'; put text with spaces or punctuation in double quotes";
            return Err(unusable(cause).hint(hint));
        }
    }
    Ok(())
}

fn unusable(cause: String) -> Error {
    Error::bad_input(ErrorCode::Selector, "cannot use the filter of --where").cause(cause)
}

/// A resource whose terms are still unread is in neither list.
pub fn narrow<'a>(
    selector: &Selector,
    found: Vec<&'a Resource>,
    purpose: Purpose,
    lookup: &Lookup<'_>,
) -> Narrowed<'a> {
    if selector.conditions.is_empty() {
        return Narrowed { matching: found, ..Narrowed::default() };
    }
    // Each has been checked to be whole, so none can reach into the next.
    let filter = Filter::parse(&selector.conditions.join(" "));
    if let Some(cause) = typos::colon_for_equals(&filter, &found) {
        let error = unusable(cause).hint("if the key does have a colon, put it in double quotes");
        return Narrowed { matching: Vec::new(), undecided: found, error: Some(error) };
    }
    if purpose == Purpose::Write {
        filter.match_whole_names();
    }
    let (mut narrowed, mut why) = (Narrowed::default(), None);
    for resource in found {
        let row = Row { resource, words: &Words::of(resource), marked: false, staged: false };
        match filter.judge(row, lookup) {
            Verdict::Yes => narrowed.matching.push(resource),
            Verdict::Unknown => {
                why = why.or_else(|| filter.why_unknown(row, lookup));
                narrowed.undecided.push(resource);
            }
            Verdict::No | Verdict::Unread => {}
        }
    }
    narrowed.error = why.map(|(word, error)| {
        let names = first_of(MOST_NAMED, narrowed.undecided.iter().map(|it| it.label()));
        let error = error.to_error(&format!("tell whether {word} holds for {names}"));
        let hint = error.hint.clone().unwrap_or_else(|| "leave them out with another term".into());
        error.hint(hint)
    });
    narrowed
}
