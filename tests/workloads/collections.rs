//! A Rust program with much inlined code, for comparing names.
use std::collections::{BTreeMap, HashMap};

#[inline(never)]
fn count_words(words: &[String]) -> BTreeMap<String, usize> {
    let mut counts = HashMap::new();
    for word in words {
        *counts.entry(word.to_uppercase()).or_insert(0) += 1;
    }
    counts.into_iter().collect()
}

fn main() {
    let mut words: Vec<String> = std::env::args().collect();
    words.sort();
    println!("{:?}", count_words(&words));
}
