//! The virtual T1040RDB's PCIe fabric and cards.
