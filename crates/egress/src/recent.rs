//! A map that forgets its oldest entries rather than grow.

use std::borrow::Borrow;
use std::collections::hash_map::Entry;
use std::hash::Hash;

use foldhash::HashMap;

/// Holds at least the last `generation` keys inserted, and at most twice as many.
#[derive(Debug)]
pub(crate) struct Recent<K, V> {
    young: HashMap<K, V>,
    old: HashMap<K, V>,
    generation: usize,
}

impl<K: Hash + Eq, V> Recent<K, V> {
    pub fn new(generation: usize) -> Self {
        Self { young: HashMap::default(), old: HashMap::default(), generation }
    }

    pub fn get<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        self.young.get(key).or_else(|| self.old.get(key))
    }

    /// Returns the value that the key had.
    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        if self.young.len() >= self.generation {
            std::mem::swap(&mut self.young, &mut self.old);
            self.young.clear();
        }
        match self.young.entry(key) {
            Entry::Occupied(mut entry) => Some(entry.insert(value)),
            Entry::Vacant(entry) => self.old.remove(entry.insert_entry(value).key()),
        }
    }

    /// Gets the value, and keeps it as long as one that was just inserted.
    pub fn touch(&mut self, key: &K) -> Option<&mut V> {
        if !self.young.contains_key(key) {
            let (key, value) = self.old.remove_entry(key)?;
            self.insert(key, value);
        }
        self.young.get_mut(key)
    }

    pub fn remove(&mut self, key: &K) -> Option<V> {
        self.young.remove(key).or_else(|| self.old.remove(key))
    }

    /// Returns the keys that were removed.
    pub fn remove_if(&mut self, matches: impl Fn(&K) -> bool) -> Vec<K> {
        let young = self.young.extract_if(|key, _| matches(key));
        young.chain(self.old.extract_if(|key, _| matches(key))).map(|(key, _)| key).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_the_newest_and_the_refreshed() {
        let mut map = Recent::new(10);
        map.insert(0, ());
        for key in 1..1000 {
            assert_eq!(map.insert(key, ()), None);
            assert_eq!(map.insert(0, ()), Some(()));
            assert!(map.young.len() + map.old.len() <= 20);
        }
        assert!((991..1000).all(|key| map.get(&key).is_some()));
        assert_eq!(map.get(&900), None);
    }
}
