//! Host code that runs on this CPU as it is: in a compiled library, or loaded into this process.
//!
//! A function's arguments and results lie in a *frame* of words. Its [`Entry`] notes where it is
//! with `setjmp`, and runs it on a frame. Its code reaches the runtime through [`serve`] and
//! [`launch`]. If one of those fails, it returns the place to jump to, and the compiled code does
//! the jump. So no Rust is ever jumped over.

pub mod conversions;
pub mod library;
mod process;
mod table;

pub use process::Process;
pub use table::library_data;

use crate::{
    Call, Destination, Device, Error, ErrorKind, Finish, LAUNCH_SLOTS, Lent, Program, Queue, Result, Service,
    Shape, Side, Slot, View, descriptor_fields,
};
use std::{
    cell::Cell,
    ffi::c_void,
    mem::MaybeUninit,
    panic::{AssertUnwindSafe, catch_unwind},
    ptr::null_mut,
    slice,
};

/// This crate as an object file, for a library to be linked with.
#[cfg(not(standalone))]
pub static OBJECT: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/warpbound_runtime.o"));

/// What compiled code calls [`serve`] by.
pub const SERVE: &str = "wbrt_serve";
/// What compiled code calls [`launch`] by.
pub const LAUNCH: &str = "wbrt_launch";

// A library keeps its copy of the runtime to itself.
#[cfg(standalone)]
std::arch::global_asm!(
    ".hidden wbrt_serve, wbrt_launch, wbrt_call, wbrt_last_error, wbrt_free, wbrt_unload, rust_eh_personality",
    ".hidden __truncsfbf2, __truncdfbf2, __truncsfhf2, __truncdfhf2, __extendhfsf2",
);

/// Runs a function on a frame, after `setjmp` on the second pointer.
pub type Entry = unsafe extern "C" fn(*mut u64, *mut c_void);

/// A memref in a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    /// Where its descriptor starts.
    pub word: usize,
    /// With [`Self::UNRANKED`], the frame has its rank and a pointer to its descriptor.
    pub rank: usize,
    /// The distance between elements whose stride is 1.
    pub element_bytes: u64,
    /// Whether the function may write it.
    pub is_written: bool,
    /// Whether host code may read or write its elements.
    pub is_touched_by_host: bool,
}

impl Buffer {
    /// The rank of an unranked memref.
    pub const UNRANKED: usize = usize::MAX;

    /// # Safety
    /// The frame must hold this buffer, and nothing else use its descriptor for the while.
    #[inline]
    unsafe fn descriptor<'f>(&self, frame: *mut u64) -> &'f mut [u64] {
        // SAFETY: the caller's promise.
        unsafe {
            let start = frame.add(self.word);
            match self.rank {
                Self::UNRANKED => {
                    slice::from_raw_parts_mut(*start.add(1) as _, descriptor_fields(*start as usize))
                }
                rank => slice::from_raw_parts_mut(start, descriptor_fields(rank)),
            }
        }
    }
}

/// What a caller expects of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Convention {
    /// That of stock's C interface: it ends with its kernels, and a result may be a view of anything.
    Stock,
    /// Its kernels may go on after it, and each result is the caller's to free.
    Plain,
}

/// The memrefs in the frame of a compiled function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Function {
    /// Those among its arguments.
    pub arguments: Vec<Buffer>,
    /// Those among its results.
    pub results: Vec<Buffer>,
}

/// One call of a [`Function`].
pub struct Request<'r> {
    /// Its code.
    pub entry: Entry,
    /// Its arguments, and room for its results.
    pub frame: *mut u64,
    /// Where each memref argument is. The driver is asked about any beyond these.
    pub sides: &'r [Side],
    /// Gets where each memref result is, as far as it has room.
    pub result_sides: &'r mut [Side],
    /// Where its kernels run.
    pub queue: Queue,
    /// What the caller expects.
    pub convention: Convention,
}

/// Room for the `jmp_buf` of any C library.
#[repr(C, align(16))]
struct Exit(MaybeUninit<[u64; 64]>);

/// The call that a thread is in.
struct Running<'r, 'c> {
    call: &'r mut Call<'c>,
    exit: *mut c_void,
    error: Option<Error>,
}

thread_local! {
    static RUNNING: Cell<*mut c_void> = const { Cell::new(null_mut()) };
}

impl Function {
    /// Calls it, and gives the number of the GPU that it ran on.
    ///
    /// # Safety
    /// The frame must fit it, its memrefs be live, and its code keep to their bounds.
    #[inline]
    pub unsafe fn call(
        &self,
        program: &Program,
        host: &mut Process,
        request: &mut Request<'_>,
    ) -> Result<u32> {
        let mut gpu = program.open(request.queue)?;
        let ordinal = gpu.ordinal() as u32;
        let mut call = Call::new(host, &mut gpu);
        call.allow_freeing_arguments();
        // SAFETY: the caller's promise.
        let _descriptors = unsafe {
            if self.is_all_on_device(&mut call, request) {
                call.enter_on_device(self.arguments.len());
                None
            } else {
                Some(self.enter(&mut call, request)?)
            }
        };

        if !RUNNING.get().is_null() {
            call.nest();
        }
        let mut exit = Exit(MaybeUninit::uninit());
        let exit = (&raw mut exit).cast();
        let mut running = Running { call: &mut call, exit, error: None };
        let outer = RUNNING.replace((&raw mut running).cast());
        // SAFETY: the caller's promise.
        unsafe { (request.entry)(request.frame, exit) };
        RUNNING.set(outer);
        if let Some(error) = running.error {
            return Err(error);
        }

        for (index, result) in self.results.iter().enumerate() {
            // SAFETY: the function has put it there.
            let descriptor = unsafe { result.descriptor(request.frame) };
            let to = Destination::LikeArguments;
            let side = match request.convention {
                Convention::Stock => call.give(descriptor, result.element_bytes, to)?.side,
                Convention::Plain => call.give_owned(descriptor, result.element_bytes, to)?,
            };
            if let Some(place) = request.result_sides.get_mut(index) {
                *place = side;
            }
        }
        call.finish_in_place(match request.convention {
            Convention::Stock => Finish::Wait,
            Convention::Plain => Finish::WaitForHostMemory,
        })?;
        Ok(ordinal)
    }

