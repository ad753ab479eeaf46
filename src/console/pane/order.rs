//! Sorts rows by a key, quickly enough to do so within a frame.

use super::rows::Slot;
use crate::render::Natural;

/// How many bytes of the keys are compared at a time, as one number.
const PIECE: usize = size_of::<u64>();

#[derive(Clone, Copy)]
pub enum SortKey<'a> {
    Number(i64),
    Text(&'a str),
    Missing,
}

impl<'a> SortKey<'a> {
    pub fn text(text: &'a str) -> Self {
        Self::Text(text)
    }
}

/// Every row's key, as bytes in one buffer, so that sorting neither allocates keys nor visits the rows.
pub(super) struct Keys {
    bytes: Vec<u8>,
    /// Where each slot's key starts, and then where the last one ends.
    starts: Vec<usize>,
    missing: Vec<bool>,
}

impl<'a> FromIterator<SortKey<'a>> for Keys {
    fn from_iter<I: IntoIterator<Item = SortKey<'a>>>(keys: I) -> Self {
        let (mut bytes, mut starts, mut missing) = (Vec::new(), vec![0], Vec::new());
        for key in keys {
            match key {
                // With the sign bit flipped, negative numbers come first.
                SortKey::Number(number) => bytes.extend((number ^ i64::MIN).to_be_bytes()),
                SortKey::Text(text) => Natural::encode(text, &mut bytes),
                SortKey::Missing => {}
            }
            starts.push(bytes.len());
            missing.push(matches!(key, SortKey::Missing));
        }
        Self { bytes, starts, missing }
    }
}

impl Keys {
    /// Ties keep the order of `slots`, and a missing key goes last in either direction.
    pub fn sort(&self, slots: &[Slot], descending: bool) -> Vec<Slot> {
        let mut rows = Vec::with_capacity(slots.len());
        rows.extend(slots.iter().filter(|slot| !self.missing[**slot]).map(|slot| (0, *slot)));
        // Each run of rows has keys that are alike up to an offset. Its next piece splits it into further runs.
        let mut runs = vec![(0..rows.len(), 0)];
        while let Some((range, offset)) = runs.pop() {
            let (mut start, run, mut has_more) = (range.start, &mut rows[range], false);
            for (piece, slot) in run.iter_mut() {
                let rest = self.rest(*slot, offset);
                has_more |= rest.len() > PIECE;
                *piece = if descending { !first_piece(rest) } else { first_piece(rest) };
            }
            run.sort_by_key(|(piece, _)| *piece);
            for tied in run.chunk_by(|one, other| one.0 == other.0).take_while(|_| has_more) {
                runs.extend((tied.len() > 1).then_some((start..start + tied.len(), offset + PIECE)));
                start += tied.len();
            }
        }
        let missing = slots.iter().copied().filter(|slot| self.missing[*slot]);
        rows.into_iter().map(|(_, slot)| slot).chain(missing).collect()
    }

    fn rest(&self, slot: Slot, offset: usize) -> &[u8] {
        self.bytes.get(self.starts[slot] + offset..self.starts[slot + 1]).unwrap_or_default()
    }
}

fn first_piece(bytes: &[u8]) -> u64 {
    let padded = || std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0));
    u64::from_be_bytes(bytes.first_chunk().copied().unwrap_or_else(padded))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_sorts_as_its_natural_order_does() {
        let mut random = fastrand::Rng::with_seed(1);
        let parts = ["subnet-0", "a", "A", "7", "10", "é"];
        let mut text = || (0..random.usize(..6)).map(|_| parts[random.usize(..parts.len())]).collect();
        let texts: Vec<String> = (0..2000).map(|_| text()).collect();
        let keys: Keys = texts.iter().map(|it| SortKey::text(it)).collect();
        let slots = Vec::from_iter((0..texts.len()).rev());
        let (mut up, mut down) = (slots.clone(), slots.clone());
        up.sort_by_cached_key(|slot| Natural::of(&texts[*slot]));
        down.sort_by_cached_key(|slot| std::cmp::Reverse(Natural::of(&texts[*slot])));
        assert_eq!((keys.sort(&slots, false), keys.sort(&slots, true)), (up, down));
    }

    #[test]
    fn a_missing_number_goes_last_in_either_direction() {
        let numbers = [Some(3), None, Some(-1), Some(3), Some(i64::MAX), Some(-300)];
        let keys: Keys = numbers.into_iter().map(|it| it.map_or(SortKey::Missing, SortKey::Number)).collect();
        let slots = [0, 1, 2, 3, 4, 5];
        assert_eq!(keys.sort(&slots, false), [5, 2, 0, 3, 4, 1]);
        assert_eq!(keys.sort(&slots, true), [4, 0, 3, 2, 5, 1]);
    }
}
