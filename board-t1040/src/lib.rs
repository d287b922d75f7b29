//! The T1040's address windows: planning them and setting them up.
