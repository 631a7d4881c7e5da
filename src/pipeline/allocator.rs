//! Keeping freed memory from piling up.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod glibc {
    use std::ffi::c_int;

    pub const M_ARENA_MAX: c_int = -8;

    // SAFETY: those are their signatures in glibc, and they check their arguments.
    unsafe extern "C" {
        pub safe fn mallopt(parameter: c_int, value: c_int) -> c_int;
        pub safe fn malloc_trim(pad: usize) -> c_int;
    }
}

/// Call it before any thread is started. glibc otherwise gives each thread a heap of its own, in
/// which some 15 MB may stay behind after a large picture, so memory would grow with the workers.
pub fn share_heaps() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    glibc::mallopt(glibc::M_ARENA_MAX, 2);
}

/// Returns the heaps' free pages to the system.
pub fn trim_heaps() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    glibc::malloc_trim(0);
}
