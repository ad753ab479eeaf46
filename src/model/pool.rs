//! Keeps one copy of a value that many resources have, since a fleet repeats itself.

use std::{
    collections::HashSet,
    hash::Hash,
    sync::{Arc, LazyLock, Mutex, PoisonError},
};

pub struct Pool<T>(LazyLock<Mutex<HashSet<Arc<T>>>>);

impl<T: Eq + Hash> Pool<T> {
    pub(crate) const fn new() -> Self {
        Self(LazyLock::new(Mutex::default))
    }

    /// The copy that others hold already, or else a new one.
    pub fn share(&self, value: T) -> Arc<T> {
        let mut values = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = values.get(&value) {
            return known.clone();
        }
        // Before it grows, drop what only the pool holds. The spare room keeps these sweeps rare.
        if values.len() == values.capacity() {
            values.retain(|it| Arc::strong_count(it) > 1);
            let kept = values.len();
            values.reserve(kept / 2);
        }
        let value = Arc::new(value);
        values.insert(value.clone());
        value
    }
}

#[test]
fn a_value_is_kept_once_and_only_while_it_is_in_use() {
    let pool = Pool::new();
    let held = pool.share(0);
    (1..10_000).for_each(|number| drop(pool.share(number)));
    assert!(Arc::ptr_eq(&held, &pool.share(0)));
    assert!(pool.0.lock().is_ok_and(|values| values.len() < 100));
}
