//! The least few of many items, without sorting the rest.

/// The `count` items with the least keys, in the order of those.
pub fn least_by_key<T, K: Ord>(mut items: Vec<T>, count: usize, key: impl Fn(&T) -> K) -> Vec<T> {
    if items.len() > count {
        items.select_nth_unstable_by_key(count, &key);
        items.truncate(count);
    }
    items.sort_unstable_by_key(key);
    items
}
