//! Results go to standard output; warnings and progress go to standard error.

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::time::Duration;

use anyhow::Context;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use oriel_client::v1;

const WARNINGS_SHOWN: usize = 5;
/// One long cell does not push every row apart.
const WIDEST_COLUMN: usize = 80;

/// Writes to standard output. A reader that has seen enough, such as `head`, is no error.
pub fn write(bytes: &[u8]) -> anyhow::Result<()> {
    let mut stdout = std::io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// Writes a line to standard output.
pub fn print(line: impl Display) -> anyhow::Result<()> {
    write(format!("{line}\n").as_bytes())
}

/// Escapes control characters but the newline, so that a name in a file cannot drive the terminal.
pub fn plain(text: &str) -> String {
    let escape = |c: char| if c.is_control() && c != '\n' { c.escape_default().to_string() } else { c.to_string() };
    text.chars().map(escape).collect()
}

/// Writes rows to standard output in columns, under a heading.
pub fn print_table<const N: usize>(
    heading: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> anyhow::Result<()> {
    let escaped = rows.into_iter().map(|row| row.map(|cell| plain(&cell).replace('\n', "\\n")));
    let rows: Vec<[String; N]> = [heading.map(String::from)].into_iter().chain(escaped).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).fold(0, usize::max));
    let line = |row: &[String; N]| {
        let cells: Vec<String> =
            row.iter().zip(widths).map(|(cell, width)| format!("{cell:0$}", width.min(WIDEST_COLUMN))).collect();
        format!("{}\n", cells.join("  ").trim_end())
    };
    write(rows.iter().map(line).collect::<String>().as_bytes())
}

/// One warning as a line.
pub fn warning(warning: &v1::Warning) -> String {
    let v1::Warning { code, subject, message } = warning;
    let about = if message.contains(subject) { String::new() } else { format!("{subject}: ") };
    plain(&format!("warning: {about}{message} [{code}]"))
}

/// Shows the first few warnings of an edit, and all those of a merge, which cannot be looked up later.
pub fn warn(edit: &v1::EditResponse) {
    let is_shown =
        |(index, warning): &(usize, &v1::Warning)| *index < WARNINGS_SHOWN || warning.code.starts_with("import_");
    let shown: Vec<_> = edit.warnings.iter().enumerate().filter(is_shown).collect();
    for (_, shown) in &shown {
        eprintln!("{}", warning(shown));
    }
    if let more @ 1.. = (edit.warning_count as usize).saturating_sub(shown.len()) {
        eprintln!("warning: and {more} more");
    }
}

/// Shows a spinner until it is dropped, if standard error is a terminal.
pub fn busy(doing: impl Display) -> ProgressBar {
    let spinner =
        ProgressBar::new_spinner().with_message(plain(&doing.to_string())).with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}

/// Shows a bar until it is dropped, if standard error is a terminal.
pub fn progress(frames: u64) -> anyhow::Result<ProgressBar> {
    let style = ProgressStyle::with_template("{wide_bar} frame {pos} of {len}, {eta} left")?;
    Ok(ProgressBar::new(frames).with_style(style).with_finish(ProgressFinish::AndClear))
}

#[cfg(test)]
mod tests {
    #[test]
    fn control_characters_are_shown_not_sent() {
        assert_eq!(super::plain("é\u{1b}[2J\r\n"), "é\\u{1b}[2J\\r\n");
    }
}