    /// Whether no argument needs anything done: the usual case of a call that must be quick.
    #[inline]
    unsafe fn is_all_on_device(&self, call: &mut Call<'_>, request: &Request<'_>) -> bool {
        self.arguments.iter().enumerate().all(|(index, buffer)| {
            if buffer.is_touched_by_host || buffer.rank == Buffer::UNRANKED {
                return false;
            }
            // SAFETY: the frame holds the buffer.
            let descriptor = unsafe { buffer.descriptor(request.frame) };
            let address = View { descriptor, element_bytes: buffer.element_bytes }.origin();
            address != 0
                && request.sides.get(index).copied().unwrap_or_else(|| call.side_of(address)) == Side::Device
        })
    }

    /// The descriptor of an unranked memref is the caller's, so the call works on the copies that
    /// this gives.
    #[inline(never)]
    unsafe fn enter(&self, call: &mut Call<'_>, request: &Request<'_>) -> Result<Vec<Vec<u64>>> {
        let mut copies = Vec::new();
        let mut lent = Vec::with_capacity(self.arguments.len());
        for (index, buffer) in self.arguments.iter().enumerate() {
            // SAFETY: the frame holds the buffer, and no two buffers share words of it.
            let descriptor = unsafe {
                if buffer.rank == Buffer::UNRANKED {
                    let [rank, pointer] = &mut *request.frame.add(buffer.word).cast::<[u64; 2]>();
                    let mut copy =
                        slice::from_raw_parts(*pointer as _, descriptor_fields(*rank as usize)).to_vec();
                    *pointer = copy.as_mut_ptr() as u64;
                    copies.push(copy);
                }
                buffer.descriptor(request.frame)
            };
            refuse_null(descriptor, buffer.element_bytes)?;
            let Buffer { element_bytes, is_written, is_touched_by_host, .. } = *buffer;
            let side = request.sides.get(index).copied();
            lent.push(Lent { descriptor, element_bytes, is_written, is_touched_by_host, side });
        }
        call.enter(&mut lent)?;
        Ok(copies)
    }
}

/// Only a memref with no elements may be null.
#[inline]
fn refuse_null(descriptor: &[u64], element_bytes: u64) -> Result<()> {
    let view = View { descriptor, element_bytes };
    if view.origin() == 0 && !view.hull()?.is_empty() {
        return Err(Error::new(ErrorKind::Memory, "a memref argument has elements, but its pointer is null"));
    }
    Ok(())
}

/// Serves the [`Service`] of this number, and leaves its result in the first of its arguments. Gives
/// null, or the place that the caller must jump to.
///
/// # Safety
/// Only code under [`Function::call`] may call it.
#[cfg_attr(standalone, unsafe(export_name = "wbrt_serve"))]
pub unsafe extern "C" fn serve(number: usize, words: &mut [u64; Service::MOST_ARGUMENTS]) -> *mut c_void {
    // SAFETY: the caller's promise.
    unsafe {
        in_call(|call| {
            words[0] = call.serve(Service::numbered(number).ok_or_else(bug)?, words)?;
            Ok(())
        })
    }
}

/// Launches a kernel, from slots for its sizes and then for its parameters. Gives what [`serve`] does.
///
/// # Safety
/// Only code under [`Function::call`] may call it.
#[cfg_attr(standalone, unsafe(export_name = "wbrt_launch"))]
pub unsafe extern "C" fn launch(kernel: usize, slots: *const Slot, parameters: usize) -> *mut c_void {
    // SAFETY: the caller's promise.
    unsafe {
        let shape = Shape::read(&*slots.cast());
        let parameters = slice::from_raw_parts(slots.add(LAUNCH_SLOTS), parameters);
        in_call(|call| call.launch(kernel, shape, parameters).map(drop))
    }
}

#[inline]
unsafe fn in_call(work: impl FnOnce(&mut Call<'_>) -> Result<()>) -> *mut c_void {
    // SAFETY: this thread is under `Function::call`, which does not touch it meanwhile.
    let running = unsafe { &mut *RUNNING.get().cast::<Running<'_, '_>>() };
    match catch_unwind(AssertUnwindSafe(|| work(running.call))).unwrap_or_else(|_| Err(bug())) {
        Ok(()) => null_mut(),
        Err(error) => {
            running.error = Some(error);
            running.exit
        }
    }
}

#[cold]
fn bug() -> Error {
    Error::new(ErrorKind::Stopped, "internal error in the runtime; this is a bug in Warpbound")
}
