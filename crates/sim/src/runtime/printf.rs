//! Text that a program prints, which is kept for the caller.

use super::machine::{Machine, Step};
use crate::{
    error::FaultKind,
    tables::{Access, SiteId},
};
use std::ffi::{CString, c_char, c_int};

/// Once this much is printed, the rest is dropped.
const MOST_PRINTED_BYTES: usize = 16 << 20;
/// The room for one number, with its padding and a final zero.
const NUMBER_BUFFER_BYTES: usize = 512;

/// AMD's library builds a message by several calls, which pass on a handle. Here that is the address
/// of what is left of the format, or this before there is one.
pub const NEW_MESSAGE: u64 = 0;

unsafe extern "C" {
    fn snprintf(buffer: *mut c_char, size: usize, format: *const c_char, ...) -> c_int;
}

impl Machine {
    /// Reads a C string.
    pub(super) fn read_text(&mut self, address: u64, site: SiteId) -> Step<String> {
        Ok(String::from_utf8_lossy(&self.read_until(address, b"", site)?).into_owned())
    }

    /// The bytes of a C string before the first of `stops`, or before its end.
    fn read_until(&mut self, address: u64, stops: &[u8], site: SiteId) -> Step<Vec<u8>> {
        let mut bytes = Vec::new();
        loop {
            match self.access(address + bytes.len() as u64, 1, Access::READ, site)?[0] {
                byte if byte == 0 || stops.contains(&byte) => return Ok(bytes),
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
        let mut rest = format;
        let mut next_field = values;
        while let Some(conversion) = self.print_up_to_value(&mut rest, site)? {
            let bits = self.read_field(&mut next_field, conversion.class.bytes(), site)?;
            self.print_value(&mut rest, &conversion, bits, site)?;
        }
        Ok(())
    }

    /// Gives an AMD message its format or its next string, and gives the new handle.
    pub(super) fn append_text(&mut self, message: u64, text: u64, site: SiteId) -> Step<u64> {
        if message == NEW_MESSAGE {
            self.append_values(text, &[], site)
        } else {
            self.append_values(message, &[text], site)
        }
    }

    /// Gives an AMD message its next values, and gives the new handle. Values beyond those that the
    /// format takes are ignored, as in C.
    pub(super) fn append_values(&mut self, message: u64, values: &[u64], site: SiteId) -> Step<u64> {
        let mut rest = message;
        let mut values = values.iter();
        while let Some(conversion) = self.print_up_to_value(&mut rest, site)?
            && let Some(&bits) = values.next()
        {
            self.print_value(&mut rest, &conversion, bits, site)?;
        }
        Ok(rest)
    }

    /// Prints the format at `rest`, and moves along it, up to its end or a conversion of a value.
    fn print_up_to_value(&mut self, rest: &mut u64, site: SiteId) -> Step<Option<Conversion>> {
        loop {
            let plain = self.read_until(*rest, b"%", site)?;
            self.print(&String::from_utf8_lossy(&plain));
            *rest += plain.len() as u64;
            let text = self.read_text(*rest, site)?;
            if text.is_empty() {
                return Ok(None);
            }
            let directive = directive_at_start_of(&text);
            match Class::of(directive) {
                Some(Class::Nothing) => self.print("%"),
                Some(class) => return Ok(Some(Conversion { directive: directive.to_owned(), class })),
                None => {
                    let message = format!("the simulator cannot model '{directive}' in a format");
                    return Err(self.fault(FaultKind::Unsupported, site, message));
                }
            }
            *rest += directive.len() as u64;
        }
    }

    /// Prints a value by the conversion at `rest`, and moves past that.
    fn print_value(&mut self, rest: &mut u64, conversion: &Conversion, bits: u64, site: SiteId) -> Step<()> {
        let text = match conversion.class {
            Class::Text if bits == 0 => conversion.render_text("(null)"),
            Class::Text => conversion.render_text(&self.read_text(bits, site)?),
            _ => conversion.render(bits),
        };
        self.print(&text);
        *rest += conversion.directive.len() as u64;
        Ok(())
    }

    /// Reads a naturally aligned field of up to eight bytes, and moves `next` past it.
    fn read_field(&mut self, next: &mut u64, size: u64, site: SiteId) -> Step<u64> {
        let mut bytes = [0; size_of::<u64>()];
        let address = next.next_multiple_of(size);
        *next = address + size;
        bytes[..size as usize].copy_from_slice(self.access(address, size, Access::READ, site)?);
        Ok(u64::from_le_bytes(bytes))
    }

    pub(super) fn print_for_host(&mut self, text: &str) {
        self.print(text);
        if let Some(so_far) = &mut self.repeatable_text
            && so_far.len() < MOST_PRINTED_BYTES
        {
            so_far.push_str(text);
        }
    }

    fn print(&mut self, text: &str) {
        if self.printed.len() < MOST_PRINTED_BYTES {
            self.printed.push_str(text);
        }
    }
}

/// A directive of a format that takes a value.
struct Conversion {
    /// Such as `%08lx`.
    directive: String,
    class: Class,
}

/// The `%` that `text` starts with, any flags, width, precision and size, and a letter if there is one.
fn directive_at_start_of(text: &str) -> &str {
    let mut after_options = text[1..].trim_start_matches(|c| "0123456789.+-# lhz".contains(c)).chars();
    after_options.next();
    &text[..text.len() - after_options.as_str().len()]
}

/// What a conversion takes from the values.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Nothing,
    Int,
    Long,
    Double,
    /// The address of a string.
    Text,
}

impl Class {
    /// `None` for a directive that is not modelled, such as one whose width is a value.
    fn of(directive: &str) -> Option<Self> {
        match directive[1..].chars().last()? {
            '%' => Some(Self::Nothing),
            's' => Some(Self::Text),
            'p' => Some(Self::Long),
            'f' | 'F' | 'e' | 'E' | 'g' | 'G' | 'a' | 'A' => Some(Self::Double),
            'd' | 'i' | 'u' | 'x' | 'X' | 'o' | 'c' => {
                Some(if directive.contains(['l', 'z']) { Self::Long } else { Self::Int })
            }
            _ => None,
        }
    }

