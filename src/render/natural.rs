//! The order in which people expect names.

/// Case-insensitive natural order: `web-2` before `web-10`. The first 16 bytes are held as a number, since
/// they decide most comparisons.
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
            // Prefix a number with its length, as a digit, so that shorter numbers sort first.
            if piece[0].is_ascii_digit() {
                push(b'0' + piece.len().min(9) as u8);
            }
            piece.iter().for_each(|byte| push(byte.to_ascii_lowercase()));
        }
        Self { start: u128::from_be_bytes(start), rest: (!rest.is_empty()).then(|| rest.into()) }
    }
}
