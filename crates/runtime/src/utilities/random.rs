//! The random numbers of the runner: C++'s `mt19937`, cut to a range as libstdc++ does it.

use crate::{Call, Placement, Result};

const WORDS: usize = 624;
/// Each new word is made of the two oldest, and of the one this far ahead.
const MIDDLE: usize = 397;
const WORD_BYTES: u64 = size_of::<u32>() as u64;
/// How many values one word has.
const SPAN: u64 = 1 << u32::BITS;

/// In host memory: the words of the state, and then the position of the oldest.
pub struct Generator {
    pub address: u64,
}

impl Generator {
    /// It lasts until the program frees it.
    pub fn new(call: &mut Call<'_>, seed: u64) -> Result<Self> {
        let is_kept = true;
        let address = call.allocate((WORDS as u64 + 1) * WORD_BYTES, WORD_BYTES, Placement::Host, is_kept)?;
        let generator = Self { address };
        let mut word = seed as u32;
        for position in 0..WORDS {
            generator.set(call, position, word)?;
            word = (word ^ word >> 30).wrapping_mul(1_812_433_253).wrapping_add(position as u32 + 1);
        }
        generator.set(call, WORDS, 0)?;
        Ok(generator)
    }

    /// Each number from zero to `most` is as likely as any other.
    pub fn up_to(&self, call: &mut Call<'_>, most: u64) -> Result<u64> {
        loop {
            if most < SPAN {
                let count = most + 1;
                let product = self.next(call)? * count;
                if product % SPAN >= SPAN % count {
                    return Ok(product / SPAN);
                }
            } else {
                let high = self.up_to(call, most / SPAN)?;
                let number = high * SPAN + self.next(call)?;
                if number <= most {
                    return Ok(number);
                }
            }
        }
    }

    fn next(&self, call: &mut Call<'_>) -> Result<u64> {
        let oldest = self.get(call, WORDS)? as usize % WORDS;
        let following = (oldest + 1) % WORDS;
        let joined = self.get(call, oldest)? & 0x8000_0000 | self.get(call, following)? & 0x7fff_ffff;
        let twisted = joined >> 1 ^ if joined % 2 == 1 { 0x9908_b0df } else { 0 };
        let mut word = self.get(call, (oldest + MIDDLE) % WORDS)? ^ twisted;
        self.set(call, oldest, word)?;
        self.set(call, WORDS, following as u32)?;

        word ^= word >> 11;
        word ^= word << 7 & 0x9d2c_5680;
        word ^= word << 15 & 0xefc6_0000;
        Ok((word ^ word >> 18).into())
    }

    fn get(&self, call: &mut Call<'_>, position: usize) -> Result<u32> {
        let bytes = call.read(self.address.wrapping_add(position as u64 * WORD_BYTES), WORD_BYTES)?;
        Ok(u32::from_ne_bytes(bytes.try_into().unwrap_or_default()))
    }

    fn set(&self, call: &mut Call<'_>, position: usize, word: u32) -> Result<()> {
        call.write_on_host(self.address.wrapping_add(position as u64 * WORD_BYTES), &word.to_ne_bytes())
    }
}
