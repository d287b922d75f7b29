//! A polled driver for Xilinx EQDMA queues.
