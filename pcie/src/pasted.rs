//! Undoes what terminals, mail and forums do to a program's output.

use std::collections::BTreeMap;

use regex::regex;

/// The narrowest window that lines are taken to have been cut for, and the usual one.
const NARROWEST: usize = 40;
const USUAL: usize = 80;
/// Wrapping between words leaves a line at most about so much shorter than the longest.
const RAGGED: usize = 16;

/// The lines of a log or a listing as they were printed, but for blank ones and their margins.
///
/// Lines that were wrapped between words stay so, since nothing tells them from others.
pub fn lines(text: &str) -> Vec<String> {
    let markup = regex!(
        r"(?i-u)\[/?(code|quote)(=[\w ,:;.\x22-]*)?\]|</?(pre|code|br)( [\w =/\x22'-]*|/)?>|\{(code|noformat)\}"
    );
    let text = markup.replace_all(text, "\n");
    let text = html_escape::decode_html_entities(&text);
    // An escape sequence that noise has begun must end with its line. No control character may
    // stay, since findings quote these lines on somebody's terminal.
    let plain = |line| {
        let line = anstream::adapter::strip_str(line).to_string();
        line.replace(|c: char| c.is_control() && !c.is_whitespace(), "")
    };
    let lines = text.split(['\n', '\r']).filter(|it| !it.is_empty());
    // A margin may have been added before the lines were cut, or after.
    let mut lines = unfolded(lines.map(plain).collect());
    lines.iter_mut().for_each(remove_margin);
    let is_frame = |c: char| c.is_whitespace() || matches!(c, '|' | '`' | '\u{feff}');
    let trimmed = |line: String| line.trim_matches(is_frame).to_owned();
    let lines = unfolded(lines).into_iter().map(trimmed);
    lines.filter(|it| !it.is_empty()).collect()
}

/// The marks of a quotation, and the time of day as `ts`, the journal or a terminal's log give it.
fn remove_margin(line: &mut String) {
    let margin = regex!(
        r"(?x)^( \s*>\ ?
            | \[ [\w\ ,./:-]{0,20} \b\d\d:\d\d:\d\d [\w\ ,.:+-]{0,20} \] :?\ ?
            | \[ \d{4}-\d\d-\d\dT [\d,.:Z+-]+ \] :?\ ?
            | (\d{4}[-/]\d\d[-/]\d\d[\ T] | [A-Z][a-z]{2}\ +\d\d?\ )? \d\d:\d\d:\d\d[\d,.:Z+-]* (\ ->)? \s
        )+"
    );
    line.drain(..margin.find(line).map_or(0, |it| it.end()));
}

fn width(line: &str) -> usize {
    line.chars().fold(0, |column, it| match it {
        '\t' => (column + 1).next_multiple_of(8),
        _ => column + 1,
    })
}

/// Whether it begins with a time, a function's address or a row of hex.
fn is_new(line: &str) -> bool {
    let start = regex!(
        r"(?x)^\s*( \[\ *\d+\.\d+\] | \[?[\w\ /-]{0,12}\d\d:\d\d:\d\d[\ ,.\]Z+-]
            | ([0-9a-f]{4,8}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7][\ /] | [0-9a-f]{2,3}:\ [0-9a-f]{2}\  )"
    );
    start.is_match(line)
}

/// The column at which a terminal or `fold` has cut the long lines, even inside a word.
///
/// Then the lines that seem to go on all have one width, and hardly any line is longer.
fn fold_column(lines: &[String]) -> Option<usize> {
    let mut cuts = BTreeMap::<usize, usize>::new();
    for pair in lines.windows(2) {
        if !pair[1].starts_with([' ', '\t', '>']) && !is_new(&pair[1]) {
            *cuts.entry(width(&pair[0])).or_default() += 1;
        }
    }
    let (&column, &count) = cuts.range(NARROWEST..).max_by_key(|it| it.1)?;
    let near = cuts.range(column - RAGGED..column).map(|it| *it.1).max();
    let longer = lines.iter().filter(|it| width(it) > column).count();
    let chance = 3 * near.unwrap_or(0) + if column == USUAL { 0 } else { 2 };
    (count > chance && count > longer).then_some(column)
}

fn unfolded(lines: Vec<String>) -> Vec<String> {
    let Some(column) = fold_column(&lines) else {
        return lines;
    };
    let (mut whole, mut was_cut) = (Vec::<String>::new(), false);
    for line in lines {
        let goes_on = std::mem::replace(&mut was_cut, width(&line) == column) && !is_new(&line);
        match whole.last_mut().filter(|_| goes_on) {
            Some(last) => *last += &line,
            None => whole.push(line),
        }
    }
    whole
}
