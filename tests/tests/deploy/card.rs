//! SD cards, and the disks that must not be taken for one.

use serde_json::{Value, json};

use crate::*;

/// Calls every disk removable.
const REMOVABLE: &str = r#"
lsblk() { command lsblk "$@" | sed 's/"rm": *false/"rm": true/'; }
export -f lsblk
"#;

fn holds_the_image(bench: &Bench, card: &str) {
    bench.sh(&format!(
        "cmp --bytes=512 images/dated.wic {card}; cmp --ignore-initial=4M --bytes=4M images/dated.wic {card}"
    ));
}

#[test]
fn a_new_file_becomes_a_cards_image_and_an_old_one_stays() {
    let bench = Bench::new();
    let lost = bench.answering(
        "",
        "dd() { :; }; export -f dd; deploy images --card lost.img",
    );
    assert!(lost.status == 1 && lost.stdout.is_empty(), "{lost:?}");
    assert!(!bench.path("lost.img").exists());

    bench.sh("deploy images --card 'my card.img' && mv 'my card.img' card.img");
    holds_the_image(&bench, "card.img");

    bench.refuses("deploy images --yes --card images/dated.wic", "exists");
    bench.refuses(
        "deploy images --yes --card nowhere/card.img",
        "cannot create",
    );
    bench.refuses(
        "deploy images --dry-run --card /dev/no-such-disk",
        "is no disk",
    );
}

#[test]
fn only_an_idle_removable_whole_disk_is_taken() {
    let bench = Bench::new();
    let check = |changes: Value, card_type: &str| {
        let mut disk =
            json!({ "name": "mock", "type": "disk", "rm": true, "ro": false, "size": 1 << 30 });
        disk.as_object_mut()
            .unwrap()
            .extend(changes.as_object().unwrap().clone());
        format!(
            r#". "$PROJECT/scripts/lib/deploy/card.sh"
            die() {{ echo "$*" >&2; exit 2; }}
            lsblk() {{ echo '{}'; }}
            card_type() {{ echo {card_type}; }}
            check_disk mock $((100 << 20))"#,
            json!({ "blockdevices": [disk] })
        )
    };
    let part = |more: &str, value: Value| json!({ "children": [{ "name": "p1", "type": "part", more: value }] });
    bench.sh(&check(part("mountpoint", Value::Null), ""));
    bench.sh(&check(json!({ "rm": false }), "SD"));
    bench.refuses(&check(json!({ "rm": false }), "MMC"), "not removable");
    for (changes, cause) in [
        (json!({ "rm": false }), "not removable"),
        (json!({ "type": "part" }), "is a partition"),
        (json!({ "mountpoint": "/mnt" }), "mock on /mnt"),
        (part("mountpoint", json!("[SWAP]")), "p1 on [SWAP]"),
        (
            part("children", json!([{ "name": "vault", "type": "crypt" }])),
            "in use by vault",
        ),
        (json!({ "ro": true }), "read-only"),
        (json!({ "size": 99 << 20 }), "holds 99 MiB"),
    ] {
        bench.refuses(&check(changes, ""), cause);
    }
}

/// A loop device over a file of the bench.
struct Loop<'a>(&'a Bench, String);

impl Drop for Loop<'_> {
    fn drop(&mut self) {
        self.0
            .answering("", &format!("losetup --detach {}", self.1));
    }
}

#[test]
#[cfg_attr(not(has = "loop-device"), ignore = "needs root and a loop device")]
fn a_disk_is_erased_only_once_confirmed_and_keeps_a_u_boot_that_is_on_it() {
    use std::os::unix::fs::OpenOptionsExt;
    const O_EXCL: i32 = 0o200;

    let bench = Bench::new();
    bench.sh("yes U-Boot | head -c 2M >disk; truncate -s 100M disk; cp disk before");
    let attached = bench.answering("", "losetup --find --show disk");
    assert_eq!(attached.status, 0, "{attached:?}");
    let device = Loop(&bench, attached.stdout.trim().to_owned());
    let deploy = format!("deploy images --card {}", device.1);
    let to_card = format!("{REMOVABLE}{deploy}");

    bench.refuses(&format!("{deploy} --yes"), "not removable");
    bench.refuses(&to_card, "nothing was changed");
    assert_eq!(bench.answering("y\n", &to_card).status, 2);
    let user = fs::File::options()
        .read(true)
        .custom_flags(O_EXCL)
        .open(&device.1)
        .unwrap();
    bench.refuses(&format!("{to_card} --yes"), "is in use");
    drop(user);
    bench.sh("cmp disk before");

    let said = bench.answering("erase\n", &to_card);
    assert_eq!(said.status, 0, "{said:?}");
    holds_the_image(&bench, "disk");
    bench.sh("cmp --ignore-initial=4096 --bytes=2M disk before");
}
