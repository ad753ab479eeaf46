//! Finds tag keys that are probably one key, written in several ways.

use crate::model::{is_reserved_tag, spelling::edit_distance};

/// Shorter keys that are one slip apart, such as `Role` and `Roe`, are as likely to be different words.
const MIN_LENGTH_FOR_A_SLIP: usize = 5;
/// Slips are looked for only in this many of the commonest keys, since each is compared with every key.
const MOST_COMPARED: usize = 100;
const ABBREVIATIONS: [(&str, &str); 3] =
    [("env", "environment"), ("app", "application"), ("dept", "department")];

/// The commonest spelling of a key, and its others.
#[derive(Clone, Debug, PartialEq)]
pub struct Spellings {
    pub usual: String,
    pub others: Vec<String>,
}

/// `keys` come commonest first.
pub fn spellings<'a>(keys: impl IntoIterator<Item = &'a str>) -> Vec<Spellings> {
    let (mut all, mut places) = (Vec::<(String, Spellings)>::new(), std::collections::HashMap::new());
    for key in keys.into_iter().filter(|key| !is_reserved_tag(key)) {
        let plain = plain(key);
        let slipped = || all.iter().take(MOST_COMPARED).position(|(usual, _)| is_slip(usual, &plain));
        match places.get(&plain).copied().or_else(slipped).and_then(|place| all.get_mut(place)) {
            Some((_, spellings)) => spellings.others.push(key.to_owned()),
            None => {
                places.insert(plain.clone(), all.len());
                all.push((plain, Spellings { usual: key.to_owned(), others: Vec::new() }));
            }
        }
    }
    all.into_iter().map(|(_, it)| it).filter(|it| !it.others.is_empty()).collect()
}

fn plain(key: &str) -> String {
    let key = key.trim().to_lowercase();
    // In a tool's key, such as `kubernetes.io/cluster/prod-a`, every letter and sign counts.
    if key.contains([':', '/']) {
        return key;
    }
    let key = key.replace([' ', '-', '_', '.'], "").replace("iz", "is");
    ABBREVIATIONS.iter().find(|(short, _)| *short == key).map_or(key, |(_, long)| (*long).to_owned())
}

/// One letter missing or extra, or two swapped. A different letter makes another word, as in `Stage` and `State`.
fn is_slip(usual: &str, other: &str) -> bool {
    let is_word = |key: &str| key.bytes().all(|it| it.is_ascii_alphabetic());
    let sorted = |key: &str| {
        let mut letters = key.as_bytes().to_vec();
        letters.sort_unstable();
        letters
    };
    usual.len() >= MIN_LENGTH_FOR_A_SLIP
        && usual.len().abs_diff(other.len()) <= 1
        && is_word(usual)
        && is_word(other)
        && (usual.len() != other.len() || sorted(usual) == sorted(other))
        && edit_distance(usual, other) == 1
}

#[cfg(test)]
mod tests {
    use super::spellings;

    #[test]
    fn keys_are_alike_by_case_separators_or_one_slip() {
        let alike = [
            ["Env", "env"],
            ["Env", "Environment"],
            ["Env", "Env "],
            ["CostCenter", "cost-centre"],
            ["Owner", "Onwer"],
            ["Environment", "Enviroment"],
            ["Organisation", "organization"],
            ["team:Owner", "team:owner"],
        ];
        for keys in alike {
            let found = spellings(keys);
            assert_eq!(Vec::from_iter(found.iter().map(|it| [&it.usual, &it.others[0]])), [keys]);
        }
        let apart = [
            ["Stage", "State"],
            ["Role", "Rule"],
            ["Backup", "Backup2"],
            ["subnet-a", "subnet-b"],
            ["k8s.io/cluster/shop", "k8s.io/cluster/shops"],
            ["aws:Name", "aws:name"],
        ];
        for keys in apart {
            assert_eq!(spellings(keys), [], "{keys:?}");
        }
    }
}
