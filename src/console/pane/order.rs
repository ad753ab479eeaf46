//! Keys to sort rows by.

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum SortKey {
    Number(i64),
    Text(Natural),
    Missing,
}

/// Text in the order that people expect: `web-2` before `web-10`, whatever the case.
/// The start is held as a number, since it settles most comparisons.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Natural {
    start: u128,
    rest: Option<Box<[u8]>>,
}

impl Natural {
    pub fn of(text: &str) -> Self {
        let (mut start, mut rest, mut length) = ([0; 16], Vec::new(), 0);
        let mut push = |byte| {
            match start.get_mut(length) {
                Some(place) => *place = byte,
                None => rest.push(byte),
            }
            length += 1;
        };
        for piece in text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()) {
            // A number is led by its length, which is kept among the digits' own codes.
            if piece[0].is_ascii_digit() {
                push(b'0' + piece.len().min(9) as u8);
            }
            piece.iter().for_each(|byte| push(byte.to_ascii_lowercase()));
        }
        Self { start: u128::from_be_bytes(start), rest: (!rest.is_empty()).then(|| rest.into()) }
    }
}
