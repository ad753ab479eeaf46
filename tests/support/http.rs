//! A request as a stand-in server reads it. Such a server needs no runtime and has full say over its reply.

use std::{collections::BTreeMap, io::BufRead};

pub struct HttpRequest {
    /// Without the query.
    pub path: String,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
    /// The body, read as a form.
    pub params: BTreeMap<String, String>,
}

impl HttpRequest {
    /// `None` once the connection has ended.
    pub fn read(reader: &mut impl BufRead) -> Option<Self> {
        let mut head = reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let path = head.next()?.split([' ', '?']).nth(1)?.to_owned();
        let header =
            |line: String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()));
        let headers: BTreeMap<_, String> = head.filter_map(header).collect();
        let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body).ok()?;
        Some(Self { path, headers, params: form_urlencoded::parse(&body).into_owned().collect() })
    }

    /// The one that signed it.
    pub fn access_key(&self) -> Option<&str> {
        self.headers.get("authorization")?.split_once("Credential=")?.1.split('/').next()
    }
}
