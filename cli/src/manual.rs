//! `peerlane manual`: man pages and shell completions, made of what `--help` says.

use std::any::TypeId;
use std::io;
use std::path::{Path, PathBuf};

use clap::builder::PossibleValuesParser;
use clap::{Command, ValueHint};
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};
use peerlane::config::Route;
use peerlane::files::write_all;
use serde_json::json;

use crate::outcome::{Failure, Outcome};

/// Where each shell looks, below a `share` folder.
const COMPLETIONS: [(Shell, &str); 3] = [
    (Shell::Bash, "bash-completion/completions/peerlane"),
    (Shell::Zsh, "zsh/site-functions/_peerlane"),
    (Shell::Fish, "fish/vendor_completions.d/peerlane.fish"),
];

/// Write the man pages, and completions for bash, zsh and fish
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  peerlane manual ~/.local/share
  sudo peerlane manual /usr/local/share")]
pub struct Args {
    /// The folder that holds man/, bash-completion/, zsh/ and fish/
    #[arg(value_name = "SHARE", value_hint = ValueHint::DirPath)]
    share: PathBuf,
}

type Files = Vec<(PathBuf, Vec<u8>)>;

pub fn run(args: &Args, program: Command) -> Result<Outcome, Failure> {
    let mut program = with_routes(program).disable_help_subcommand(true);
    program.build();
    let mut files = Files::new();
    add_pages(&program, &mut files).map_err(Failure::run)?;
    for (shell, name) in COMPLETIONS {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut program, "peerlane", &mut script);
        files.push((name.into(), script));
    }

    write_all(&args.share, "folder", &files, &[])?;
    let shown = |(name, _): &(_, _)| args.share.join(name).display().to_string();
    let written = Vec::from_iter(files.iter().map(shown));
    Ok(Outcome {
        text: written.join("\n"),
        json: json!({ "files": written }),
        fine: true,
    })
}

/// `--route` takes several spellings of each name, so its own parser lists none.
fn with_routes(command: Command) -> Command {
    let names = PossibleValuesParser::new(["auto", "bounce", "direct-pull", "direct-push"]);
    let is_route = |arg: &clap::Arg| arg.get_value_parser().type_id() == TypeId::of::<Route>();
    command
        .mut_args(|arg| match is_route(&arg) {
            true => arg.value_parser(names.clone()).hide_possible_values(true),
            false => arg,
        })
        .mut_subcommands(with_routes)
}

fn add_pages(command: &Command, files: &mut Files) -> io::Result<()> {
    let name = command.get_display_name().unwrap_or(command.get_name());
    // The generator's own synopsis leaves out the options' values.
    let usage = command.clone().render_usage().to_string();
    let man = Man::new(command.clone().override_usage(usage.replace("Usage: ", "")))
        .title(name.to_uppercase())
        // No date, so that every build gives the same pages.
        .date("\"\"")
        .source(concat!("Peerlane ", env!("CARGO_PKG_VERSION")));
    let mut page = Vec::new();
    man.render_title(&mut page)?;
    // An option that is hyphenated cannot be searched for.
    Roff::new().control("nh", []).to_writer(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    if command.get_long_about().is_some() {
        man.render_description_section(&mut page)?;
    }
    man.render_options_section(&mut page)?;
    if command.has_subcommands() {
        man.render_subcommands_section(&mut page)?;
    }
    closing_sections(command).to_writer(&mut page)?;
    files.push((Path::new("man/man1").join(man.get_filename()), page));
    command
        .get_subcommands()
        .try_for_each(|inner| add_pages(inner, files))
}

/// The text that follows the options in `--help`. Filled as prose, its examples would run together.
fn closing_sections(command: &Command) -> Roff {
    let text = command.get_after_help().map(ToString::to_string);
    let (examples, notes): (Vec<_>, Vec<_>) = (text.iter())
        .flat_map(|text| text.split("\n\n"))
        .partition(|paragraph| paragraph.starts_with("Example"));
    let mut roff = Roff::new();
    for (index, paragraph) in notes.into_iter().enumerate() {
        match index {
            0 => roff.control("SH", ["NOTES"]),
            _ => roff.control("PP", []),
        };
        roff.text([roman(paragraph)]);
    }
    for paragraph in examples {
        roff.control("SH", ["EXAMPLES"]).control("nf", []);
        for line in paragraph.lines().skip(1) {
            roff.text([roman(line.strip_prefix("  ").unwrap_or(line))]);
        }
        roff.control("fi", []);
    }
    roff
}
