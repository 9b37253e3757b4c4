//! The damage that is done.

use std::ops::Range;

use fastrand::Rng;
use serde_json::Value;

/// ESC, CSI as UTF-8 and as one byte, a carriage return, and a right-to-left override.
const CONTROLS: [&[u8]; 5] = [b"\x1b[", b"\xc2\x9b", b"\x9b", b"\r", b"\xe2\x80\xae"];

/// Punctuation, numbers at the edges of their types, and characters of several bytes.
const TOKENS: &str = r#"( ) { } [ ] < > / \ , : ; = == ! & | || * ? % @ + - -> . $ ' " # :: 0 -1 0x
    255 65536 2147483648 4294967295 4294967296 9223372036854775808 18446744073709551615
    0xffffffffffffffff 99999999999999999999999 é 名 🦀"#;

/// Makes a few changes, each in one of `regions`, or else cuts the file short.
pub(super) fn damage_file(sound: &[u8], regions: &[Range<usize>], rng: &mut Rng) -> Vec<u8> {
    let mut bytes = sound.to_vec();
    if rng.u8(..16) == 0 {
        let region = &regions[rng.usize(..regions.len())];
        bytes.truncate(if rng.bool() { region.start } else { rng.usize(region.clone()) });
        return bytes;
    }
    for _ in 0..1 << rng.u8(..4) {
        let region = &regions[rng.usize(..regions.len())];
        // Sizes and counts mostly come first.
        let reach = if rng.bool() { region.len() } else { region.len().min(64) };
        change(&mut bytes[region.clone()], rng.usize(..reach), sound, rng);
    }
    bytes
}

fn change(region: &mut [u8], mut at: usize, sound: &[u8], rng: &mut Rng) {
    let new = match rng.u8(..10) {
        0 | 1 => vec![region[at] ^ 1 << rng.u8(..8)],
        2 => vec![rng.u8(..)],
        3 => vec![if rng.bool() { 0 } else { 0xff }; rng.usize(1..24)],
        4 => sound[rng.usize(..sound.len())..].iter().take(rng.usize(1..64)).copied().collect(),
        kind @ (5 | 6) => {
            let is_name = |text: &[u8]| text.iter().all(u8::is_ascii_graphic);
            at += region[at..].windows(4).position(is_name).unwrap_or(0);
            if kind == 5 { CONTROLS[rng.usize(..CONTROLS.len())] } else { token(rng) }.to_vec()
        }
        _ => {
            let width = 1 << rng.u8(..4);
            at -= at % width;
            let old = region[at..].iter().take(width).rfold(0, |sum, &it| sum << 8 | u64::from(it));
            let edge = [0, old, old, 1 << (width * 8 - 1), 1 << rng.usize(..width * 8)];
            let step = [0, 1, -1, 8, -8, rng.i64(-64..64)][rng.usize(..6)];
            edge[rng.usize(..edge.len())].wrapping_add_signed(step).to_le_bytes()[..width].to_vec()
        }
    };
    region[at..].iter_mut().zip(new).for_each(|(byte, new)| *byte = new);
}

/// Rewrites a few lines of a text file, or at times damages it as it would any other.
pub(super) fn damage_lines(sound: &[u8], rng: &mut Rng) -> Vec<u8> {
    if rng.u8(..4) == 0 {
        return damage_anywhere(sound, rng);
    }
    let text = String::from_utf8_lossy(sound);
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let mut damaged: Vec<_> = lines.iter().map(|line| line.as_bytes().to_vec()).collect();
    for _ in 0..1 << rng.u8(..3) {
        let index = rng.usize(..lines.len());
        damaged[index] = rewrite(lines[index], &lines, rng);
    }
    damaged.concat()
}

/// Mostly rewrites a few strings and leaves valid JSON, or nothing behind that parser is reached.
pub(super) fn damage_json(sound: &[u8], rng: &mut Rng) -> Vec<u8> {
    if rng.u8(..8) == 0 {
        return damage_anywhere(sound, rng);
    }
    let mut document: Value = serde_json::from_slice(sound).expect("the JSON is sound");
    let mut strings = strings_of(&mut document);
    let originals: Vec<String> = strings.iter().map(|string| string.to_string()).collect();
    let originals: Vec<&str> = originals.iter().map(String::as_str).collect();
    for _ in 0..1 << rng.u8(..3) {
        let index = rng.usize(..strings.len());
        let damaged = rewrite(originals[index], &originals, rng);
        *strings[index] = String::from_utf8_lossy(&damaged).into_owned();
    }
    document.to_string().into_bytes()
}

fn strings_of(value: &mut Value) -> Vec<&mut String> {
    match value {
        Value::String(string) => vec![string],
        Value::Array(items) => items.iter_mut().flat_map(strings_of).collect(),
        Value::Object(members) => members.values_mut().flat_map(strings_of).collect(),
        _ => Vec::new(),
    }
}

fn damage_anywhere(sound: &[u8], rng: &mut Rng) -> Vec<u8> {
    damage_file(sound, std::slice::from_ref(&(0..sound.len())), rng)
}

/// One of `texts`, rewritten.
pub(super) fn damage_text(texts: &[&str], rng: &mut Rng) -> Vec<u8> {
    rewrite(texts[rng.usize(..texts.len())], texts, rng)
}

/// Drops a few pieces, repeats them to nest deeply, or replaces them, at times from `others`.
fn rewrite(sound: &str, others: &[&str], rng: &mut Rng) -> Vec<u8> {
    /// Below the most that the kernel passes as one argument.
    const LONGEST: usize = 100_000;
    let mut text = sound.as_bytes().to_vec();
    for _ in 0..1 << rng.u8(..3) {
        let old = piece(&text, rng);
        let new = match rng.u8(..10) {
            0 => Vec::new(),
            1 => CONTROLS[rng.usize(..CONTROLS.len())].to_vec(),
            2 => vec![rng.u8(1..128)],
            3 => text[old.clone()].repeat(1 << rng.u8(..14)),
            4 => token(rng).repeat(1 << rng.u8(..14)),
            5 | 6 => {
                let other = others[rng.usize(..others.len())].as_bytes();
                other[piece(other, rng)].to_vec()
            }
            _ => token(rng).to_vec(),
        };
        text.splice(if rng.bool() { old } else { old.end..old.end }, new);
        text.truncate(LONGEST);
    }
    text
}

fn piece(text: &[u8], rng: &mut Rng) -> Range<usize> {
    let (start, longest) = (rng.usize(..=text.len()), 1 << rng.u8(..5));
    start..text.len().min(start + rng.usize(1..=longest))
}

fn token(rng: &mut Rng) -> &'static [u8] {
    let tokens: Vec<_> = TOKENS.split_whitespace().chain([" "]).collect();
    tokens[rng.usize(..tokens.len())].as_bytes()
}
