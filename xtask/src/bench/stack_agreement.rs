//! Whether our unwound stacks are the peers', apart from inlined frames.

use std::io;

use anyhow::{Result, ensure};

/// Checks that our output has inlined frames, that everyone has the same samples, and that in 99%
/// of them our other frames begin with all those of a peer. perf cuts about one stack in a hundred
/// short, so ours may be longer in up to 10%.
pub(super) fn check<Lines: Iterator<Item = io::Result<String>>>(
    mut ours: Lines,
    mut peers: Vec<Lines>,
    lines_agree: fn(&str, &str) -> bool,
) -> Result<()> {
    let (mut samples, mut inlined, mut differing, mut longer) = (0, 0, 0, 0);
    let mut example = String::new();
    loop {
        let mut sample = next_sample(&mut ours)?;
        inlined += sample.extract_if(.., |line| line.ends_with(" (inlined)")).count();
        let theirs = peers.iter_mut().map(next_sample).collect::<io::Result<Vec<_>>>()?;
        let same_heading = |their: &Vec<String>| match (sample.first(), their.first()) {
            (Some(a), Some(b)) => lines_agree(a, b),
            (a, b) => a == b,
        };
        let both = || format!("ours: {sample:#?}\nothers: {theirs:#?}");
        ensure!(theirs.iter().all(same_heading), "sample {}\n{}", samples + 1, both());
        if sample.is_empty() {
            break;
        }
        samples += 1;
        let begins_ours = |their: &&Vec<String>| {
            their.len() <= sample.len() && sample.iter().zip(*their).all(|(a, b)| lines_agree(a, b))
        };
        match theirs.iter().filter(begins_ours).map(Vec::len).max() {
            Some(length) => longer += usize::from(length < sample.len()),
            None => (differing, example) = (differing + 1, both()),
        }
    }
    ensure!(inlined > 0, "there are no inlined frames");
    ensure!(differing * 100 <= samples, "{differing} of {samples} stacks, such as\n{example}");
    ensure!(longer * 10 <= samples, "{longer} of {samples} stacks are longer than the peers'");
    Ok(())
}

/// The lines up to the next empty one.
fn next_sample(lines: &mut impl Iterator<Item = io::Result<String>>) -> io::Result<Vec<String>> {
    lines.take_while(|line| !line.as_ref().is_ok_and(String::is_empty)).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn all_samples_and_nearly_all_stacks_must_agree() {
        let lines = |text: String| Vec::from_iter(text.lines().map(|line| Ok(line.to_owned())));
        let agree = |same: usize, ours: &str, theirs: &str| {
            let text = |last| lines("a:\nf\n\n".repeat(same) + last).into_iter();
            super::check(text(ours), vec![text(theirs)], |a, b| a == b).is_ok()
        };
        let ours = "b:\ni (inlined)\nf\ng";
        assert!(agree(0, ours, "b:\nf\ng"));
        assert!(agree(9, ours, "b:\nf"));
        assert!(!agree(8, ours, "b:\nf"));
        assert!(agree(99, ours, "b:\nf\nh"));
        assert!(!agree(98, ours, "b:\nf\ng\nh"));
        assert!(!agree(98, ours, "b:\nf\nh"));
        assert!(!agree(99, ours, "c:\nf\ng"));
        assert!(!agree(99, ours, ""));
        assert!(!agree(0, "b:\nf", "b:\nf"));
    }
}
