//! A card's memory, which costs the host only the pages that were written.

use std::cell::RefCell;

use crate::pieces;
use crate::rule::{Checked, require};

const PAGE: u64 = 64 << 10;

pub struct Memory {
    name: &'static str,
    size: u64,
    pages: RefCell<Vec<Option<Box<[u8]>>>>,
}

impl Memory {
    pub fn new(name: &'static str, size: u64) -> Self {
        Self {
            name,
            size,
            pages: RefCell::new(vec![None; size.div_ceil(PAGE) as usize]),
        }
    }

    pub fn clear(&self) {
        self.pages.borrow_mut().fill(None);
    }

    pub fn check(&self, at: u64, len: usize) -> Checked {
        require!(
            at.saturating_add(len as u64) <= self.size,
            "outside memory",
            "{len} bytes at {at:#x} lie beyond {}",
            self.name
        );
        Ok(())
    }

    pub fn read(&self, at: u64, len: usize) -> Checked<Vec<u8>> {
        self.check(at, len)?;
        let (pages, mut data) = (self.pages.borrow(), vec![0; len]);
        for (at, part) in pieces(at, len, PAGE) {
            if let Some(page) = &pages[(at / PAGE) as usize] {
                data[part.clone()].copy_from_slice(&page[(at % PAGE) as usize..][..part.len()]);
            }
        }
        Ok(data)
    }

    pub fn write(&self, at: u64, data: &[u8]) -> Checked {
        self.check(at, data.len())?;
        let mut pages = self.pages.borrow_mut();
        for (at, part) in pieces(at, data.len(), PAGE) {
            let page =
                pages[(at / PAGE) as usize].get_or_insert_with(|| vec![0; PAGE as usize].into());
            page[(at % PAGE) as usize..][..part.len()].copy_from_slice(&data[part]);
        }
        Ok(())
    }
}
