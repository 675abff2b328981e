//! The buffers of a program: how they begin and end, and the other names that they get.

use super::program::Writer;

/// The two lengths that a buffer may have.
pub const SHORT: usize = 8;
pub const LONG: usize = 24;
/// The type that any short buffer can be cast to.
pub const ANY: &str = "memref<8xi32, strided<[?], offset: ?>>";

/// The allocations that a buffer may be in. Several may share a bit.
#[derive(Clone, Copy)]
pub struct Roots {
    bits: u64,
}

impl Roots {
    const ALL: Self = Self { bits: u64::MAX };
    const GLOBALS: Self = Self { bits: 1 };

    pub fn numbered(number: u32) -> Self {
        Self { bits: 1 << (number % u64::BITS) }
    }
}

#[derive(Clone, PartialEq)]
pub enum Layout {
    Plain,
    /// Plain, with a size that its type does not say.
    Unsized,
    Strided(String),
}

#[derive(Clone)]
pub struct Buffer {
    pub name: String,
    pub length: usize,
    pub layout: Layout,
    roots: Roots,
    /// Whether its pointer is known to be that of a long buffer.
    is_in_long: bool,
    pub is_constant: bool,
    pub is_on_stack: bool,
    /// Whether it is of a `gpu.alloc`, which only kernels and the `gpu` dialect's copies can touch.
    pub is_on_device: bool,
    /// Whether `gpu.dealloc` must free it.
    is_of_gpu_dialect: bool,
}

impl Buffer {
    pub fn new(name: &str, length: usize, layout: Layout, roots: Roots) -> Self {
        Self {
            name: name.into(),
            length,
            layout,
            roots,
            is_in_long: length == LONG,
            is_constant: false,
            is_on_stack: false,
            is_on_device: false,
            is_of_gpu_dialect: false,
        }
    }

    /// One of the type [`ANY`], which may be in any allocation.
    pub fn handed_in(name: &str) -> Self {
        Self::new(name, SHORT, Layout::Strided("strided<[?], offset: ?>".into()), Roots::ALL)
    }

    pub fn ty(&self) -> String {
        match &self.layout {
            Layout::Plain => format!("memref<{}xi32>", self.length),
            Layout::Unsized => "memref<?xi32>".into(),
            Layout::Strided(layout) => format!("memref<{}xi32, {layout}>", self.length),
        }
    }

    /// Such as `%a[%i] : memref<8xi32>`.
    pub fn at(&self, index: &str) -> String {
        format!("{}[{index}] : {}", self.name, self.ty())
    }

    pub fn may_overlap(&self, other: &Self) -> bool {
        self.roots.bits & other.roots.bits != 0
    }
}

impl Writer {
    /// One of those in scope, of which one must suit. A stale copy shows only if the same bytes are used
    /// again, so that is most often the one chosen last, or one that may overlap it.
    pub fn choose(&mut self, suits: impl Fn(&Buffer) -> bool) -> Buffer {
        let mut suitable: Vec<_> = self.scope.buffers.iter().filter(|buffer| suits(buffer)).collect();
        let closeness = self.random.u32(..8);
        let is_close = |buffer: &Buffer| match (closeness, &self.latest) {
            (0..4, Some(latest)) => buffer.name == latest.name,
            (4..6, Some(latest)) => buffer.may_overlap(latest),
            _ => true,
        };
        if suitable.iter().any(|buffer| is_close(buffer)) {
            suitable.retain(|buffer| is_close(buffer));
        }
        let chosen = suitable[self.random.usize(..suitable.len())].clone();
        self.latest = Some(chosen.clone());
        chosen
    }

    /// Puts a new buffer in scope, where it is likely to be used next.
    pub fn add(&mut self, buffer: Buffer) {
        self.latest = Some(buffer.clone());
        self.scope.buffers.push(buffer);
    }

    /// A buffer of the type [`ANY`] that outlives the block at hand.
    pub fn hand_on(&mut self) -> Buffer {
        let buffer = self.choose(|buffer| {
            buffer.length == SHORT && !buffer.is_constant && !buffer.is_on_stack && !buffer.is_on_device
        });
        let mut cast = Buffer { roots: buffer.roots, ..Buffer::handed_in(&buffer.name) };
        if buffer.ty() != ANY {
            cast.name = self.value(format!("memref.cast {} : {} to {ANY}", buffer.name, buffer.ty()));
        }
        cast
    }

