//! `peerlane manual`, judged by the programs that read its files.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use system_tests::{built, output_of, peerlane};
use tempfile::TempDir;

/// The program, and a `share` folder that it has filled.
fn installed() -> (PathBuf, TempDir) {
    let program = built("peerlane").join("host/peerlane");
    let share = TempDir::with_prefix("share folder").unwrap();
    output_of(Command::new(&program).arg("manual").arg(share.path()));
    (program, share)
}

/// The command, and all below it, each with its `--help`.
fn commands(program: &Path, words: &[&str]) -> Vec<(String, String)> {
    let help = output_of(Command::new(program).args(words).arg("--help"));
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = listed.map_while(|line| line.split_whitespace().next());
    let mut all: Vec<_> = (names.filter(|&name| name != "help"))
        .flat_map(|name| commands(program, &[words, &[name]].concat()))
        .collect();
    all.push(([&["peerlane"], words].concat().join("-"), help));
    all
}

#[test]
fn every_command_has_a_sound_page_with_its_options_and_examples() {
    let (program, share) = installed();
    let commands = commands(&program, &[]);
    assert!(commands.iter().any(|it| it.0 == "peerlane-fpga-attach"));
    for (name, help) in commands {
        let file = share.path().join(format!("man/man1/{name}.1"));
        let mut lint = Command::new("mandoc");
        let lint = lint.args(["-Tlint", "-Wwarning"]).arg(&file).output();
        let said = String::from_utf8(lint.unwrap().stdout).unwrap();
        // The pages have no date, and the generator breaks the line once too often before a list.
        let is_harmless = |line: &str| line.contains("missing date") || line.contains("macro: br");
        assert!(said.lines().all(is_harmless), "{said}");

        let shown = output_of(Command::new("mandoc").arg("-Tascii").arg(&file));
        // Bold and underlined letters are overstruck.
        let mut page = String::new();
        for letter in shown.chars() {
            match letter {
                '\u{8}' => drop(page.pop()),
                _ => page.push(letter),
            }
        }
        let options = (help.lines())
            .filter_map(|line| line.split_whitespace().next())
            .filter(|word| word.starts_with("--"));
        for option in options {
            assert!(page.contains(option), "{name} lacks {option}:\n{page}");
        }
        let examples = help.lines().skip_while(|line| !line.starts_with("Example"));
        let examples = Vec::from_iter(examples.skip(1).take_while(|line| !line.is_empty()));
        assert!(!examples.is_empty(), "{name} has no example");
        for example in examples {
            let stands_alone = page.lines().any(|line| line.trim() == example.trim());
            assert!(stands_alone, "{name} lacks {example}:\n{page}");
        }
    }
}

/// Each takes its file of completions and a line, and prints what the shell offers at its end.
const BASH: &str = r#"
    . "$1/bash-completion/completions/peerlane"
    COMP_LINE=$2 COMP_POINT=${#2} COMP_WORDS=($2) COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    function=$(complete -p peerlane | sed 's/.*-F \([^ ]*\).*/\1/')
    $function peerlane "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    echo "${COMPREPLY[@]}""#;
const FISH: &str = r#"
    source $argv[1]/fish/vendor_completions.d/peerlane.fish
    complete --do-complete $argv[2] | cut -f 1"#;
/// zsh completes only at a terminal. Its stand-in for the program prints the last word.
const ZSH: &str = r#"
    zmodload zsh/zpty
    export FPATH=$1/zsh/site-functions:$FPATH TERM=vt100
    zpty shell timeout --foreground 60 zsh -f -i
    zpty -w shell 'autoload compinit; compinit -u -D; peerlane() { print "<""$@[-1]>" }'
    zpty -w shell "$2"$'\t'
    zpty -w shell exit
    zpty -r shell >$1/screen
    sed -n 's/^<\(.*\)>.*/\1/p' $1/screen"#;

#[test]
fn each_shell_completes_commands_options_and_routes() {
    let (_, share) = installed();
    for (shell, arguments) in [
        ("bash", ["-c", BASH, "bash"]),
        ("fish", ["--no-config", "-c", FISH]),
        ("zsh", ["-fc", ZSH, "zsh"]),
    ] {
        for (typed, completed) in [
            ("peerlane fpga det", "detach"),
            ("peerlane stream --frame-s", "--frame-size"),
            ("peerlane stream --route direct-pus", "direct-push"),
        ] {
            let mut command = Command::new(shell);
            let command = command.args(arguments).env("HOME", share.path());
            let offered = output_of(command.arg(share.path()).arg(typed));
            assert_eq!(offered.trim().trim_end_matches('='), completed, "{shell}");
        }
    }
}

#[test]
fn a_folder_that_cannot_be_written_is_bad_input() {
    let scratch = TempDir::new().unwrap();
    let file = scratch.path().join("share");
    fs::write(&file, "mine").unwrap();
    let output = peerlane().arg("manual").arg(&file).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("choose another folder"));
    assert_eq!(fs::read_to_string(file).unwrap(), "mine");
}
