//! A small writer for the XML of the query protocols.

use std::fmt::Display;

use jiff::Timestamp;
use quick_xml::escape::{escape, unescape};

#[derive(Default)]
pub struct Xml(String);

impl Xml {
    pub fn element<T>(&mut self, name: &str, content: impl FnOnce(&mut Xml) -> T) -> T {
        self.tag("<", name);
        let result = content(self);
        self.tag("</", name);
        result
    }

    pub fn text(&mut self, name: &str, value: impl Display) {
        self.element(name, |xml| xml.characters(&value.to_string()));
    }

    pub fn optional(&mut self, name: &str, value: Option<impl Display>) {
        if let Some(value) = value {
            self.text(name, value);
        }
    }

    pub fn time(&mut self, name: &str, time: Timestamp) {
        self.text(name, time.strftime("%Y-%m-%dT%H:%M:%S.000Z"));
    }

    /// A list of structures, as EC2 writes it.
    pub fn items<I: IntoIterator>(&mut self, name: &str, items: I, each: impl FnMut(&mut Xml, I::Item)) {
        self.list(name, "item", items, each);
    }

    /// A list of strings, as EC2 writes it.
    pub fn words(&mut self, name: &str, words: impl IntoIterator<Item = impl AsRef<str>>) {
        self.items(name, words, |xml, text| xml.characters(text.as_ref()));
    }

    /// A list of structures, as the other query services write it.
    pub fn members<I: IntoIterator>(&mut self, name: &str, members: I, each: impl FnMut(&mut Xml, I::Item)) {
        self.list(name, "member", members, each);
    }

    /// A list of strings, as the other query services write it.
    pub fn strings(&mut self, name: &str, strings: impl IntoIterator<Item = impl AsRef<str>>) {
        self.members(name, strings, |xml, text| xml.characters(text.as_ref()));
    }

    /// Each text so far, with its path, such as `placement.tenancy`. A list's `item` is left out of the path.
    pub fn leaves(&self) -> Vec<(String, String)> {
        let (mut open, mut leaves) = (Vec::new(), Vec::new());
        for (tag, text) in self.0.split('<').filter_map(|piece| piece.split_once('>')) {
            match tag {
                "item" | "/item" => {}
                _ if tag.starts_with('/') => _ = open.pop(),
                _ => open.push(tag),
            }
            if !text.is_empty() {
                leaves.push((open.join("."), unescape(text).unwrap_or_default().into_owned()));
            }
        }
        leaves
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.0.into_bytes()
    }

    /// A copy in each of the hundreds of callers would slow the build.
    #[inline(never)]
    fn tag(&mut self, opening: &str, name: &str) {
        self.0.extend([opening, name, ">"]);
    }

    fn list<I: IntoIterator>(
        &mut self,
        name: &str,
        entry_name: &str,
        entries: I,
        mut each: impl FnMut(&mut Xml, I::Item),
    ) {
        self.element(name, |xml| {
            for entry in entries {
                xml.element(entry_name, |xml| each(xml, entry));
            }
        });
    }

    /// Tags may hold control characters, which XML can carry only as references.
    fn characters(&mut self, text: &str) {
        let text = escape(text);
        if !text.contains(char::is_control) {
            return self.0.push_str(&text);
        }
        for character in text.chars() {
            if character.is_control() {
                self.0.push_str(&format!("&#{};", u32::from(character)));
            } else {
                self.0.push(character);
            }
        }
    }
}
