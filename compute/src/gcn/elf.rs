//! The ELF file around a kernel.

use std::collections::BTreeMap;
use std::ops::Range;

use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, Sym};
use object::{Endianness, ReadRef};

use super::CodeError;

const GFX803: u32 = 0x2a;
const AMDHSA: u8 = 64;
/// Code object versions 4 to 6.
const ABI_VERSIONS: Range<u8> = 2..5;
const NT_AMDGPU_METADATA: u32 = 32;
const LARGEST_IMAGE: u64 = 16 << 20;

pub struct Contents<'a> {
    pub image: Vec<u8>,
    pub constants: BTreeMap<String, Range<usize>>,
    pub metadata: &'a [u8],
}

fn within_image(start: u64, len: u64) -> Result<Range<usize>, CodeError> {
    let end = start.checked_add(len).filter(|&end| end <= LARGEST_IMAGE);
    end.and_then(|end| Some(usize::try_from(start).ok()?..usize::try_from(end).ok()?))
        .ok_or(CodeError::TooLarge)
}

fn header(file: &[u8]) -> Result<&FileHeader64<Endianness>, CodeError> {
    if !file.starts_with(&elf::ELFMAG) {
        return Err(CodeError::NotElf);
    }
    let header: &FileHeader64<Endianness> = file.read_at(0).map_err(|()| CodeError::Truncated)?;
    let endian = header.endian().map_err(|_| CodeError::NotElf)?;
    if header.e_machine(endian) != elf::EM_AMDGPU {
        return Err(CodeError::NotForGpu);
    }
    match header.e_flags(endian) & 0xff {
        GFX803 => {}
        other => return Err(CodeError::OtherGpu(other)),
    }
    let ident = header.e_ident();
    if !header.is_supported()
        || !header.is_little_endian()
        || ident.os_abi != AMDHSA
        || !ABI_VERSIONS.contains(&ident.abi_version)
    {
        return Err(CodeError::OtherFormat);
    }
    if header.e_type(endian) != elf::ET_DYN {
        return Err(CodeError::NotLinked);
    }
    Ok(header)
}

/// The bytes of the section of this name, if there is one.
pub fn section<'a>(file: &'a [u8], name: &str) -> Result<Option<&'a [u8]>, CodeError> {
    let (header, endian) = (header(file)?, Endianness::Little);
    let sections = header.sections(endian, file);
    let sections = sections.map_err(|_| CodeError::Truncated)?;
    let found = sections.section_by_name(endian, name.as_bytes());
    (found.map(|(_, it)| it.data(endian, file)).transpose()).map_err(|_| CodeError::Truncated)
}

pub fn read(file: &[u8]) -> Result<Contents<'_>, CodeError> {
    let (header, endian) = (header(file)?, Endianness::Little);
    let cut = |_| CodeError::Truncated;
    let sections = header.sections(endian, file).map_err(cut)?;

    let symbols = sections
        .symbols(endian, file, elf::SHT_DYNSYM)
        .map_err(cut)?;
    let mut constants = BTreeMap::new();
    for symbol in symbols.iter().skip(1) {
        let name = String::from_utf8_lossy(symbols.symbol_name(endian, symbol).map_err(cut)?);
        if symbol.is_undefined(endian) {
            return Err(CodeError::Undefined(name.into_owned()));
        }
        if symbol.st_type() == elf::STT_OBJECT {
            let place = within_image(symbol.st_value(endian), symbol.st_size(endian))?;
            constants.insert(name.into_owned(), place);
        }
    }
    let relocates = |section: &elf::SectionHeader64<_>| {
        matches!(
            section.sh_type(endian),
            elf::SHT_RELA | elf::SHT_REL | elf::SHT_RELR
        ) && section.sh_size(endian) != 0
    };
    if sections.iter().any(relocates) {
        return Err(CodeError::Relocations);
    }

    let (mut image, mut metadata) = (Vec::new(), None);
    for segment in header.program_headers(endian, file).map_err(cut)? {
        if segment.p_type(endian) == elf::PT_LOAD {
            let bytes = segment
                .data(endian, file)
                .map_err(|()| CodeError::Truncated)?;
            let len = segment.p_memsz(endian).max(bytes.len() as u64);
            let place = within_image(segment.p_vaddr(endian), len)?;
            image.resize(image.len().max(place.end), 0);
            image[place][..bytes.len()].copy_from_slice(bytes);
        }
        let notes = segment.notes(endian, file).map_err(cut)?;
        for note in notes.into_iter().flatten() {
            let note = note.map_err(cut)?;
            if note.name() == b"AMDGPU" && note.n_type(endian) == NT_AMDGPU_METADATA {
                metadata = Some(note.desc());
            }
        }
    }
    let metadata = metadata.ok_or(CodeError::NoKernel)?;
    Ok(Contents {
        image,
        constants,
        metadata,
    })
}
