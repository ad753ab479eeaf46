//! Text that refit passes on to AWS and never stores: secrets and templates.

use std::{cmp::Ordering, fmt, hash, path::PathBuf, sync::Arc};

/// How CloudFormation shows a NoEcho value, and how refit shows any secret.
pub const MASK: &str = "****";

/// Lives only in memory. It is never printed or compared, so what holds it equals its own stored copy.
#[derive(Clone, Default)]
pub struct Unstored<T>(pub T);

impl<T> fmt::Debug for Unstored<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(MASK)
    }
}

impl<T> PartialEq for Unstored<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T> Eq for Unstored<T> {}

impl<T> PartialOrd for Unstored<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> Ord for Unstored<T> {
    fn cmp(&self, _: &Self) -> Ordering {
        Ordering::Equal
    }
}

impl<T> hash::Hash for Unstored<T> {
    fn hash<H: hash::Hasher>(&self, _: &mut H) {}
}

/// Where a resume or a saved plan can read the text again.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Origin {
    /// In the console or on the command line, so it cannot be read again.
    Typed,
    Variable(String),
    TemplateFile(PathBuf),
    /// The template that the stack has now.
    Deployed,
    ParametersFile {
        path: PathBuf,
        key: String,
    },
    RequestFile {
        path: PathBuf,
        stack: String,
        key: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Withheld {
    pub origin: Origin,
    pub(crate) text: Unstored<Option<Arc<str>>>,
}

impl Withheld {
    pub fn new(origin: Origin, text: impl Into<Arc<str>>) -> Self {
        Self { origin, text: Unstored(Some(text.into())) }
    }

    pub fn unread(origin: Origin) -> Self {
        Self { origin, text: Unstored(None) }
    }

    /// `None` until it has been read from its origin.
    pub fn text(&self) -> Option<&str> {
        self.text.0.as_deref()
    }
}

/// AWS can quote a value back in an error, an event or a property.
pub fn without_secrets<'a>(text: &str, secrets: impl IntoIterator<Item = &'a Withheld>) -> String {
    // Inside a property that is an object, it is spelt as JSON.
    let spellings = |secret: &str| {
        let quoted = serde_json::Value::from(secret).to_string();
        [secret.to_owned(), quoted[1..quoted.len() - 1].to_owned()]
    };
    let supplied = secrets.into_iter().filter_map(Withheld::text).filter(|it| !it.is_empty());
    let mut secrets: Vec<_> = supplied.flat_map(spellings).collect();
    // One secret may be part of another.
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    secrets.into_iter().fold(text.to_owned(), |text, secret| text.replace(&secret, MASK))
}
