//! Edits a ledger behind Sigilo's back.

use crate::common::Scratch;

impl Scratch {
    pub fn edit_ledger(&self, sql: &str) {
        let script =
            "import sqlite3, sys; sqlite3.connect('home/ledger.db').executescript(sys.argv[1])";
        let output = self.program("python3", ["-c", script, sql]).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
}
