//! Learns where agents connect and flags novel endpoints.
