//! The tensor maps of a call.
//!
//! To host code, a map is the address of its bytes on the device. Those hold the address of the tensor
//! there, which is known only once a launch needs it. So they are written at that launch.

use super::{Access, Call, Placement};
use crate::{Result, Slot, TENSOR_MAP_BYTES, TensorMap, TileFormat, View, descriptor_fields};
use std::collections::BTreeMap;

/// All that a call has made.
#[derive(Default)]
pub struct TensorMaps {
    /// By the address of its bytes.
    made: BTreeMap<u64, Made>,
    /// Those addresses, so that a loop which makes the same map again takes no more memory.
    addresses: BTreeMap<Recipe, u64>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Recipe {
    /// With the address that host code knows the tensor by.
    map: TensorMap,
    /// From the tensor's first element to the end of its last.
    bytes: u64,
    /// Whether kernels may store through it.
    is_written: bool,
}

struct Made {
    recipe: Recipe,
    /// The address of the tensor that its bytes hold, once they are written.
    encoded_for: Option<u64>,
}

impl TensorMaps {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.made.is_empty()
    }
}

impl Call<'_> {
    /// Makes a map for tiles of an unranked memref, and gives what kernels take for it. At `box_sizes`
    /// are the memref's rank, the number of sizes of a tile, and those sizes.
    pub(crate) fn create_tensor_map(
        &mut self,
        format: TileFormat,
        descriptor: u64,
        box_sizes: u64,
        access: Access,
    ) -> Result<u64> {
        const HEADER_WORDS: usize = 2;
        let header = self.words_at(box_sizes, HEADER_WORDS)?;
        let (rank, box_rank) = (header[0] as usize, header[1] as usize);
        if rank != box_rank || !(1..=TensorMap::MOST_DIMENSIONS).contains(&rank) {
            let most = TensorMap::MOST_DIMENSIONS;
            return Err(TensorMap::refusal(format!(
                "the tensor has {rank} dimensions and the box {box_rank}, but both need the same, from 1 to {most}"
            )));
        }
        let box_sizes = self.words_at(box_sizes, HEADER_WORDS + rank)?;
        let descriptor = self.words_at(descriptor, descriptor_fields(rank))?;
        let tensor = View { descriptor: &descriptor, element_bytes: format.data_type.bytes() };
        let map = TensorMap::new(format, tensor, &box_sizes[HEADER_WORDS..])?;
        let bytes = tensor.hull()?.end - map.address;
        let recipe = Recipe { map, bytes, is_written: access != Access::Read };
        if let Some(&address) = self.tensor_maps.addresses.get(&recipe) {
            return Ok(address);
        }
        let size = TENSOR_MAP_BYTES as u64;
        let address = self.allocate(size, size, Placement::Device, false)?;
        self.tensor_maps.addresses.insert(recipe.clone(), address);
        self.tensor_maps.made.insert(address, Made { recipe, encoded_for: None });
        Ok(address)
    }

    /// Brings the maps among the parameters of a launch to the device, with their tensors.
    #[cold]
    pub(super) fn provide_tensor_maps(&mut self, parameters: &[Slot]) -> Result<()> {
        for &Slot { word: address, .. } in parameters {
            let Some(made) = self.tensor_maps.made.get(&address) else { continue };
            let Recipe { mut map, bytes, is_written } = made.recipe.clone();
            let encoded_for = made.encoded_for;
            let access = if is_written { Access::Update } else { Access::Read };
            map.address = self.use_on_device(map.address, 0, bytes, access)?;
            if encoded_for != Some(map.address) {
                let encoded = self.link.device.encode_tensor_map(&map)?;
                self.link.send(address, &encoded)?;
                self.tensor_maps.made.entry(address).and_modify(|made| made.encoded_for = Some(map.address));
            }
        }
        Ok(())
    }
}
