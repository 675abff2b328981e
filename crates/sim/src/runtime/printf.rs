//! Text that a program prints, which is kept for the caller.

use super::machine::{Machine, Step};
use crate::{
    error::FaultKind,
    tables::{Access, SiteId},
};
use std::{
    ffi::{CString, c_char, c_int},
    fmt,
};

/// Once this much is printed, the rest is dropped.
const MOST_PRINTED_BYTES: usize = 16 << 20;
/// The room for one number, with its padding and a final zero.
const NUMBER_BUFFER_BYTES: usize = 512;

unsafe extern "C" {
    fn snprintf(buffer: *mut c_char, size: usize, format: *const c_char, ...) -> c_int;
}

impl Machine {
    /// Reads a C string.
    pub(super) fn read_text(&mut self, address: u64, site: SiteId) -> Step<String> {
        let mut bytes = Vec::new();
        loop {
            match self.access(address + bytes.len() as u64, 1, Access::READ, site)?[0] {
                0 => return Ok(String::from_utf8_lossy(&bytes).into_owned()),
                byte => bytes.push(byte),
            }
        }
    }

    /// C's `puts`.
    pub(super) fn puts(&mut self, text: u64, site: SiteId) -> Step<()> {
        let line = self.read_text(text, site)? + "\n";
        self.print(&line);
        Ok(())
    }

    /// CUDA's `vprintf`, whose values lie in a struct at `values`.
    pub(super) fn printf(&mut self, format: u64, values: u64, site: SiteId) -> Step<()> {
        let format = self.read_text(format, site)?;
        let mut rest = format.as_str();
        let mut next_field = values;
        while let Some((plain, after_percent)) = rest.split_once('%') {
            self.print(plain);
            let conversion = Conversion::at_start_of(after_percent);
            let Some(class) = conversion.class() else {
                let message = format!("the simulator cannot model '{conversion}' in a format");
                return Err(self.fault(FaultKind::Unsupported, site, message));
            };
            let bits = self.read_field(&mut next_field, class.bytes(), site)?;
            self.print(&conversion.render(bits));
            rest = &after_percent[conversion.length()..];
        }
        self.print(rest);
        Ok(())
    }

    /// Reads a naturally aligned field of up to eight bytes, and moves `next` past it.
    fn read_field(&mut self, next: &mut u64, size: u64, site: SiteId) -> Step<u64> {
        let mut bytes = [0; size_of::<u64>()];
        if size > 0 {
            let address = next.next_multiple_of(size);
            *next = address + size;
            bytes[..size as usize].copy_from_slice(self.access(address, size, Access::READ, site)?);
        }
        Ok(u64::from_le_bytes(bytes))
    }

    fn print(&mut self, text: &str) {
        if self.printed.len() < MOST_PRINTED_BYTES {
            self.printed.push_str(text);
        }
    }
}

/// One directive of a format, such as `%08lx`.
struct Conversion<'f> {
    /// Flags, width, precision and size.
    options: &'f str,
    /// A space if the format ends before it.
    letter: char,
}

/// What a conversion takes from the values.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Nothing,
    Int,
    Long,
    Double,
}

impl Class {
    fn bytes(self) -> u64 {
        match self {
            Self::Nothing => 0,
            Self::Int => 4,
            Self::Long | Self::Double => 8,
        }
    }
}

impl<'f> Conversion<'f> {
    /// `text` is what follows a `%`.
    fn at_start_of(text: &'f str) -> Self {
        let after_options = text.trim_start_matches(|c| "0123456789.+-# lhz".contains(c));
        let options = &text[..text.len() - after_options.len()];
        Self { options, letter: after_options.chars().next().unwrap_or(' ') }
    }

    /// In bytes, without the `%`.
    fn length(&self) -> usize {
        self.options.len() + self.letter.len_utf8()
    }

    /// `None` for one that is not modelled, such as of a string or a pointer.
    fn class(&self) -> Option<Class> {
        match self.letter {
            '%' => Some(Class::Nothing),
            'f' | 'e' | 'E' | 'g' | 'G' | 'a' | 'A' => Some(Class::Double),
            'd' | 'i' | 'u' | 'x' | 'X' | 'o' | 'c' => {
                Some(if self.options.contains(['l', 'z']) { Class::Long } else { Class::Int })
            }
            _ => None,
        }
    }

    /// What the C library prints for a value.
    fn render(&self, bits: u64) -> String {
        let Some(class) = self.class() else { return String::new() };
        let pattern = CString::new(self.to_string()).unwrap_or_default();
        let mut text = [0u8; NUMBER_BUFFER_BYTES];
        let buffer = text.as_mut_ptr().cast();
        // SAFETY: the pattern has one conversion, of a number, and gets a number of its class.
        let full_length = unsafe {
            if class == Class::Double {
                snprintf(buffer, NUMBER_BUFFER_BYTES, pattern.as_ptr(), f64::from_bits(bits))
            } else {
                snprintf(buffer, NUMBER_BUFFER_BYTES, pattern.as_ptr(), bits)
            }
        };
        let length = (full_length.max(0) as usize).min(NUMBER_BUFFER_BYTES - 1);
        String::from_utf8_lossy(&text[..length]).into_owned()
    }
}

impl fmt::Display for Conversion<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%{}{}", self.options, self.letter)
    }
}
