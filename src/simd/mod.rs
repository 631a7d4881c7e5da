//! Kernels chosen at run time.
