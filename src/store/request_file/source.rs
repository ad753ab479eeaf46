//! The text of a request file: reading it, parsing it, and finding the line of a key.

use std::{
    cell::{Cell, OnceCell},
    collections::HashSet,
    fmt,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use serde::de::{self, DeserializeSeed};
use serde_json::Value;
use toml::de::{DeTable, DeValue};

use super::flaw::{Flaw, Segment};
use crate::model::Problem;

const MAX_REQUEST_BYTES: usize = 1 << 20;
const MAX_PLAN_BYTES: usize = 64 << 20;

pub(super) struct Source {
    pub text: String,
    pub absolute: PathBuf,
    /// The path as it was typed.
    name: String,
    is_json: bool,
    lines: OnceCell<Lines>,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self, Problem> {
        let name = path.display().to_string();
        let problem = Problem::bad_input("request-file", format!("cannot read {name}"));
        let mut text = String::new();
        let read =
            File::open(path).and_then(|file| file.take(MAX_PLAN_BYTES as u64 + 1).read_to_string(&mut text));
        match read {
            Ok(size) if size > MAX_PLAN_BYTES => {
                Err(problem.cause("it is larger than 64 MiB").hint("check that it is the right file"))
            }
            Ok(_) => {
                let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
                let is_json = text.trim_start().starts_with('{')
                    || path.extension().is_some_and(|it| it.eq_ignore_ascii_case("json"));
                let absolute = std::path::absolute(path).map_err(|error| problem.cause(error))?;
                Ok(Self { text, absolute, name, is_json, lines: OnceCell::new() })
            }
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                Err(problem.cause(error).hint("save it as UTF-8"))
            }
            Err(error) => Err(problem.cause(error).hint("check the path")),
        }
    }

    /// For a file that can be nothing else, whatever it is called.
    pub fn into_json(self) -> Self {
        Self { is_json: true, ..self }
    }

    pub fn is_saved_plan(&self) -> bool {
        #[derive(serde::Deserialize)]
        struct Head {
            plan: Option<de::IgnoredAny>,
        }
        // A plan that was cut short still begins like one: {"format": 1, "saved": …
        let begins_like_one = || self.text.split('"').nth(3) == Some("saved");
        self.is_json
            && serde_json::from_str::<Head>(&self.text)
                .map_or_else(|_| begins_like_one(), |head| head.plan.is_some())
    }

    pub fn tree(&self) -> Result<Value, Flaw> {
        if self.text.len() > MAX_REQUEST_BYTES {
            return Err(Flaw::new("it is larger than 1 MiB").hint("split it into several files"));
        }
        if self.is_json {
            // serde_json alone would keep the last of two equal keys.
            let parsed = self.walk_json(&mut |_, _| {}).and_then(|()| serde_json::from_str(&self.text));
            return parsed.map_err(|error| self.syntax(Some(error.line().max(1)), &error.to_string()));
        }
        toml::from_str(&self.text).map_err(|error| {
            let line = error.span().map(|span| line_at(&self.text, span.start));
            self.syntax(line, error.message())
        })
    }

    /// The line itself is not shown, since it may hold a secret or user data.
    fn syntax(&self, line: Option<usize>, message: &str) -> Flaw {
        let text = line.and_then(|line| self.text.lines().nth(line - 1)).unwrap_or_default();
        let language = if self.is_json { "JSON" } else { "TOML" };
        let hint = if self.name.ends_with(".yml") || self.name.ends_with(".yaml") {
            "a request is TOML or JSON, not YAML"
        } else if text.starts_with("```") {
            "that line is a Markdown fence, which comes with copied text; remove it"
        } else if self.is_json && text.trim_start().starts_with(['/', '#']) {
            "JSON has no comments; remove it, or write the request in TOML"
        } else if text.contains(['“', '”', '‘', '’']) {
            "that line has curly quotes; type straight ones"
        } else if text.contains(|letter: char| letter.is_whitespace() && !letter.is_ascii()) {
            "that line has a no-break space, which comes with copied text; type a plain one"
        } else {
            "mend that line"
        };
        Flaw { line, ..Flaw::new(format!("it is not valid {language}: {message}")).hint(hint) }
    }

    /// `web.toml:12`.
    pub fn origin(&self, kind: &str, index: usize) -> String {
        self.place(self.line_of(&[Segment::Key(kind.to_owned()), Segment::Index(index)]))
    }

    fn place(&self, line: Option<usize>) -> String {
        line.map_or_else(|| self.name.clone(), |line| format!("{}:{line}", self.name))
    }

    pub fn problem(&self, flaw: Flaw) -> Problem {
        let place = self.place(flaw.line.or_else(|| self.line_of(&flaw.path)));
        let key = Some(flaw.key()).filter(|key| !key.is_empty()).map(|key| key + ": ").unwrap_or_default();
        let problem = Problem::bad_input("request-file", format!("{place}: {key}{}", flaw.message));
        problem.hint(flaw.hint.unwrap_or_else(|| "`refit schema` describes every key".into()))
    }

    /// The line of the key, or of the nearest table around it that is in the file.
    fn line_of(&self, path: &[Segment]) -> Option<usize> {
        (1..=path.len())
            .rev()
            .find_map(|depth| self.lines.get_or_init(|| self.index_lines()).get(&path[..depth]).copied())
    }

    fn index_lines(&self) -> Lines {
        let breaks: Vec<_> = self.text.match_indices('\n').map(|(offset, _)| offset).collect();
        let mut lines = Lines::new();
        let mut note = |path: &[Segment], offset: usize| {
            lines.insert(path.to_vec(), breaks.partition_point(|at| *at < offset) + 1);
        };
        if self.is_json {
            let _ = self.walk_json(&mut note);
        } else if let Ok(table) = DeTable::parse(&self.text) {
            walk_toml(&DeValue::Table(table.into_inner()), &mut Vec::new(), &mut note);
        }
        lines
    }

    fn walk_json(&self, note: Note<'_>) -> Result<(), serde_json::Error> {
        let offset = Cell::new(0);
        let reader = Counting { rest: self.text.as_bytes(), offset: &offset };
        JsonWalk { path: &mut Vec::new(), offset: &offset, note }
            .deserialize(&mut serde_json::Deserializer::from_reader(reader))
    }
}

