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
        let mut bytes = Vec::with_capacity(32);
        Self::encode(text, &mut bytes);
        let rest = bytes.get(16..).filter(|rest| !rest.is_empty()).map(Box::from);
        let start = std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0));
        Self { start: u128::from_be_bytes(start), rest }
    }

    /// Appends bytes that compare in this order.
    pub fn encode(text: &str, out: &mut Vec<u8>) {
        let (mut end, mut length_at, mut digits) = (out.len(), 0, 0);
        out.resize(end + 2 * text.len(), 0);
        // A number is prefixed with its length, as a digit, so that shorter numbers sort first. There is
        // no branch on digits, which come at random in ids: other bytes overwrite their own prefix.
        for byte in text.bytes() {
            digits = (digits + 1).min(9) * u8::from(byte.is_ascii_digit());
            length_at = if digits > 1 { length_at } else { end };
            out[length_at] = b'0' + digits;
            end += usize::from(digits == 1);
            out[end] = byte.to_ascii_lowercase();
            end += 1;
        }
        out.truncate(end);
    }
}

#[test]
fn numbers_go_by_their_size_and_case_is_ignored() {
    let names = [
        "",
        "7",
        "10",
        "a",
        "Web",
        "web-2",
        "WEB-10",
        "web-10-1",
        "web-10a",
        "web-1234567890123456-9",
        "web-1234567890123456-10",
        "web-a",
    ];
    assert!(names.map(Natural::of).is_sorted_by(|one, other| one < other));
}
