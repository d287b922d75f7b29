//! A text as it looks after a terminal, a logger or a forum has had it.

fn each_line(text: &str, change: impl Fn(&str) -> String) -> String {
    text.lines().map(|line| change(line) + "\n").collect()
}

/// As by `expand | fold -w`.
fn folded(text: &str, width: usize) -> String {
    each_line(text, |line| {
        let mut wide = Vec::new();
        for it in line.chars() {
            match it {
                '\t' => wide.resize((wide.len() + 1).next_multiple_of(8), ' '),
                _ => wide.push(it),
            }
        }
        Vec::from_iter(wide.chunks(width).map(String::from_iter)).join("\n")
    })
}

/// Each with its name.
pub fn of(text: &str) -> Vec<(String, String)> {
    let behind = |margin: &str, text: &str| each_line(text, |line| format!("{margin}{line}"));
    let escaped = |text: &str| {
        text.replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;")
    };
    let (time, narrow) = ("[2026-01-02 10:00:00] ", folded(text, 80));
    let mut all = Vec::from_iter(
        [
            ("escaped", escaped(text)),
            ("[code]", format!("Here: [code]{}[/code]", text.trim())),
            (
                "HTML",
                format!(
                    "<pre class=\"a\">{}</pre>",
                    escaped(text).replace('\n', "<br>\n")
                ),
            ),
            ("Markdown", format!("```text\n{text}```\n")),
            ("indented", behind("    ", text)),
            ("unindented", each_line(text, |it| it.trim().into())),
            (
                "folded and trimmed",
                each_line(&narrow, |it| it.trim_end().into()),
            ),
            ("folded and quoted", behind("> > ", &narrow)),
            ("folded and escaped", escaped(&narrow)),
            (
                "folded and timed",
                behind(time, &narrow).replace('\n', "\r\n"),
            ),
            ("timed and folded", folded(&behind(time, text), 80)),
        ]
        .map(|(name, it)| (name.to_owned(), it)),
    );
    let times = [
        time,
        "[Fri Jan 02 10:00:00.123 2026] ",
        "[10:00:00.123] ",
        "2026-01-02T10:00:00+0100 ",
        "Jan  2 10:00:00 ",
        "10:00:00.123 -> ",
    ];
    all.extend(times.map(|it| (it.to_owned(), behind(it, text))));
    all.extend([60, 72, 80, 90].map(|it| (format!("folded at {it}"), folded(text, it))));
    all
}
