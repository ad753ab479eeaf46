//! The YAML that templates are usually written in: block and one-line flow collections, block
//! scalars, and short-form intrinsics. It has no anchors, and every scalar is text.

use serde_json::{Map, Value, json};

struct Line {
    number: usize,
    indent: usize,
    text: String,
}

/// An error is the number of the line at fault.
pub fn parse(text: &str) -> Result<Value, usize> {
    let line = |(index, line): (usize, &str)| {
        let text = line.trim_start_matches(' ');
        Line { number: index + 1, indent: line.len() - text.len(), text: text.trim_end().to_owned() }
    };
    let mut parser = Parser { lines: text.lines().enumerate().map(line).collect(), at: 0 };
    let value = parser.block(0)?;
    parser.next().map_or(Ok(value), |line| Err(line.number))
}

struct Parser {
    lines: Vec<Line>,
    at: usize,
}

impl Parser {
    /// The next line that says anything.
    fn next(&mut self) -> Option<&mut Line> {
        let is_silent =
            |line: &Line| line.text.is_empty() || line.text.starts_with('#') || line.text == "---";
        while self.lines.get(self.at).is_some_and(is_silent) {
            self.at += 1;
        }
        self.lines.get_mut(self.at)
    }

    fn block(&mut self, least: usize) -> Result<Value, usize> {
        let Some(line) = self.next().filter(|line| line.indent >= least) else { return Ok(Value::Null) };
        let indent = line.indent;
        if is_item(&line.text) {
            let mut items = Vec::new();
            while let Some(line) = self.next().filter(|line| line.indent == indent && is_item(&line.text)) {
                // What follows the dash is a block of its own, indented as far as it stands.
                let rest = line.text[1..].trim_start().to_owned();
                (line.indent, line.text) = (indent + line.text.len() - rest.len(), rest);
                items.push(self.block(indent + 1)?);
            }
            return Ok(Value::Array(items));
        }
        if entry(&line.text).is_none() {
            let (text, number) = (line.text.clone(), line.number);
            self.at += 1;
            return self.value(&text, least, number);
        }
        let mut map = Map::new();
        while let Some(line) = self.next().filter(|line| line.indent == indent && !is_item(&line.text)) {
            let number = line.number;
            let (key, rest) = entry(&line.text).filter(|_| !line.text.starts_with('\t')).ok_or(number)?;
            self.at += 1;
            // A list may stand as far left as its key.
            let flush = self.next_is_item_at(indent) && without_comment(&rest).is_empty();
            map.insert(key, if flush { self.block(indent)? } else { self.value(&rest, indent + 1, number)? });
        }
        Ok(Value::Object(map))
    }

    fn next_is_item_at(&mut self, indent: usize) -> bool {
        let at = self.at;
        let found = self.next().is_some_and(|line| line.indent == indent && is_item(&line.text));
        self.at = at;
        found
    }

    /// `text` is what stands on the line; more may follow below, indented by `least` or more.
    fn value(&mut self, text: &str, least: usize, number: usize) -> Result<Value, usize> {
        if let Some(tagged) = text.strip_prefix('!') {
            let (tag, rest) = tagged.split_once(' ').unwrap_or((tagged, ""));
            return Ok(intrinsic(tag, self.value(rest.trim_start(), least, number)?));
        }
        match without_comment(text) {
            "" => self.block(least),
            style @ ("|" | "|-" | "|+" | ">" | ">-" | ">+") => {
                let within = |line: &&Line| line.text.is_empty() || line.indent >= least;
                let lines: Vec<_> =
                    self.lines[self.at..].iter().take_while(within).map(|it| &*it.text).collect();
                self.at += lines.len();
                Ok(lines.join(if style.starts_with('|') { "\n" } else { " " }).trim_end().into())
            }
            _ => {
                let mut rest = text;
                flow(&mut rest, "").filter(|_| without_comment(rest).is_empty()).ok_or(number)
            }
        }
    }
}

fn is_item(text: &str) -> bool {
    text == "-" || text.starts_with("- ")
}

fn without_comment(text: &str) -> &str {
    let text = text.trim();
    if text.starts_with('#') { "" } else { text.split(" #").next().unwrap_or(text).trim_end() }
}

/// The key, and what follows its colon.
fn entry(text: &str) -> Option<(String, String)> {
    let mut rest = text;
    let key = if text.starts_with(['!', '[', '{']) { return None } else { scalar(&mut rest, "")? };
    let rest = rest.strip_prefix(':').filter(|rest| rest.is_empty() || rest.starts_with(' '))?;
    Some((key, rest.trim_start().to_owned()))
}

fn intrinsic(tag: &str, value: Value) -> Value {
    match tag {
        "Ref" | "Condition" => json!({ tag: value }),
        _ => json!({ format!("Fn::{tag}"): value }),
    }
}

/// Takes one value off the front of `text`. `ends` are the letters that end a plain scalar.
fn flow(text: &mut &str, ends: &str) -> Option<Value> {
    *text = text.trim_start();
    if let Some((tag, rest)) = text.strip_prefix('!').and_then(|tagged| tagged.split_once(' ')) {
        *text = rest;
        return Some(intrinsic(tag, flow(text, ends)?));
    }
    let close = match text.chars().next() {
        Some('[') => ']',
        Some('{') => '}',
        _ => return scalar(text, ends).map(Value::String),
    };
    *text = &text[1..];
    let (mut items, mut map) = (Vec::new(), Map::new());
    while !text.trim_start().starts_with(close) {
        let value = flow(text, ",]}")?;
        if close == '}' {
            *text = text.trim_start().strip_prefix(':')?;
            map.insert(value.as_str()?.to_owned(), flow(text, ",]}")?);
        } else {
            items.push(value);
        }
        *text = text.trim_start();
        *text = if text.starts_with(close) { text } else { text.strip_prefix(',')? };
    }
    *text = &text.trim_start()[1..];
    Some(if close == '}' { Value::Object(map) } else { Value::Array(items) })
}

fn scalar(text: &mut &str, ends: &str) -> Option<String> {
    if text.starts_with('"') {
        let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
        let value = strings.next()?.ok()?;
        *text = &text[strings.byte_offset()..];
        return Some(value);
    }
    if let Some(quoted) = text.strip_prefix('\'') {
        let end = quoted.replace("''", "__").find('\'')?;
        *text = &quoted[end + 1..];
        return Some(quoted[..end].replace("''", "'"));
    }
    let stops = |(at, letter): &(usize, char)| {
        let rest = &text[*at..];
        ends.contains(*letter) || rest == ":" || rest.starts_with(": ") || rest.starts_with(" #")
    };
    let (value, rest) = text.split_at(text.char_indices().find(stops).map_or(text.len(), |(at, _)| at));
    *text = rest;
    Some(value.trim_end().to_owned())
}
