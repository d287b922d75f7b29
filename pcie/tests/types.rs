//! Sizes, addresses and mappings, as their users meet them.

use pcie::{Be32, BusAddr, CpuAddr, Le32, Le64, Mapping, NumberError, PciAddress, Size};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[test]
fn sizes_are_read_as_people_write_them() {
    for text in [
        "64M",
        "64 MiB",
        "64mb",
        " 64\u{a0}MIB ",
        "0x400_0000",
        "0X4000000",
        "65536k",
        "0.0625G",
        "67108864 bytes",
    ] {
        assert_eq!(text.parse(), Ok(Size::mib(64)), "{text}");
    }
    assert_eq!("0x1B".parse(), Ok(Size(27)));
}

#[test]
fn bad_sizes_name_their_fault() {
    let error = |text: &str| text.parse::<Size>().unwrap_err();
    for text in [
        "",
        "M",
        "-1",
        "0x",
        "1,024",
        "12 parsecs",
        "1.2.3M",
        "4 096",
    ] {
        assert!(matches!(error(text), NumberError::Malformed(_)), "{text}");
    }
    for text in ["16777216 TiB", "0x1_0000_0000_0000_0000", &"9".repeat(60)] {
        assert!(matches!(error(text), NumberError::TooLarge(_)), "{text}");
    }
    for text in ["1.1K", "4.000"] {
        assert!(matches!(error(text), NumberError::Fractional(_)), "{text}");
    }
}

#[test]
fn toml_may_hold_an_integer_or_a_text() {
    let read = toml::from_str::<std::collections::BTreeMap<String, Size>>;
    let sizes = read("a = 0x1000\nb = '4K'").unwrap();
    assert_eq!((sizes["a"], sizes["b"]), (Size(4096), Size(4096)));
    assert!(read("a = -1").is_err());
}

#[test]
fn addresses_print_in_groups_of_four() {
    assert_eq!(CpuAddr(0xc_1000_0000).to_string(), "0xc_1000_0000");
    assert_eq!(BusAddr(0xe000_0000).to_string(), "0xe000_0000");
    assert_eq!(BusAddr(0).to_string(), "0x0");
}

#[test]
fn pci_addresses_follow_lspci() {
    let read = |text: &str| text.parse::<PciAddress>().map(String::from).ok();
    assert_eq!(read("0001:0A:1f.7").as_deref(), Some("0001:0a:1f.7"));
    assert_eq!(read("04:00.0").as_deref(), Some("0000:04:00.0"));
    for text in ["04:20.0", "04:00.8", "04:00", "1:2:3:4.0"] {
        assert_eq!(read(text), None, "{text}");
    }
}

#[test]
fn a_words_type_decides_its_byte_order() {
    let memory = Mapping::anonymous(8).unwrap();
    memory.store(0, Le32::new(0x0403_0201)).unwrap();
    memory.store_ordered(4, Be32::new(0x0506_0708)).unwrap();
    let mut bytes = [0; 8];
    memory.read_bytes(0, &mut bytes).unwrap();
    assert_eq!(bytes, [1, 2, 3, 4, 5, 6, 7, 8]);
    assert_eq!(memory.load(0), Ok(Le64::new(0x0807_0605_0403_0201)));
}

#[test]
fn stray_accesses_are_refused() {
    let part = Mapping::anonymous(64).unwrap().part(4, 16).unwrap();
    assert!(part.load::<Le32>(12).is_ok());
    assert!(part.load::<Le32>(16).is_err());
    assert!(part.load::<Le32>(2).is_err());
    assert!(part.load::<Le64>(0).is_err());
    assert!(part.write_bytes(9, &[0; 8]).is_err());
    assert!(part.part(usize::MAX, 2).is_err());
}

#[test]
fn a_view_shows_its_own_bytes_and_no_others() {
    let memory = Mapping::anonymous(64).unwrap();
    let view = memory.view(8, 16).unwrap().part(4, 8).unwrap();
    view.store(4, Le32::new(7)).unwrap();
    assert_eq!(memory.load(16), Ok(Le32::new(7)));
    assert!(view.load::<Le32>(8).is_err());
    assert!(memory.view(60, 8).is_err());
}

#[test]
fn a_descriptor_reads_and_writes_a_view_in_place() {
    let (reader, writer) = std::io::pipe().unwrap();
    let memory = Mapping::anonymous(8).unwrap();
    memory.write_bytes(0, b"abcdefgh").unwrap();
    let view = |offset, len| memory.view(offset, len).unwrap();
    let parts = [view(5, 2), view(7, 0), view(7, 1), view(0, 3)];
    assert_eq!(pcie::write(&writer, &parts, 3).unwrap(), 3);
    assert_eq!(view(3, 2).read_from(&reader).unwrap(), 2);
    assert_eq!(view(6, 2).read_from(&reader).unwrap(), 1);
    assert_eq!(memory.load(0), Ok(Le64::from_bytes(*b"abcabfch")));
    assert!(pcie::write(&reader, &parts, 0).is_err());
    assert!(memory.read_from(&writer).is_err());
    drop(writer);
    assert_eq!(memory.read_from(&reader).unwrap(), 0);
}

#[test]
fn a_file_is_read_into_several_views_at_once() {
    let (file, memory) = (
        std::fs::File::open("Cargo.toml").unwrap(),
        Mapping::anonymous(8).unwrap(),
    );
    let parts = [memory.view(4, 4).unwrap(), memory.view(0, 3).unwrap()];
    // It starts with "[package]".
    assert_eq!(pcie::read_at(&file, 2, &parts, 1).unwrap(), 6);
    assert_eq!(memory.load(0), Ok(Le64::from_bytes(*b"age\0\0ack")));
    assert_eq!(pcie::read_at(&file, 1 << 20, &parts, 0).unwrap(), 0);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn what_is_printed_reads_back(number: u64, shift in 0..64) {
        let number = number << shift;
        prop_assert_eq!(Size(number).to_string().parse(), Ok(Size(number)));
        prop_assert_eq!(BusAddr(number).to_string().parse(), Ok(BusAddr(number)));
    }

    #[test]
    fn copies_touch_exactly_their_bytes(offset in 0..24usize, bytes in prop::collection::vec(any::<u8>(), 0..40)) {
        let memory = Mapping::anonymous(64).unwrap();
        memory.write_bytes(offset, &bytes).unwrap();
        let (mut expected, mut whole, mut part) = ([0; 64], [1; 64], vec![1; bytes.len()]);
        expected[offset..][..bytes.len()].copy_from_slice(&bytes);
        memory.read_bytes(0, &mut whole).unwrap();
        memory.read_bytes(offset, &mut part).unwrap();
        prop_assert_eq!(whole, expected);
        prop_assert_eq!(part, bytes);
    }
}
