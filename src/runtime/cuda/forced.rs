//! `SPARRING_FORCE` makes a large, new GPU take the paths of other machines, so that tests reach them.

use std::env;

use super::limits::GpuLimits;
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Forced {
    /// Launch shapes and code paths are those of a card with these limits.
    pub(super) card: Option<GpuLimits>,
    /// Memory is allocated as on a GPU that has no stream-ordered allocator.
    pub(super) no_pools: bool,
    /// The driver finishes each kernel from PTX, as for a GPU that is newer than NVRTC.
    pub(super) ptx: bool,
}

impl Forced {
    pub(super) fn from_environment() -> Result<Self> {
        Self::parse(&env::var_os("SPARRING_FORCE").unwrap_or_default().to_string_lossy())
    }

    /// The limits that a GPU then reports. It cannot take the code paths of a newer card than itself.
    pub(super) fn limits(self, own: GpuLimits) -> GpuLimits {
        self.card
            .map_or(own, |card| GpuLimits { architecture: card.architecture.min(own.architecture), ..card })
    }

    fn parse(list: &str) -> Result<Self> {
        let mut forced = Self::default();
        for word in list.to_lowercase().split([',', ' ']) {
            match word {
                "" => {}
                "t4" => forced.card = Some(GpuLimits::T4),
                "sm_86" => forced.card = Some(GpuLimits::RTX_3090),
                "sm_89" => forced.card = Some(GpuLimits::RTX_4090),
                "sm_120" => forced.card = Some(GpuLimits::RTX_5090),
                "no-pools" => forced.no_pools = true,
                "ptx" => forced.ptx = true,
                _ => {
                    let known = "t4, sm_86, sm_89, sm_120, no-pools and ptx";
                    let cause = format!("SPARRING_FORCE holds {word:?}, but takes only {known}");
                    return Err(Error::InvalidInput(cause));
                }
            }
        }
        Ok(forced)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_forced_card_gives_its_limits_but_no_newer_architecture() {
        for (word, architecture, multiprocessors) in
            [("sm_86", 86, 82), ("sm_89", 89, 128), ("sm_120", 90, 170)]
        {
            let limits = Forced::parse(word).unwrap().limits(GpuLimits::H100);
            assert_eq!((limits.architecture, limits.multiprocessors), (architecture, multiprocessors));
            assert_eq!(limits.shared_per_block, 99 << 10);
        }
    }

    #[test]
    fn words_combine_and_an_unknown_one_is_refused() {
        assert_eq!(Forced::parse("").unwrap(), Forced::default());
        assert_eq!(
            Forced::parse("ptx, T4").unwrap(),
            Forced { card: Some(GpuLimits::T4), no_pools: false, ptx: true }
        );
        assert!(Forced::parse("no-pools").unwrap().no_pools);
        assert!(Forced::parse("t4,nopools").unwrap_err().to_string().contains("\"nopools\""));
    }
}
