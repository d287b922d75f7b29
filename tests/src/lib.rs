//! Whole-system tests on the virtual board.
