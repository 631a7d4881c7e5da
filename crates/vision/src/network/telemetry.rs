//! Turns off ONNX Runtime's telemetry.
//!
//! Microsoft's builds store a device id and start an uploader as soon as they are initialised,
//! which is before their API can forbid it. Only an environment variable prevents that.

const SWITCH: &str = "ORT_DISABLE_TELEMETRY";

/// It must come before ONNX Runtime is loaded, and should come before any thread is started.
pub fn disable_telemetry() {
    if std::env::var_os(SWITCH).is_none_or(|value| value != "1") {
        // SAFETY: this races only with C code that reads the environment on another thread. The
        // command calls it while it has one thread. The library's documentation tells a program
        // with such threads to set the variable itself, and then this line is not reached.
        unsafe { std::env::set_var(SWITCH, "1") };
    }
}
