//! Flushing subnormal numbers to zero, for another library's arithmetic.

/// Calls into a library with this thread's subnormals flushed. Some networks are full of them, and
/// then run five times slower on x86. `call` must do no arithmetic of its own.
pub fn without_subnormals<T>(call: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    let _flushing = x86::Flushing::begin();
    call()
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::asm;

    /// The bits of MXCSR that flush results, and that take inputs as zero.
    const FLUSH: u32 = 0x8040;

    /// Holds the register as it was.
    pub struct Flushing(u32);

    fn set(register: u32) {
        // SAFETY: the value is one that was read from MXCSR, with at most the bits of `FLUSH` added.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &register, options(nostack, readonly)) };
    }

    impl Flushing {
        pub fn begin() -> Self {
            let mut register = 0;
            // SAFETY: it writes four bytes to `register`, and every x86-64 processor has it.
            unsafe { asm!("stmxcsr [{}]", in(reg) &mut register, options(nostack)) };
            set(register | FLUSH);
            Self(register)
        }
    }

    impl Drop for Flushing {
        fn drop(&mut self) {
            set(self.0);
        }
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
#[test]
fn subnormals_are_flushed_only_meanwhile() {
    use std::hint::black_box;
    let halved = || black_box(black_box(f32::MIN_POSITIVE) / 2.0).to_bits();
    assert_eq!(without_subnormals(halved), 0);
    assert_ne!(halved(), 0);
}
