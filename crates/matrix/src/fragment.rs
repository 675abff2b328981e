//! One lane's share of a matrix.

use crate::{
    cells::lane_id,
    spread::{COLUMN, Pair, ROW, Spread},
};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use warpbound_ir::{Builder, Type, Value};
use warpbound_ops::{OpKind, arith, prelude::*, simt, vector};

/// The elements that a lane holds.
#[derive(Clone)]
pub struct Fragment<'a> {
    pub spread: Spread,
    /// Scalars, one for each position of the spread.
    pub values: Vec<Value<'a>>,
}

/// A position of some lane's fragment.
#[derive(Clone, Copy)]
struct Holder {
    lane: u32,
    position: usize,
}

impl<'a> Fragment<'a> {
    /// Of a matrix that has one value everywhere.
    pub fn splat(spread: &Spread, value: Value<'a>) -> Self {
        Self { spread: spread.clone(), values: vec![value; spread.length()] }
    }

    /// The type of a fragment as one value.
    pub fn packed_type(spread: &Spread, element: Type<'a>) -> Type<'a> {
        element.vector_of(&[spread.length() as i64])
    }

    /// It as one value.
    pub fn pack(&self, at: Builder<'a>) -> Value<'a> {
        vector::FromElements::new(at, Self::packed_type(&self.spread, self.element()), &self.values).value()
    }

    /// Undoes [`Self::pack`].
    pub fn unpack(at: Builder<'a>, spread: &Spread, packed: Value<'a>) -> Self {
        let element =
            |position| vector::Extract::new(at, packed.ty().scalar(), packed, &[], &[position]).value();
        Self { spread: spread.clone(), values: (0..spread.length() as i64).map(element).collect() }
    }

    pub fn element(&self) -> Type<'a> {
        self.values[0].ty()
    }

    pub fn map(&self, change: impl FnMut(Value<'a>) -> Value<'a>) -> Self {
        Self { spread: self.spread.clone(), values: self.values.iter().copied().map(change).collect() }
    }

    /// Its elements of one tile.
    pub fn tile(&self, tile: Pair<u32>) -> &[Value<'a>] {
        &self.values[self.spread.positions_of(tile)]
    }

    /// The fragment of the transposed matrix, which takes no op.
    pub fn transposed(&self) -> Self {
        let [down, across] = self.spread.tiles();
        let tiles = (0..across).flat_map(|column| (0..down).map(move |row| [row, column]));
        Self {
            spread: self.spread.transposed(),
            values: tiles.flat_map(|tile| self.tile(tile)).copied().collect(),
        }
    }

    /// The fragment of the same matrix in another spread. Unless that is this one, all lanes must come here.
    pub fn respread(&self, at: Builder<'a>, spread: &Spread) -> Self {
        if self.spread == *spread {
            return self.clone();
        }
        let mut holders = FxHashMap::<Pair<u32>, Vec<Holder>>::default();
        for lane in 0..spread.lanes() {
            for position in 0..self.values.len() {
                holders.entry(self.spread.place(lane, position)).or_default().push(Holder { lane, position });
            }
        }
        // A lane takes an element from itself where it can.
        let source = |lane, position| {
            let place = spread.place(lane, position);
            let all = &holders[&[ROW, COLUMN].map(|axis| place[axis].min(spread.size[axis] - 1))];
            all.iter().copied().find(|holder| holder.lane == lane).unwrap_or(all[0])
        };
        let mut tables = LaneTables::new(at);
        let value_at = |position| {
            let sources: Vec<_> = (0..spread.lanes()).map(|lane| source(lane, position)).collect();
            self.fetch(&mut tables, &sources)
        };
        Self { spread: spread.clone(), values: (0..spread.length()).map(value_at).collect() }
    }

    /// Gives each lane the element at its one of `sources`. A shuffle sends the same position from all
    /// lanes, so there is one for each position that any lane wants.
    fn fetch(&self, tables: &mut LaneTables<'a>, sources: &[Holder]) -> Value<'a> {
        let at = tables.at;
        let mut lanes_by_position = BTreeMap::<usize, u64>::new();
        for (lane, source) in sources.iter().enumerate() {
            *lanes_by_position.entry(source.position).or_default() |= 1 << lane;
        }
        let stays = (0..).zip(sources).all(|(lane, source)| source.lane == lane);
        let from = (!stays).then(|| tables.number(sources.iter().map(|source| source.lane).collect()));

        let mut fetched = None;
        for (position, lanes) in lanes_by_position {
            let mut value = self.values[position];
            if let Some(from) = from {
                let width = at.int(from.ty(), sources.len() as i64);
                value = simt::ShuffleIdx::new(
                    at,
                    value.ty(),
                    all_lanes(at, self.spread.lanes()),
                    value,
                    from,
                    width,
                )
                .value();
            }
            fetched = Some(fetched.map_or(value, |other| at.select(tables.has_lane(lanes), value, other)));
        }
        fetched.expect("a warp has a lane")
    }
}

/// Looks this lane up in constant tables.
struct LaneTables<'a> {
    at: Builder<'a>,
    /// As an `i64`.
    lane: Value<'a>,
    numbers: FxHashMap<Vec<u32>, Value<'a>>,
}

impl<'a> LaneTables<'a> {
    fn new(at: Builder<'a>) -> Self {
        Self {
            at,
            lane: at.resize_unsigned(lane_id(at), at.context.int(u64::BITS)),
            numbers: FxHashMap::default(),
        }
    }

    /// Whether this lane's bit of a mask is set.
    fn has_lane(&self, mask: u64) -> Value<'a> {
        let shifted = self.at.binary(OpKind::ArithShrui, self.at.int(self.lane.ty(), mask as i64), self.lane);
        self.at.resize_unsigned(shifted, self.at.context.int(1))
    }

    /// This lane's entry of a table of lanes, as an `i32`. Each bit of it is looked up in a mask.
    fn number(&mut self, table: Vec<u32>) -> Value<'a> {
        if let Some(&known) = self.numbers.get(&table) {
            return known;
        }
        let at = self.at;
        let word = at.context.int(u32::BITS);
        let mut number = at.int(word, 0);
        for bit in 0..table.len().ilog2() {
            let mask =
                table.iter().enumerate().map(|(lane, entry)| u64::from(entry >> bit & 1) << lane).sum();
            let part = at.select(self.has_lane(mask), at.int(word, 1 << bit), at.int(word, 0));
            number = at.binary(OpKind::ArithOri, number, part);
        }
        self.numbers.insert(table, number);
        number
    }
}

/// The zero of an integer or a float type.
pub fn zero<'a>(at: Builder<'a>, ty: Type<'a>) -> Value<'a> {
    let value = if ty.float_bits().is_some() { ty.float_attr(0.0) } else { ty.attr(0) };
    arith::Constant::new(at, ty, value).value()
}

/// Orders the accesses of a warp's lanes.
pub fn sync_lanes(at: Builder<'_>, lanes: u32) {
    simt::SyncLanes::new(at, all_lanes(at, lanes)).build();
}

/// The mask of a whole warp.
pub fn all_lanes(at: Builder<'_>, lanes: u32) -> Value<'_> {
    at.int(at.context.int(u64::BITS), (u64::MAX >> (u64::BITS - lanes)) as i64)
}
