//! Descriptions that do not fit the design.

use super::*;

#[test]
fn a_wrong_description_fails_and_names_its_key() {
    let told = |name: &str, value| edited(MM, &format!("value = \"{name}\" }}"), value);
    let with_id = |id| {
        edited(
            BOARD,
            "[fpga]",
            &format!("[fpga]\nid = {{ bar = 2, register = 0xff_f024, {id} }}"),
        ) + MM
    };
    let designs = [
        ("moved", told("memory", "value = 0x190_0000 }")),
        ("short", told("frame_size", "value = 4000 }")),
        ("long", told("frame_size", "value = 6000 }")),
        ("apart", told("buffer_size", "value = 0x10_0000 }")),
        (
            "idle",
            edited(
                edited(MM, "value = 1 }", "value = 0 }").as_str(),
                "seconds = 5",
                "seconds = 0.02",
            ),
        ),
        (
            "good",
            edited(
                MM,
                "value = 1 },",
                "value = 1, mask = 1 }, { register = 0xff_f010, until = 1 },",
            ),
        ),
    ];
    let sized = edited(BOARD, "frame_size = \"1 MiB\"", "frame_size = 5000");
    let board = designs
        .iter()
        .fold(Board::new().copy(&*COPY), |board, (name, design)| {
            board.file(&format!("{name}.toml"), format!("{sized}{design}"))
        });
    let board = board
        .file("other.toml", with_id("value = 5"))
        .file("same.toml", with_id("value = 4, mask = 6"));
    let script = "
        stream auto idle 5000 --frames 3
        say selftest --config idle.toml --until bounce
        for route in bounce direct-push; do stream $route moved 5000 --frames 3 --output $route.raw; done
        loop direct-push moved 5000 --frames 3
        for route in bounce direct-pull direct-push; do stream $route short 5000 --frames 3; done
        loop direct-pull short 5000 --frames 3
        stream auto apart 5000 --frames 3
        stream auto good 5000 --frames 3 --verify
        stream auto other 5000 --frames 3
        stream auto same 5000 --frames 3 --verify
        for it in moved short long apart; do say selftest --config $it.toml --until bounce; done
        test ! -e bounce.raw -a ! -e direct-push.raw";
    let ([idle, said @ ..], _) = runs::<17>(board, script);
    idle.fails(1, "ready reads 0x0, 0xfff014 reads 0x1388");
    said[1..4]
        .iter()
        .for_each(|it| it.fails(1, "frame 0 without having written its buffer"));
    said[4..8]
        .iter()
        .for_each(|it| it.fails(1, "frame 0 without having written its last bytes"));
    said[8].fails(1, "frame 1 without having written its buffer");
    said[9].is_clean_on("direct-push", 3);
    said[10].fails(1, "reads 0x4, and fpga.id expects 0x5");
    said[11].is_clean_on("direct-push", 3);
    let explained = [
        ("5000 bytes at 0x190_0000", "source.memory"),
        ("4000 bytes at 0x90_0000", "set that to what it writes"),
        ("6000 bytes at 0x90_0000", "set that to what it writes"),
        ("5000 bytes at 0xa0_0000", "source.buffer_size"),
        ("it changed nothing (ready reads 0x0", "source.start"),
    ];
    for (selftest, (seen, key)) in said[12..].iter().chain(&said[..1]).zip(explained) {
        let [message, fix] =
            ["message", "fix"].map(|it| selftest.json["findings"][0][it].as_str().unwrap());
        assert!(
            selftest.status == 1 && message.contains(seen) && fix.contains(key),
            "{message}; {fix}"
        );
    }
}
