//! A resource's tags: a sorted map in which a tag costs one pointer, however many resources have it.

use std::{collections::BTreeMap, fmt, sync::Arc};

use serde::{Deserialize, Serialize, Serializer};

use crate::model::Pool;

type Pair = (String, String);
type Iter<'a> = std::iter::Map<std::slice::Iter<'a, Arc<Pair>>, fn(&Arc<Pair>) -> (&String, &String)>;

static PAIRS: Pool<Pair> = Pool::new();

/// Its methods, its order and its serialized form are those of a `BTreeMap<String, String>`.
#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize)]
#[serde(from = "BTreeMap<String, String>")]
pub struct Tags(Vec<Arc<Pair>>);

impl Tags {
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> Iter<'_> {
        self.0.iter().map(|pair| (&pair.0, &pair.1))
    }

    pub fn keys(&self) -> impl Iterator<Item = &String> + Clone {
        self.0.iter().map(|pair| &pair.0)
    }

    pub fn values(&self) -> impl Iterator<Item = &String> + Clone {
        self.0.iter().map(|pair| &pair.1)
    }

    pub fn get_key_value(&self, key: &str) -> Option<(&String, &String)> {
        let pair = self.0.get(self.find(key).ok()?)?;
        Some((&pair.0, &pair.1))
    }

    pub fn get(&self, key: &str) -> Option<&String> {
        self.get_key_value(key).map(|(_, value)| value)
    }

    pub fn contains_key(&self, key: &str) -> bool {
        self.find(key).is_ok()
    }

    pub fn insert(&mut self, key: String, value: String) -> Option<String> {
        let (place, pair) = (self.find(&key), PAIRS.share((key, value)));
        match place {
            Ok(index) => return Some(std::mem::replace(&mut self.0[index], pair).1.clone()),
            Err(index) => self.0.insert(index, pair),
        }
        None
    }

    pub fn remove(&mut self, key: &str) -> Option<String> {
        self.find(key).ok().map(|index| self.0.remove(index).1.clone())
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&String, &String) -> bool) {
        self.0.retain(|pair| keep(&pair.0, &pair.1));
    }

    pub fn to_map(&self) -> BTreeMap<String, String> {
        self.0.iter().map(|pair| Pair::clone(pair)).collect()
    }

    fn find(&self, key: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|pair| pair.0.as_str().cmp(key))
    }
}

impl From<BTreeMap<String, String>> for Tags {
    fn from(map: BTreeMap<String, String>) -> Self {
        Self(map.into_iter().map(|pair| PAIRS.share(pair)).collect())
    }
}

impl<const N: usize> From<[Pair; N]> for Tags {
    fn from(pairs: [Pair; N]) -> Self {
        pairs.into_iter().collect()
    }
}

impl FromIterator<Pair> for Tags {
    fn from_iter<I: IntoIterator<Item = Pair>>(pairs: I) -> Self {
        BTreeMap::from_iter(pairs).into()
    }
}

impl Extend<Pair> for Tags {
    fn extend<I: IntoIterator<Item = Pair>>(&mut self, pairs: I) {
        pairs.into_iter().for_each(|(key, value)| _ = self.insert(key, value));
    }
}

impl IntoIterator for Tags {
    type Item = Pair;
    type IntoIter = std::iter::Map<std::vec::IntoIter<Arc<Pair>>, fn(Arc<Pair>) -> Pair>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter().map(Arc::unwrap_or_clone)
    }
}

impl<'a> IntoIterator for &'a Tags {
    type Item = (&'a String, &'a String);
    type IntoIter = Iter<'a>;

    fn into_iter(self) -> Iter<'a> {
        self.iter()
    }
}

impl Serialize for Tags {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(self)
    }
}

impl fmt::Debug for Tags {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_map().entries(self).finish()
    }
}

#[test]
fn it_behaves_like_a_map_and_shares_its_tags() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut tags, mut map) = (Tags::new(), BTreeMap::new());
    for _ in 0..500 {
        let [key, value] = [(); 2].map(|()| random.char('a'..='h').to_string());
        assert_eq!(tags.get(&key), map.get(&key));
        match random.bool() {
            true => assert_eq!(tags.insert(key.clone(), value.clone()), map.insert(key, value)),
            false => assert_eq!(tags.remove(&key), map.remove(&key)),
        }
        assert_eq!(serde_json::to_string(&tags).ok(), serde_json::to_string(&map).ok());
        let twin = Tags::from(map.clone());
        assert!(twin == tags && twin.0.iter().zip(&tags.0).all(|(one, other)| Arc::ptr_eq(one, other)));
    }
}
