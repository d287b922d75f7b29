//! What the drawings share.

use std::fmt::Display;

/// A `text` element. Each attribute in `style` starts with a space.
pub fn text<N: Display>(x: N, y: N, style: &str, content: impl ToString) -> String {
    // XML has no way to write the two non-characters.
    let content = content
        .to_string()
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    format!("<text x=\"{x:.1}\" y=\"{y:.1}\"{style}>{content}</text>\n")
}
