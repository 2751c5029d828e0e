//! A global subscriber is never dropped, so only the C runtime can say that `main` has returned.

#[cfg(any(unix, windows))]
pub(super) fn finish_audit_at_exit() {
    // SAFETY: this is the C standard's signature, and the standard library links the C runtime on
    // these targets. Any such function may be passed: it takes nothing, it cannot unwind, and the
    // runtime calls it before the code that holds it is unloaded.
    #[allow(unsafe_code)]
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
    }

    /// Thread-locals are gone by now; this needs only a static, a lock and the audit's threads.
    extern "C" fn finish() {
        super::finish_audit();
    }

    // Should this fail, the run has no `stop` event, and its counts read as "at least".
    atexit(finish);
}

#[cfg(not(any(unix, windows)))]
pub(super) fn finish_audit_at_exit() {}