    fn bytes(self) -> u64 {
        match self {
            Self::Nothing => 0,
            Self::Int => 4,
            Self::Long | Self::Double | Self::Text => 8,
        }
    }
}

impl Conversion {
    /// A string, cut to the precision and padded to the width.
    fn render_text(&self, text: &str) -> String {
        let options = self.directive.trim_matches(['%', 's']);
        let (width, precision) =
            options.split_once('.').map_or((options, None), |(width, precision)| (width, Some(precision)));
        let number = |digits: &str| {
            digits.trim_start_matches(['-', '+', ' ', '#']).parse::<u16>().map_or(0, usize::from)
        };
        let shown: String = text.chars().take(precision.map_or(usize::MAX, number)).collect();
        if width.contains('-') {
            format!("{shown:<0$}", number(width))
        } else {
            format!("{shown:>0$}", number(width))
        }
    }

    /// What the C library prints for a number.
    fn render(&self, bits: u64) -> String {
        let pattern = CString::new(self.directive.as_str()).unwrap_or_default();
        let mut text = [0u8; NUMBER_BUFFER_BYTES];
        let buffer = text.as_mut_ptr().cast();
        // SAFETY: the pattern has one conversion, of a number, and gets a number of its class.
        let full_length = unsafe {
            if self.class == Class::Double {
                snprintf(buffer, NUMBER_BUFFER_BYTES, pattern.as_ptr(), f64::from_bits(bits))
            } else {
                snprintf(buffer, NUMBER_BUFFER_BYTES, pattern.as_ptr(), bits)
            }
        };
        let length = (full_length.max(0) as usize).min(NUMBER_BUFFER_BYTES - 1);
        String::from_utf8_lossy(&text[..length]).into_owned()
    }
}
