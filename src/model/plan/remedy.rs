//! What to do next. The command line words a remedy with flags, and the console with keys.

use std::fmt;

use crate::model::Suggestion;

/// Prose, and the suggestions within it.
#[derive(Clone, Debug, Default)]
pub struct Remedy(Vec<(String, Option<Suggestion>)>);

/// Joins text, suggestions and other remedies into one remedy.
macro_rules! remedy {
    ($($part:expr),+ $(,)?) => { $crate::model::Remedy::default()$(.then($part))+ };
}
pub(crate) use remedy;

impl Remedy {
    pub fn then(mut self, more: impl Into<Self>) -> Self {
        self.0.extend(more.into().0);
        self
    }

    pub fn joined(remedies: impl IntoIterator<Item = Self>) -> Option<Self> {
        remedies.into_iter().reduce(|all, next| all.then("; ").then(next))
    }

    pub fn suggestions(&self) -> impl Iterator<Item = &Suggestion> {
        self.0.iter().filter_map(|(_, suggestion)| suggestion.as_ref())
    }

    /// Puts each suggestion in a front end's words.
    pub fn reword(&mut self, word: impl Fn(&Suggestion) -> String) {
        for (text, suggestion) in &mut self.0 {
            suggestion.iter().for_each(|it| *text = word(it));
        }
    }
}

impl fmt::Display for Remedy {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(text, _)| out.write_str(text))
    }
}

/// By its text, which is all that is stored of it.
impl PartialEq for Remedy {
    fn eq(&self, other: &Self) -> bool {
        self.to_string() == other.to_string()
    }
}

impl serde::Serialize for Remedy {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}

impl<T: Into<String>> From<T> for Remedy {
    fn from(text: T) -> Self {
        Self(vec![(text.into(), None)])
    }
}

impl From<Suggestion> for Remedy {
    fn from(suggestion: Suggestion) -> Self {
        Self(vec![(suggestion.to_string(), Some(suggestion))])
    }
}
