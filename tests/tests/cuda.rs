//! The program as the board has it, without the feature `cuda`.
#![allow(clippy::unwrap_used)]

use std::process::Command;

use system_tests::peerlane;

#[test]
fn options_for_cuda_are_refused_with_the_way_to_get_them() {
    let program = peerlane();
    for (line, said) in [
        ("stream --gpu cuda", "--features cuda"),
        ("loop --gpu cuda --kernel k.cl", "--features cuda"),
        ("bench --gpu cuda", "--features cuda"),
        ("doctor --gpu cuda", "--features cuda"),
        ("stream --pool rings", "--pool works only with"),
        ("loop --kernel k --pool rings", "--pool works only with"),
    ] {
        let mut command = Command::new(program.get_program());
        let output = command.args(line.split(' ')).output().unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(2), "{line}: {error}");
        assert!(error.contains(said), "{line}: {error}");
    }
}
