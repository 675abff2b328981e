//! Passes that are written in Rust and known to MLIR by name.

use crate::{
    Context, Failed, Root,
    ffi::{bytes, call, string_ref},
    manager::Manager,
};
use mlir_sys::{MlirContext, MlirOperation, MlirPass, MlirStringRef};
use rustc_hash::FxHashMap;
use std::{
    ffi::c_void,
    panic::{AssertUnwindSafe, catch_unwind},
};

/// An option of a pass.
#[derive(Clone, Copy)]
pub struct PassOption {
    /// As users write it.
    pub name: &'static str,
    /// For `--help`.
    pub help: &'static str,
    /// Whether it is a switch that needs no value.
    pub is_flag: bool,
}

/// A pass that runs on any op.
pub struct Pass {
    /// Its flag, without dashes.
    pub name: &'static str,
    /// For `--help`.
    pub help: &'static str,
    /// The options that it takes.
    pub options: &'static [PassOption],
    /// Loads dialects before any thread starts.
    pub prepare: fn(Context<'_>),
    /// Does the work.
    pub run: fn(&mut Root<'_>, &Arguments) -> Result<(), Failed>,
}

/// The options that were given to one run of a pass.
pub struct Arguments {
    /// By the option's name. One that was not given has no text.
    texts: FxHashMap<&'static str, String>,
}

impl Arguments {
    /// The text of an option; `"true"` for a flag that is set.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.texts.get(name).map(String::as_str).filter(|text| !text.is_empty())
    }
}

#[repr(C)]
struct OptionSpec {
    name: MlirStringRef,
    help: MlirStringRef,
    is_flag: bool,
}

#[repr(C)]
struct PassSpec {
    name: MlirStringRef,
    help: MlirStringRef,
    options: *const OptionSpec,
    option_count: usize,
    prepare: unsafe extern "C" fn(MlirContext, *const c_void),
    run: unsafe extern "C" fn(MlirOperation, *const MlirStringRef, *const c_void) -> bool,
    data: *const c_void,
}

unsafe extern "C" {
    fn wbRegisterPass(spec: PassSpec);
    fn wbCreatePass(name: MlirStringRef, options: MlirStringRef) -> MlirPass;
}

unsafe extern "C" fn prepare(context: MlirContext, data: *const c_void) {
    // SAFETY: `data` is the static `Pass` that was registered.
    let pass = unsafe { &*data.cast::<Pass>() };
    // After a panic here, the pass fails on the first op that it cannot create.
    drop(catch_unwind(AssertUnwindSafe(|| (pass.prepare)(Context::expect(context)))));
}

unsafe extern "C" fn run(op: MlirOperation, values: *const MlirStringRef, data: *const c_void) -> bool {
    // SAFETY: `data` is the static `Pass` that was registered.
    let pass = unsafe { &*data.cast::<Pass>() };
    // SAFETY: the pass manager gives this thread the op.
    let mut root = unsafe { Root::from_raw(op) };
    // SAFETY: there is one value for each option, alive for this call.
    let value = |i| String::from_utf8_lossy(unsafe { bytes(*values.add(i)) }).into_owned();
    let texts = pass.options.iter().enumerate().map(|(i, option)| (option.name, value(i))).collect();
    let arguments = Arguments { texts };
    root.guarded(|root| (pass.run)(root, &arguments)).is_ok()
}

/// Makes stock's passes known to MLIR, once.
pub fn register_stock() {
    melior::utility::register_all_passes();
}

impl Pass {
    /// Makes it known to flags, pipelines and `transform.apply_registered_pass`. Call it once.
    pub fn register(&'static self) {
        let spec = |option: &PassOption| OptionSpec {
            name: string_ref(option.name),
            help: string_ref(option.help),
            is_flag: option.is_flag,
        };
        let options = self.options.iter().map(spec).collect::<Vec<_>>().leak();
        let spec = PassSpec {
            name: string_ref(self.name),
            help: string_ref(self.help),
            options: options.as_ptr(),
            option_count: options.len(),
            prepare,
            run,
            data: std::ptr::from_ref(self).cast(),
        };
        call!(wbRegisterPass(spec));
    }

    /// An instance for a `PassManager`, unless it is not registered or the options do not parse.
    pub fn create(&self, options: &str) -> Option<melior::pass::Pass> {
        let raw = call!(wbCreatePass(string_ref(self.name), string_ref(options)));
        // SAFETY: the glue hands over a new pass.
        (!raw.ptr.is_null()).then(|| unsafe { melior::pass::Pass::from_raw(raw) })
    }
}

impl Context<'_> {
    /// Loads the dialects that these passes need. Not while other threads use the context.
    pub fn load_for_passes(self, pipeline: &str) {
        if let Ok(manager) = Manager::new(self, "any", pipeline) {
            manager.load_dialects();
        }
    }
}
