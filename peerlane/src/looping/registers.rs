//! A card's registers as the GPU reaches them. It is given only the pages that the loop uses.

use std::cell::RefCell;
use std::collections::BTreeMap;

use gpu_e9171::{Buffer, Place};
use pcie::Size;

use super::Error;
use crate::device::{Device, PAGE};
use crate::stream::sdma::Sdma;

pub struct Registers<'a> {
    device: &'a Device,
    bar: u8,
    sdma: &'a Sdma,
    /// By their start and end in the BAR.
    imported: RefCell<BTreeMap<(u64, u64), Buffer>>,
}

impl<'a> Registers<'a> {
    pub fn new(device: &'a Device, bar: u8, sdma: &'a Sdma) -> Self {
        Self {
            device,
            bar,
            sdma,
            imported: RefCell::default(),
        }
    }

    pub fn word(&self, offset: usize) -> Result<Place, Error> {
        self.range(offset, Size(4))
    }

    pub fn range(&self, offset: usize, size: Size) -> Result<Place, Error> {
        let offset = offset as u64;
        let (start, end) = (
            offset - offset % PAGE.0,
            (offset + size.0).next_multiple_of(PAGE.0),
        );
        let mut imported = self.imported.borrow_mut();
        let pages = match imported.get(&(start, end)) {
            Some(&pages) => pages,
            None => {
                let exported = self.device.export_bar(self.bar, start, Size(end - start))?;
                self.sdma.gpu().import(&exported)?
            }
        };
        imported.insert((start, end), pages);
        Ok(pages.at(offset - start))
    }
}
