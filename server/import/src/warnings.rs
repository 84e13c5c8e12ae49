//! What was accepted but not wholly honoured.

use std::cell::RefCell;
use std::collections::BTreeMap;

use oriel_proto::v1;

use crate::error::shortened;

/// Keeps the first message for each code and subject.
#[derive(Default)]
pub struct Warnings(RefCell<BTreeMap<(&'static str, String), String>>);

impl Warnings {
    pub fn add(&self, code: &'static str, subject: &str, message: impl Into<String>) {
        self.0.borrow_mut().entry((code, subject.to_owned())).or_insert_with(|| shortened(message.into()));
    }

    pub fn take(&self) -> Vec<v1::Warning> {
        let warning = |((code, subject), message): ((&str, _), _)| v1::Warning { code: code.into(), subject, message };
        self.0.take().into_iter().map(warning).collect()
    }
}
