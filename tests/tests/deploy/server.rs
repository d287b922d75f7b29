//! The folders of a TFTP and an NFS server.

use crate::*;

/// The test's files are its user's own, so it needs no root to unpack them.
fn as_user(id: u32, options: &str) -> String {
    format!("id() {{ echo {id}; }}; export -f id; deploy images {options}")
}

#[test]
fn a_server_is_filled_and_only_our_own_files_are_ever_erased() {
    let bench = Bench::new();
    let deploy = as_user(0, SERVER);
    bench.refuses(&as_user(1000, SERVER), "sudo");
    bench.sh("mkdir nfs; echo thesis >nfs/mine; echo other >tftp/uImage");
    bench.refuses(&format!("{deploy} --yes"), "did not put there");
    bench.sh("mv nfs/mine .; test ! -e tftp/peerlane");

    bench.sh(&deploy);
    let are_in_place = "cmp {rootfs,nfs}/etc/hostname; cmp images/uImage tftp/peerlane/uImage
        cmp {images,tftp}/peerlane/board.dtb; cmp {images,tftp}/peerlane/boot.scr
        grep -q other tftp/uImage";
    bench.sh(&format!("{are_in_place}; cp mine nfs/; ln -s .. nfs/up"));

    bench.refuses(&deploy, "will be lost");
    bench.sh("test -e nfs/mine");
    assert_eq!(bench.answering("ERASE\r\n", &deploy).status, 0);
    bench.sh(&format!("{are_in_place}; test ! -e nfs/mine; test -e mine"));

    let mounted = "findmnt() { echo /; echo \"$(pwd -P)/nfs/home\"; }; export -f findmnt";
    bench.refuses(&format!("{mounted}; {deploy} --yes"), "mounted inside");
    bench.sh("truncate -s 60 images/*.tar.gz");
    bench.refuses(&format!("{deploy} --yes"), "is damaged");
    bench.sh(are_in_place);
}

#[test]
fn addresses_and_paths_that_would_change_a_command_are_refused() {
    let bench = Bench::new();
    for (options, cause) in [
        ("--server '10.0.2.2; reset'", "IPv4 address"),
        ("--server 10.0.2.256", "IPv4 address"),
        ("--nfs 'my root'", "cannot name"),
        ("--nfs .", "must lie outside"),
        ("--tftp nowhere", "no folder"),
        ("--board 10.0.2.15/24", "give both"),
        ("--board 10.0.2.15 --interface eth0", "give both"),
        ("--append '$(reset)'", "plain ASCII"),
    ] {
        bench.refuses(
            &format!("deploy images --dry-run {SERVER} {options}"),
            cause,
        );
    }
}