    /// Makes a buffer, and writes all of it.
    pub fn allocate(&mut self) {
        let length = if self.one_in(4) { LONG } else { SHORT };
        let layout = if self.one_in(4) { Layout::Unsized } else { Layout::Plain };
        let size = if layout == Layout::Unsized { self.index(length) } else { String::new() };
        let mut buffer = Buffer::new("", length, layout, self.new_root());
        let choice = self.random.u32(..12);
        let op = match choice {
            0 | 1 => "memref.alloca",
            2 => "gpu.alloc ",
            3 => "gpu.alloc host_shared ",
            _ => "memref.alloc",
        };
        buffer.is_on_stack = op == "memref.alloca";
        buffer.is_on_device = op == "gpu.alloc ";
        buffer.is_of_gpu_dialect = op.starts_with("gpu");
        buffer.name = self.value(format!("{op}({size}) : {}", buffer.ty()));
        if choice == 4 {
            self.register("register", &buffer);
        }
        self.initialize(&buffer);
        if choice == 4 && self.one_in(2) {
            self.register("unregister", &buffer);
        }
        if !buffer.is_on_stack {
            self.scope.own.push(buffer.clone());
        }
        self.add(buffer);
    }

    fn register(&mut self, verb: &str, buffer: &Buffer) {
        let unranked = self.value(format!("memref.cast {} : {} to memref<*xi32>", buffer.name, buffer.ty()));
        self.line(format!("gpu.host_{verb} {unranked} : memref<*xi32>"));
    }

    pub fn free(&mut self, buffer: &Buffer) {
        let dialect = if buffer.is_of_gpu_dialect { "gpu" } else { "memref" };
        self.line(format!("{dialect}.dealloc {} : {}", buffer.name, buffer.ty()));
    }

    pub fn name_global(&mut self) {
        let is_constant = self.one_in(2);
        let global = if is_constant { "@table" } else { "@variable" };
        let name = self.value(format!("memref.get_global {global} : memref<{SHORT}xi32>"));
        self.add(Buffer { is_constant, ..Buffer::new(&name, SHORT, Layout::Plain, Roots::GLOBALS) });
    }

    /// A short part of a long buffer. It may be made of another such part, and lie outside that.
    pub fn make_view(&mut self) {
        let is_long = |buffer: &Buffer| buffer.is_in_long;
        if !self.scope.buffers.iter().any(is_long) {
            return self.name_global();
        }
        let whole = self.choose(is_long);
        let source = format!("{} : {}", whole.name, whole.ty());
        let stride = self.random.usize(1..=3);
        let fixed = self.random.usize(..LONG - (SHORT - 1) * stride).to_string();
        let is_fixed = self.one_in(2);
        let offset = if is_fixed { fixed } else { self.counter() };
        let in_type = if is_fixed { &offset } else { "?" };
        let mut view = Buffer {
            length: SHORT,
            layout: Layout::Strided(format!("strided<[{stride}], offset: {in_type}>")),
            ..whole.clone()
        };
        let op = match self.random.u32(..if whole.length == LONG { 6 } else { 2 }) {
            0 => format!(
                "memref.reinterpret_cast {} to offset: [{offset}], sizes: [{SHORT}], strides: [{stride}] : {}",
                whole.name,
                whole.ty()
            ),
            1 => {
                view.layout = Layout::Plain;
                format!(
                    "memref.reinterpret_cast {} to offset: [0], sizes: [{SHORT}], strides: [1] : {}",
                    whole.name,
                    whole.ty()
                )
            }
            _ => format!(
                "memref.subview {}",
                source.replacen(" :", &format!("[{offset}] [{SHORT}] [{stride}] :"), 1)
            ),
        };
        view.name = self.value(format!("{op} to {}", view.ty()));
        self.add(view);
    }

    /// Gives a buffer a name whose origin is hard to see: by a choice, or by way of memory.
    pub fn rename(&mut self) {
        let first = self.hand_on();
        let name = if self.one_in(3) {
            let cell = self.value(format!("memref.alloca() : memref<{ANY}>"));
            self.line(format!("memref.store {}, {cell}[] : memref<{ANY}>", first.name));
            self.value(format!("memref.load {cell}[] : memref<{ANY}>"))
        } else {
            let second = self.hand_on();
            let condition = self.condition();
            self.value(format!("arith.select {condition}, {}, {} : {ANY}", first.name, second.name))
        };
        self.add(Buffer::handed_in(&name));
    }
}
