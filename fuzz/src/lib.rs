//! The input that every target takes.

use std::borrow::Cow;
use std::fmt;
use std::sync::LazyLock;

use libfuzzer_sys::arbitrary::{Arbitrary, Result, Unstructured};

static SWELLS: LazyLock<bool> = LazyLock::new(|| std::env::var_os("TULIP_FUZZ_SWELL").is_some());

/// The fuzzer's bytes. With `TULIP_FUZZ_SWELL` set, a short stretch of them is repeated to fill
/// 64 KiB, so that a cost that grows faster than the input becomes a time-out.
pub struct Input {
    /// What the parser is given.
    pub bytes: Vec<u8>,
    state: u64,
}

impl Input {
    /// The bytes as text, with anything that is not UTF-8 replaced.
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes)
    }

    /// A number below `bound`. It follows from the bytes, so a failure can be repeated.
    pub fn pick(&mut self, bound: usize) -> usize {
        self.state = self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.state >> 33) as usize % bound.max(1)
    }
}

impl<'a> Arbitrary<'a> for Input {
    fn arbitrary(source: &mut Unstructured<'a>) -> Result<Self> {
        let bytes = source.bytes(source.len())?;
        let state = bytes.iter().fold(0, |sum: u64, byte| {
            (sum ^ u64::from(*byte)).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
        });
        let mut input = Self { bytes: bytes.into(), state };
        if *SWELLS {
            let (start, longest) = (input.pick(bytes.len()), 2 << input.pick(6));
            let stretch = &bytes[start..bytes.len().min(start + 1 + input.pick(longest))];
            let swollen = stretch.repeat((64 << 10) / stretch.len().max(1));
            input.bytes = [&bytes[..start], &swollen, &bytes[start..]].concat();
        }
        Ok(input)
    }
}

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text())
    }
}
