//! The Levenshtein distances of several texts at once, by Myers's bit vectors (Journal of the ACM 46, 1999).
//!
//! A column of the table is kept as its steps from row to row: a bit for each that rises, and one for each that
//! falls. Each text of a pack runs down the rows of a lane, and the one that they are compared with along the columns.
//! So a letter's matches in all lanes lie side by side.

use fearless_simd::{Level, dispatch};
use rustc_hash::FxHashMap;

pub const LANES: usize = 8;
const WORD: usize = u64::BITS as usize;
/// The table of matches takes up to 256 bytes a row.
const MOST_ROWS: usize = 1 << 16;

type Words = [u64; LANES];

/// Up to `LANES` texts, ready to be compared with any other.
pub struct Pack {
    alphabet: Alphabet,
    /// A bit for each row that a lane's text has.
    rows: Vec<Words>,
    /// For each letter, a bit for each row that holds that letter.
    matches: Vec<Words>,
}

/// Numbers the letters of a pack from 1. Any other letter has the number 0.
struct Alphabet {
    ascii: [u8; 128],
    others: FxHashMap<char, u8>,
    len: u8,
}

impl Alphabet {
    fn add(&mut self, letter: char) -> Option<()> {
        let number = self.ascii.get_mut(letter as usize).unwrap_or_else(|| self.others.entry(letter).or_default());
        if *number == 0 {
            self.len = self.len.checked_add(1)?;
            *number = self.len;
        }
        Some(())
    }

    #[inline(always)]
    fn number(&self, letter: char) -> usize {
        self.ascii.get(letter as usize).or_else(|| self.others.get(&letter)).map_or(0, |&number| number.into())
    }
}

impl Pack {
    /// `None` for very long texts, and for those with more than 255 letters among them.
    pub fn new(texts: &[&str]) -> Option<Self> {
        let mut alphabet = Alphabet { ascii: [0; 128], others: FxHashMap::default(), len: 0 };
        let mut lengths = [0; LANES];
        for (length, text) in lengths.iter_mut().zip(texts) {
            *length = text.chars().try_fold(0, |length, letter| alphabet.add(letter).map(|()| length + 1))?;
        }
        let words = lengths.into_iter().max().filter(|&rows| rows <= MOST_ROWS)?.div_ceil(WORD);
        let mut matches = vec![[0; LANES]; (usize::from(alphabet.len) + 1) * words];
        for (lane, text) in texts.iter().enumerate() {
            for (row, letter) in text.chars().enumerate() {
                matches[alphabet.number(letter) * words + row / WORD][lane] |= 1 << (row % WORD);
            }
        }
        let first_bits = |count: usize| if count < WORD { (1 << count) - 1 } else { u64::MAX };
        let rows = (0..words).map(|word| lengths.map(|length: usize| first_bits(length.saturating_sub(word * WORD))));
        Some(Self { alphabet, rows: rows.collect(), matches })
    }

    /// Calls `each` once for each of `texts`, with its distances to the pack's texts.
    pub fn compare(&self, texts: &[&str], each: impl FnMut([usize; LANES])) {
        self.compare_at(Level::new(), texts, each)
    }

    fn compare_at(&self, level: Level, texts: &[&str], mut each: impl FnMut([usize; LANES])) {
        const FIRST: Steps = Steps { rises: [u64::MAX; LANES], falls: [0; LANES] };
        dispatch!(level, _ => {
            for text in texts {
                each(match self.rows.len() {
                    // A column of one word stays in registers.
                    1 => self.walk(&mut [FIRST], text),
                    words => self.walk(&mut vec![FIRST; words], text),
                });
            }
        })
    }

    /// Advances to the table's last column, and then sums its steps down to each lane's last row.
    #[inline(always)]
    fn walk(&self, column: &mut [Steps], text: &str) -> [usize; LANES] {
        let words = column.len();
        let mut columns = 0;
        for letter in text.chars() {
            advance(column, &self.matches[self.alphabet.number(letter) * words..][..words]);
            columns += 1;
        }
        let mut cells = [columns; LANES];
        for (steps, rows) in column.iter().zip(&self.rows) {
            for (lane, cell) in cells.iter_mut().enumerate() {
                *cell += (steps.rises[lane] & rows[lane]).count_ones() as usize;
                *cell -= (steps.falls[lane] & rows[lane]).count_ones() as usize;
            }
        }
        cells
    }
}

#[derive(Clone)]
struct Steps {
    rises: Words,
    falls: Words,
}

/// Turns a column of the table into the next one.
#[inline(always)]
fn advance(column: &mut [Steps], matches: &[Words]) {
    // The step from column to column in the row above each word. The table's first row only rises.
    let (mut ups, mut downs) = ([1; LANES], [0; LANES]);
    for (steps, &matches) in column.iter_mut().zip(matches) {
        let Steps { mut rises, mut falls } = *steps;
        for lane in 0..LANES {
            let (rise, fall, matched) = (rises[lane], falls[lane], matches[lane] | downs[lane]);
            let level = ((matched & rise).wrapping_add(rise) ^ rise) | matched | fall;
            let (up, down) = (fall | !(level | rise), level & rise);
            let (up_above, down_above) = (up << 1 | ups[lane], down << 1 | downs[lane]);
            (rises[lane], falls[lane]) = (down_above | !(level | up_above), up_above & level);
            (ups[lane], downs[lane]) = (up >> (WORD - 1), down >> (WORD - 1));
        }
        *steps = Steps { rises, falls };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plain(a: &str, b: &str) -> usize {
        let mut row: Vec<_> = (0..=b.chars().count()).collect();
        for (i, x) in a.chars().enumerate() {
            let mut diagonal = std::mem::replace(&mut row[0], i + 1);
            for (j, y) in b.chars().enumerate() {
                let least = (diagonal + usize::from(x != y)).min(row[j] + 1).min(row[j + 1] + 1);
                diagonal = std::mem::replace(&mut row[j + 1], least);
            }
        }
        row[row.len() - 1]
    }

    #[test]
    fn lanes_give_the_plain_distances() {
        let rng = &mut fastrand::Rng::with_seed(1);
        for round in 0..300 {
            let letters = ['a'..='a', 'a'..='d', '\0'..='\u{fe}', 'а'..='я', '😀'..='😂'][round % 5].clone();
            let whole: Vec<_> = (0..260).map(|_| rng.char(letters.clone())).collect();
            let mut text = || {
                let length = [0, 1, 63, 64, 65, 128, rng.usize(..20), rng.usize(..200)][rng.usize(..8)];
                let part = whole[rng.usize(..3) * 20..][..length].iter();
                part.map(|&letter| if rng.u8(..9) == 0 { rng.char(letters.clone()) } else { letter }).collect()
            };
            let texts: Vec<String> = (0..2 + round % LANES).map(|_| text()).collect();
            let others: Vec<_> = texts[1..].iter().map(String::as_str).collect();
            let expected: Vec<_> = others.iter().map(|other| plain(&texts[0], other)).collect();
            for level in crate::simd::levels() {
                let mut found = Vec::<usize>::new();
                let pack = Pack::new(&others).unwrap();
                pack.compare_at(level, &[&texts[0]], |lanes| found.extend(&lanes[..others.len()]));
                assert_eq!(found, expected);
            }
        }
        assert!(Pack::new(&[&('\0'..='\u{ff}').collect::<String>()]).is_none());
    }
}
