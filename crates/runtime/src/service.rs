//! The functions that host code may call. Each takes words and gives one, and none that fails
//! returns to host code.

use crate::{Access, Call, Error, ErrorKind, Placement, Result, Storage, TileFormat, Utility};

/// A function of the runtime. [`Call`] has a method for each, which says what it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    /// `(bytes, alignment, placement, is_kept) -> address`
    Allocate,
    /// `(address)`
    Free,
    /// `(address)`
    Retain,
    /// `(address)`
    Release,
    /// `(address, bytes, storage)`
    Track,
    /// `(address)`
    Forget,
    /// `(pointer, first, bytes, access) -> pointer`
    UseOnDevice,
    /// `(pointer, first, bytes, access) -> pointer`, which is the same one.
    UseOnHost,
    /// `(to, from, bytes)`
    Copy,
    /// `(to, pattern, element_bytes, count)`
    Fill,
    /// `(address, bytes)`
    Register,
    /// `(address)`
    Unregister,
    /// `()`
    Wait,
    /// `(ordinal)`
    SetDevice,
    /// `(text)`, for an assertion that has failed.
    Fail,
    /// `(format, descriptor, box_sizes, access) -> address`
    CreateTensorMap,
    /// One of those that `mlir-runner` gives its programs.
    Utility(Utility),
}

/// A service of our own.
struct Row {
    service: Service,
    symbol: &'static str,
    arity: usize,
}

const fn row(service: Service, symbol: &'static str, arity: usize) -> Row {
    Row { service, symbol, arity }
}

const OWN: [Row; 16] = [
    row(Service::Allocate, "wb.allocate", 4),
    row(Service::Free, "wb.free", 1),
    row(Service::Retain, "wb.retain", 1),
    row(Service::Release, "wb.release", 1),
    row(Service::Track, "wb.track", 3),
    row(Service::Forget, "wb.forget", 1),
    row(Service::UseOnDevice, "wb.use_on_device", 4),
    row(Service::UseOnHost, "wb.use_on_host", 4),
    row(Service::Copy, "wb.copy", 3),
    row(Service::Fill, "wb.fill", 4),
    row(Service::Register, "wb.register", 2),
    row(Service::Unregister, "wb.unregister", 1),
    row(Service::Wait, "wb.wait", 0),
    row(Service::SetDevice, "wb.set_device", 1),
    row(Service::Fail, "wb.fail", 1),
    row(Service::CreateTensorMap, "wb.tensor_map", 4),
];

impl Service {
    /// The most arguments that any takes.
    pub const MOST_ARGUMENTS: usize = 4;

    /// The service that host code calls by this name.
    pub fn named(symbol: &str) -> Option<Self> {
        let own = OWN.iter().find(|row| row.symbol == symbol);
        own.map(|row| row.service).or_else(|| Utility::named(symbol).map(Self::Utility))
    }

    /// The name of one of our own. A utility may have several, and gives none.
    pub fn symbol(self) -> &'static str {
        OWN.get(self.number()).map_or("", |row| row.symbol)
    }

    /// How many arguments it takes.
    pub fn arity(self) -> usize {
        match self {
            Self::Utility(utility) => utility.arity(),
            own => OWN[own.number()].arity,
        }
    }

    /// What stands for it in compiled code.
    pub fn number(self) -> usize {
        match self {
            Self::Utility(utility) => OWN.len() + utility.number(),
            own => OWN.iter().take_while(|row| row.service != own).count(),
        }
    }

    /// The inverse of [`Self::number`].
    #[inline]
    pub fn numbered(number: usize) -> Option<Self> {
        match OWN.get(number) {
            Some(row) => Some(row.service),
            None => Utility::numbered(number - OWN.len()).map(Self::Utility),
        }
    }
}

impl Call<'_> {
    /// Does what host code asks, and gives the result, or zero if there is none. Any words beyond
    /// the service's arguments are ignored.
    ///
    /// # Safety
    /// Each address among the arguments must be of live memory, unless the [`Host`](crate::Host)
    /// checks them.
    #[inline]
    pub unsafe fn serve(&mut self, service: Service, arguments: &[u64]) -> Result<u64> {
        match (service, arguments) {
            (Service::Allocate, &[bytes, alignment, placement, is_kept, ..]) => {
                return self.allocate(bytes, alignment, choose(Placement::ALL, placement)?, is_kept != 0);
            }
            (Service::UseOnDevice, &[pointer, first, bytes, access, ..]) => {
                return self.use_on_device(pointer, first as i64, bytes, choose(Access::ALL, access)?);
            }
            (Service::UseOnHost, &[pointer, first, bytes, access, ..]) => {
                self.use_on_host(pointer, first as i64, bytes, choose(Access::ALL, access)?)?;
                return Ok(pointer);
            }
            (Service::CreateTensorMap, &[format, descriptor, box_sizes, access, ..]) => {
                let format = TileFormat::from_word(format).ok_or_else(misuse)?;
                return self.create_tensor_map(format, descriptor, box_sizes, choose(Access::ALL, access)?);
            }
            (Service::Utility(utility), _) if arguments.len() >= utility.arity() => {
                return utility.run(self, arguments);
            }
            (Service::Free, &[address, ..]) => self.free(address),
            (Service::Retain, &[address, ..]) => {
                self.retain(address);
                Ok(())
            }
            (Service::Release, &[address, ..]) => self.release(address),
            (Service::Track, &[address, bytes, storage, ..]) => {
                self.track(address, bytes, choose(Storage::ALL, storage)?)
            }
            (Service::Forget, &[address, ..]) => self.forget(address),
            (Service::Copy, &[to, from, bytes, ..]) => self.copy(to, from, bytes),
            (Service::Fill, &[to, pattern, element_bytes, count, ..]) => {
                self.fill(to, pattern, element_bytes, count)
            }
            (Service::Register, &[address, bytes, ..]) => self.register(address, bytes),
            (Service::Unregister, &[address, ..]) => self.unregister(address),
            (Service::Wait, _) => self.wait(),
            (Service::SetDevice, &[ordinal, ..]) => self.set_device(ordinal),
            (Service::Fail, &[text, ..]) => Err(Error::new(ErrorKind::Assertion, self.text_at(text)?)),
            _ => Err(misuse()),
        }?;
        Ok(0)
    }
}

/// The value of an enum that has this number.
#[inline]
fn choose<T: Copy, const N: usize>(all: [T; N], number: u64) -> Result<T> {
    all.get(number as usize).copied().ok_or_else(misuse)
}

#[cold]
fn misuse() -> Error {
    Error::new(ErrorKind::Memory, "host code calls the runtime with arguments that it does not take")
}
