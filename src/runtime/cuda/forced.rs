//! `SPARRING_FORCE` makes a large, new GPU take the paths of other machines, so that tests reach them.

use std::env;

use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Forced {
    /// Launch shapes and code paths are those of a T4.
    pub(super) t4: bool,
    /// Memory is allocated as on a GPU that has no stream-ordered allocator.
    pub(super) no_pools: bool,
    /// The driver finishes each kernel from PTX, as for a GPU that is newer than NVRTC.
    pub(super) ptx: bool,
}

impl Forced {
    pub(super) fn from_environment() -> Result<Self> {
        Self::parse(&env::var_os("SPARRING_FORCE").unwrap_or_default().to_string_lossy())
    }

    fn parse(list: &str) -> Result<Self> {
        let mut forced = Self::default();
        for word in list.to_lowercase().split([',', ' ']) {
            match word {
                "" => {}
                "t4" => forced.t4 = true,
                "no-pools" => forced.no_pools = true,
                "ptx" => forced.ptx = true,
                _ => {
                    let cause = format!("SPARRING_FORCE holds {word:?}, but takes only t4, no-pools and ptx");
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
    fn words_combine_and_an_unknown_one_is_refused() {
        assert_eq!(Forced::parse("").unwrap(), Forced::default());
        assert_eq!(Forced::parse("ptx, T4").unwrap(), Forced { t4: true, no_pools: false, ptx: true });
        assert!(Forced::parse("no-pools").unwrap().no_pools);
        assert!(Forced::parse("t4,nopools").unwrap_err().to_string().contains("\"nopools\""));
    }
}
