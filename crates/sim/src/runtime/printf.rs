//! Text that a program prints, which is kept for the caller.

use super::{Machine, Step};
use crate::{FaultKind, tables::Access};
use std::ffi::{CString, c_char, c_int};

const MOST_PRINTED_BYTES: usize = 16 << 20;

unsafe extern "C" {
    fn snprintf(buffer: *mut c_char, size: usize, format: *const c_char, ...) -> c_int;
}

impl Machine {
    pub(super) fn read_text(&mut self, address: u64, site: u32) -> Step<String> {
        let mut bytes = Vec::new();
        loop {
            match self.access(address + bytes.len() as u64, 1, Access::READ, site)?[0] {
                0 => return Ok(String::from_utf8_lossy(&bytes).into_owned()),
                byte => bytes.push(byte),
            }
        }
    }

    pub(super) fn print(&mut self, text: &str) {
        if self.printed.len() < MOST_PRINTED_BYTES {
            self.printed.push_str(text);
        }
    }

    /// CUDA's `vprintf`, whose values lie in a struct at `values`.
    pub(super) fn printf(&mut self, format: u64, mut values: u64, site: u32) -> Step<()> {
        let format = self.read_text(format, site)?;
        let mut rest = format.as_str();
        while let Some((plain, after)) = rest.split_once('%') {
            self.print(plain);
            let length = after.find(|c| !"0123456789.+-# lhz".contains(c)).unwrap_or(after.len());
            let (options, kind) = (&after[..length], after[length..].chars().next().unwrap_or(' '));
            let is_float = "feEgGaA".contains(kind);
            if !is_float && !"%diuxXoc".contains(kind) {
                let message = format!("the simulator cannot model '%{options}{kind}' in a format");
                return Err(self.fault(FaultKind::Unsupported, site, message));
            }
            rest = &after[length + 1..];
            let size = if is_float || options.contains(['l', 'z']) { 8 } else { 4 };
            let mut bytes = [0; 8];
            if kind != '%' {
                values = values.next_multiple_of(size) + size;
                bytes[..size as usize].copy_from_slice(self.access(
                    values - size,
                    size,
                    Access::READ,
                    site,
                )?);
            }
            let pattern = CString::new(format!("%{options}{kind}")).unwrap_or_default();
            let mut text = [0u8; 512];
            let (buffer, room) = (text.as_mut_ptr().cast(), text.len());
            // SAFETY: the pattern has one conversion, of a number, and gets a number of its class.
            let written = unsafe {
                if is_float {
                    snprintf(buffer, room, pattern.as_ptr(), f64::from_le_bytes(bytes))
                } else {
                    snprintf(buffer, room, pattern.as_ptr(), u64::from_le_bytes(bytes))
                }
            };
            self.print(&String::from_utf8_lossy(&text[..(written.max(0) as usize).min(room - 1)]));
        }
        self.print(rest);
        Ok(())
    }
}
