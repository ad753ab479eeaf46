//! EC2's wildcards, for matching an instance that EC2 does not list yet.

/// `*` is any run of characters, `?` any one, and a backslash makes the next one literal.
pub fn wildcard_matches(pattern: &str, text: &str) -> bool {
    let mut rests = vec![text];
    let mut letters = pattern.chars();
    while let Some(letter) = letters.next() {
        rests = match letter {
            '*' => {
                let longest = rests.first().into_iter();
                longest.flat_map(|rest| (0..=rest.len()).filter_map(|start| rest.get(start..))).collect()
            }
            '?' => rests.iter().filter_map(|rest| rest.strip_prefix(|_| true)).collect(),
            _ => {
                let literal = if letter == '\\' { letters.next().unwrap_or(letter) } else { letter };
                rests.iter().filter_map(|rest| rest.strip_prefix(literal)).collect()
            }
        };
    }
    rests.contains(&"")
}

#[cfg(test)]
mod tests {
    use super::wildcard_matches;

    #[test]
    fn wildcards_and_escapes_match_as_in_ec2() {
        for (pattern, text) in
            [("web-*", "web-"), ("*b*1", "web-b-1"), ("w?b", "wéb"), (r"a\*", "a*"), ("", "")]
        {
            assert!(wildcard_matches(pattern, text), "{pattern} {text}");
        }
        for (pattern, text) in [("web-*", "api-1"), ("web-?", "web-10"), (r"a\*", "ab"), ("web", "Web")] {
            assert!(!wildcard_matches(pattern, text), "{pattern} {text}");
        }
    }
}
