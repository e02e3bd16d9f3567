//! Damages a sound text at random, for tests that no input may panic a parser.

use fastrand::Rng;

const ODD: [&str; 24] = [
    "\"",
    "'",
    "[",
    "]",
    "{",
    "}",
    "=",
    ".",
    ",",
    "\n",
    "\\",
    "\0",
    "%",
    "*",
    "/",
    ":",
    "@",
    "é",
    "\u{feff}",
    "{config.",
    "1e999",
    "99999999999999999999",
    "-",
    "..",
];

/// The same texts on every run.
pub fn variants(sound: &str, count: usize) -> impl Iterator<Item = Vec<u8>> {
    let mut rng = Rng::with_seed(1);
    (0..count).map(move |_| {
        let mut bytes = sound.as_bytes().to_vec();
        for _ in 0..rng.usize(1..=3) {
            let at = rng.usize(..=bytes.len());
            let from = rng.usize(..sound.len());
            let end = bytes.len().min(at + rng.usize(..3).pow(3));
            let filling = match rng.u8(..8) {
                0 => vec![rng.u8(..)],
                1 => Vec::new(),
                2 => sound.bytes().skip(from).take(rng.usize(..40)).collect(),
                3 => ODD[rng.usize(..ODD.len())].repeat(rng.usize(..300)).into(),
                _ => ODD[rng.usize(..ODD.len())].into(),
            };
            bytes.splice(at..end, filling);
        }
        bytes
    })
}
