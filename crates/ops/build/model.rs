//! What the generator keeps of ODS.

pub struct Dialect {
    pub name: &'static str,
    pub ops: Vec<Op>,
    pub enums: Vec<Enum>,
}

pub struct Op {
    /// As in the IR: `memref.atomic_rmw`.
    pub name: String,
    /// Its view within the dialect's module: `AtomicRmw`.
    pub view: String,
    /// Its variant of `OpKind`: `MemrefAtomicRmw`.
    pub kind: String,
    pub operands: Groups,
    pub results: Groups,
    pub attributes: Vec<Attribute>,
    pub regions: Vec<Group>,
    pub successors: Vec<Group>,
}

/// An op's operands, or its results.
pub struct Groups {
    pub list: Vec<Group>,
    /// Whether an attribute holds the groups' sizes. If not, those that vary are equally long.
    pub has_size_attribute: bool,
}

/// One named entry among an op's operands, results, regions or successors.
pub struct Group {
    /// In snake case.
    pub name: String,
    pub arity: Arity,
    /// For a result whose type the builder need not be told.
    pub known_type: Option<KnownType>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arity {
    One,
    Optional,
    Variadic,
}

pub enum KnownType {
    Int { bits: u32 },
    Index,
    SameAsFirstOperand,
}

pub struct Attribute {
    /// As in the IR.
    pub name: String,
    /// In snake case.
    pub method: String,
    pub presence: Presence,
    pub storage: Storage,
    pub codec: Codec,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    Required,
    /// It may be absent, or has a default.
    Optional,
    /// The sizes of a list of operand lists. A builder starts with no lists.
    ListSizes,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Attribute,
    /// A C++ value, which can only be reached through the dictionary of all properties.
    Property,
}

/// The Rust type that stands for an attribute.
pub enum Codec {
    Unit,
    Bool,
    Int {
        bits: u32,
    },
    Index,
    String,
    Symbol,
    Type,
    I32s,
    I64s,
    /// An enum that is stored as an integer attribute.
    NumberedEnum {
        path: String,
        bits: u32,
    },
    /// An enum that has an attribute of its own.
    SpelledEnum {
        path: String,
        spelling: Spelling,
    },
    Other,
}

/// How an enum's attribute is written: `#gpu<dim x>`, or with brackets `#arith.fastmath<fast>`.
#[derive(Clone)]
pub struct Spelling {
    pub dialect: String,
    pub mnemonic: String,
    pub has_brackets: bool,
}

pub struct Enum {
    pub name: String,
    pub cases: Vec<Case>,
    /// For a set of flags, what stands between two of them.
    pub separator: Option<String>,
    /// Its own attribute, if it has one.
    pub spelling: Option<Spelling>,
}

pub struct Case {
    pub symbol: String,
    pub word: String,
    pub number: u64,
}

impl Spelling {
    /// The constant that `support` takes.
    pub fn expression(&self) -> String {
        let Self { dialect, mnemonic, has_brackets } = self;
        format!("&Spelling {{ dialect: {dialect:?}, mnemonic: {mnemonic:?}, has_brackets: {has_brackets} }}")
    }
}

impl Codec {
    /// The type that a getter gives.
    pub fn read_type(&self) -> &str {
        match self {
            Self::Unit | Self::Bool => "bool",
            Self::Int { .. } | Self::Index => "i64",
            Self::String | Self::Symbol => "&'a str",
            Self::Type => "Type<'a>",
            Self::I32s | Self::I64s => "Vec<i64>",
            Self::NumberedEnum { path, .. } | Self::SpelledEnum { path, .. } => path,
            Self::Other => "Attr<'a>",
        }
    }

    /// The type that a setter takes.
    pub fn write_type(&self) -> &str {
        match self {
            Self::String | Self::Symbol => "&str",
            Self::I32s => "&[i32]",
            Self::I64s => "&[i64]",
            _ => self.read_type(),
        }
    }

    /// A function from an `Attr` to an `Option` of [`Self::read_type`].
    pub fn reader(&self) -> String {
        match self {
            Self::Unit => "|_| Some(true)".into(),
            Self::Bool => "Attr::bool".into(),
            Self::Int { .. } | Self::Index => "Attr::int".into(),
            Self::String => "Attr::string".into(),
            Self::Symbol => "Attr::symbol".into(),
            Self::Type => "Attr::as_type".into(),
            Self::I32s | Self::I64s => "Attr::ints".into(),
            Self::NumberedEnum { .. } => "read_numbered".into(),
            Self::SpelledEnum { spelling, .. } => {
                format!("|attr| read_spelled(attr, {})", spelling.expression())
            }
            Self::Other => "Some".into(),
        }
    }

    /// An expression that makes an `Attr` of `value` in `context`, which are expressions too.
    pub fn writer(&self, context: &str, value: &str) -> String {
        match self {
            Self::Unit => format!("{context}.unit()"),
            Self::Bool => format!("{context}.bool({value})"),
            Self::Int { bits } => format!("{context}.int({bits}).attr({value})"),
            Self::Index => format!("{context}.index().attr({value})"),
            Self::String => format!("{context}.string({value})"),
            Self::Symbol => format!("{context}.symbol({value})"),
            Self::Type => format!("{value}.as_attr()"),
            Self::I32s => format!("{context}.i32s({value})"),
            Self::I64s => format!("{context}.i64s({value})"),
            Self::NumberedEnum { bits, .. } => format!("{context}.int({bits}).attr({value}.number() as i64)"),
            Self::SpelledEnum { spelling, .. } => {
                format!("write_spelled({context}, {}, {value})", spelling.expression())
            }
            Self::Other => value.into(),
        }
    }
}

impl Groups {
    /// The constant that `support` takes.
    pub fn expression(&self) -> String {
        let arities: Vec<_> = self.list.iter().map(|group| format!("Arity::{:?}", group.arity)).collect();
        format!(
            "Groups {{ arities: &[{}], has_size_attribute: {} }}",
            arities.join(", "),
            self.has_size_attribute
        )
    }
}
