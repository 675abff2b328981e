//! The contents of a scalar, a vector or a buffer.

use super::BOOL;
use crate::conformance::numbers::Type;

#[derive(Clone)]
pub struct Grid {
    pub ty: Type,
    pub shape: Vec<usize>,
    /// The bits of each element, in row-major order.
    pub values: Vec<u128>,
    /// If not, one with no dimensions is a vector of rank 0.
    pub is_scalar: bool,
}

/// Every position in a shape, in row-major order.
pub fn positions(shape: &[usize]) -> Vec<Vec<usize>> {
    let mut all = vec![Vec::new()];
    for &size in shape {
        all = all.iter().flat_map(|outer| (0..size).map(move |last| [outer, &[last][..]].concat())).collect();
    }
    all
}

impl Grid {
    pub fn from_fn(ty: Type, shape: &[usize], mut element: impl FnMut(&[usize]) -> u128) -> Self {
        let values = positions(shape).iter().map(|position| ty.wrap(element(position))).collect();
        Self { ty, shape: shape.to_vec(), values, is_scalar: false }
    }

    pub fn scalar(ty: Type, bits: u128) -> Self {
        Self { is_scalar: true, ..Self::from_fn(ty, &[], |_| bits) }
    }

    /// A row of whole numbers.
    pub fn of(ty: Type, numbers: &[i64]) -> Self {
        Self::from_fn(ty, &[numbers.len()], |p| match ty {
            Type::Float(float) => float.nearest(numbers[p[0]] as f64),
            _ => numbers[p[0]] as u128,
        })
    }

    /// Random elements, of which no float is a NaN.
    pub fn random(ty: Type, shape: &[usize], seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        Self::from_fn(ty, shape, |_| match ty {
            Type::Float(float) => float.nearest(random.f64() * 200.0 - 100.0),
            Type::Complex(part) => part.join([random.f64(), -random.f64()]),
            _ => random.u128(..),
        })
    }

    /// Random elements whose sums and products are the same in any order.
    pub fn exact(ty: Type, shape: &[usize], seed: u64) -> Self {
        let Type::Float(float) = ty else { return Self::random(ty, shape, seed) };
        let mut random = fastrand::Rng::with_seed(seed);
        Self::from_fn(ty, shape, |_| float.nearest([-2.0, -1.0, -0.5, 0.5, 1.0, 2.0][random.usize(..6)]))
    }

    /// A mask in which every third bit is clear.
    pub fn mask(shape: &[usize]) -> Self {
        Self::from_fn(BOOL, shape, |p| (p.iter().sum::<usize>() % 3 != 1).into())
    }

    pub fn at(&self, position: &[usize]) -> u128 {
        self.values[self.offset(position)]
    }

    pub fn is_set(&self, position: &[usize]) -> bool {
        self.at(position) == 1
    }

    pub fn set(&mut self, position: &[usize], bits: u128) {
        let offset = self.offset(position);
        self.values[offset] = self.ty.wrap(bits);
    }

    fn offset(&self, position: &[usize]) -> usize {
        assert_eq!(position.len(), self.shape.len());
        position.iter().zip(&self.shape).fold(0, |offset, (&coordinate, &size)| offset * size + coordinate)
    }

    /// The scalar at a position, or the smaller vector.
    pub fn part(&self, outer: &[usize]) -> Self {
        let part =
            Self::from_fn(self.ty, &self.shape[outer.len()..], |inner| self.at(&[outer, inner].concat()));
        Self { is_scalar: part.shape.is_empty(), ..part }
    }

    /// Elements of this grid, each from the position that `source` gives.
    pub fn pick<const N: usize>(&self, shape: &[usize], source: impl Fn(&[usize]) -> [usize; N]) -> Self {
        Self::from_fn(self.ty, shape, |position| self.at(&source(position)))
    }

    /// This grid with each element of `part` at the position that `target` gives, if it gives one.
    pub fn with<const N: usize>(
        &self,
        part: &Self,
        mut target: impl FnMut(&[usize]) -> Option<[usize; N]>,
    ) -> Self {
        let mut whole = self.clone();
        for position in positions(&part.shape) {
            if let Some(place) = target(&position) {
                whole.set(&place, part.at(&position));
            }
        }
        whole
    }

    pub fn reshaped(&self, shape: &[usize]) -> Self {
        Self { shape: shape.to_vec(), is_scalar: false, ..self.clone() }
    }

    /// As in `2x3xf32`.
    pub fn spell(&self) -> String {
        self.shape.iter().map(|size| format!("{size}x")).chain([self.ty.to_string()]).collect()
    }

    pub fn value_type(&self) -> String {
        if self.is_scalar { self.spell() } else { format!("vector<{}>", self.spell()) }
    }
}