type Lines = std::collections::HashMap<Vec<Segment>, usize>;

/// Hears the byte offset of each key and list item.
type Note<'a> = &'a mut dyn FnMut(&[Segment], usize);

fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
}

fn walk_toml(value: &DeValue<'_>, path: &mut Vec<Segment>, note: Note<'_>) {
    let keys = value.as_table().into_iter().flatten();
    let keys = keys.map(|(key, inner)| (Segment::Key(key.get_ref().to_string()), key.span(), inner));
    let items = value.as_array().into_iter().flat_map(|items| items.iter().enumerate());
    for (segment, span, inner) in keys.chain(items.map(|(index, it)| (Segment::Index(index), it.span(), it)))
    {
        path.push(segment);
        note(path, span.start);
        walk_toml(inner.get_ref(), path, note);
        path.pop();
    }
}

/// serde_json has no spans, but it takes one byte at a time from a reader.
struct Counting<'a> {
    rest: &'a [u8],
    offset: &'a Cell<usize>,
}

impl Read for Counting<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.rest.read(buffer).inspect(|count| self.offset.set(self.offset.get() + count))
    }
}

struct JsonWalk<'a> {
    path: &'a mut Vec<Segment>,
    offset: &'a Cell<usize>,
    note: Note<'a>,
}

impl JsonWalk<'_> {
    fn enter<T>(&mut self, segment: Segment, walk: impl FnOnce(JsonWalk<'_>) -> T) -> T {
        self.path.push(segment);
        let walked = walk(JsonWalk { path: self.path, offset: self.offset, note: self.note });
        self.path.pop();
        walked
    }
}

impl<'de> DeserializeSeed<'de> for JsonWalk<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        (self.note)(self.path, self.offset.get().saturating_sub(1));
        deserializer.deserialize_any(self)
    }
}

macro_rules! pass_over {
    ($($method:ident($($kind:ty)?))*) => {
        $(fn $method<E>(self $(, _: $kind)?) -> Result<(), E> { Ok(()) })*
    };
}

impl<'de> de::Visitor<'de> for JsonWalk<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("any value")
    }

    pass_over!(visit_unit() visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_f64(f64) visit_str(&str));

    fn visit_seq<A: de::SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        let mut index = 0;
        while self.enter(Segment::Index(index), |walk| items.next_element_seed(walk))?.is_some() {
            index += 1;
        }
        Ok(())
    }

    fn visit_map<A: de::MapAccess<'de>>(mut self, mut pairs: A) -> Result<(), A::Error> {
        let mut seen = HashSet::new();
        while let Some(key) = pairs.next_key::<String>()? {
            if !seen.insert(key.clone()) {
                return Err(de::Error::custom(format!("the key {key} is given twice")));
            }
            self.enter(Segment::Key(key), |walk| pairs.next_value_seed(walk))?;
        }
        Ok(())
    }
}
