//! A program may print our errors as they are.
#![allow(clippy::unwrap_used)]

use std::fs;

use peerlane::config::Config;
use peerlane::{Board, Input, Options, Pipeline};

#[test]
fn no_control_character_of_a_file_or_its_name_reaches_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let [plain, odd] = ["board.toml", "\u{1b}[2J"].map(|it| folder.path().join(it));
    fs::write(&plain, "\"\\u001b]0;title\\u0007\\u009b2J\" = 1\n").unwrap();
    let options = Options {
        input: Some(Input::File(odd.clone())),
        ..Options::default()
    };
    for error in [
        Board::open_with(plain).err(),
        Board::open_with(odd).err(),
        Pipeline::prepare(Config::default(), options).err(),
    ] {
        let said = error.unwrap().to_string();
        assert!(said.contains("\\u001b"), "{said:?}");
        assert!(!said.contains(char::is_control), "{said:?}");
    }
}
