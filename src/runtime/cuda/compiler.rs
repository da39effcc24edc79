//! Compiles kernels through NVRTC, with a cache on disk. Needs no GPU and no driver.

use std::ffi::{CStr, CString, c_char};
use std::ptr;
use std::time::Instant;

use sparring_sys::nvrtc::{self, Nvrtc, nvrtcProgram, nvrtcResult};
use xxhash_rust::xxh3::xxh3_128;

use super::disk_cache::DiskCache;
use super::driver::output;
use super::kernels::{FILES, FILES_HASH};
use super::source::AnySource;
use crate::error::{Error, Result};

/// Without fused multiply-adds, a formula rounds alike wherever it is inlined, and as it does on the CPU.
const OPTIONS: [&str; 3] = ["-std=c++17", "-default-device", "--fmad=false"];

#[cfg_attr(test, derive(Default))]
pub(crate) struct Compiler {
    version: (i32, i32),
    options: Vec<String>,
    /// NVRTC is older than the GPU, so it makes PTX, which the driver finishes.
    via_ptx: bool,
}

impl Compiler {
    /// A compiler for GPUs of one compute capability, such as 90. If `ptx_for` names one that is no
    /// newer, it makes PTX for that.
    pub(crate) fn new(architecture: u32, ptx_for: Option<u32>) -> Result<Self> {
        let nvrtc = library()?;
        let [mut major, mut minor] = [0; 2];
        // SAFETY: the out-pointers are valid, and the list has the length that NVRTC asked for.
        let supported = unsafe {
            check("nvrtcVersion", nvrtc.nvrtcVersion(&mut major, &mut minor))?;
            let count =
                output(|out| check("nvrtcGetNumSupportedArchs", nvrtc.nvrtcGetNumSupportedArchs(out)))?;
            let mut supported = vec![0; count as usize];
            check("nvrtcGetSupportedArchs", nvrtc.nvrtcGetSupportedArchs(supported.as_mut_ptr()))?;
            supported
        };
        let architecture = ptx_for.unwrap_or(architecture);
        let Some(nearest) =
            supported.into_iter().map(|known| known as u32).filter(|&known| known <= architecture).max()
        else {
            return Err(Error::Unavailable(format!(
                "NVRTC {major}.{minor} no longer compiles for sm_{architecture}: install CUDA 12 \
                 (pip install nvidia-cuda-nvrtc-cu12 nvidia-cusparse-cu12 nvidia-cublas-cu12)"
            )));
        };
        let via_ptx = ptx_for.is_some() || nearest != architecture;
        let target = format!("-arch={}_{nearest}", if via_ptx { "compute" } else { "sm" });
        let options = OPTIONS.map(String::from).into_iter().chain([target]).collect();
        Ok(Self { version: (major, minor), options, via_ptx })
    }

    /// The compiled code, from the cache if it is there.
    pub(crate) fn image(&self, source: &AnySource) -> Result<Vec<u8>> {
        let text = source.text();
        let key = cache_key(self.version, &self.options, &text);
        let cache = DiskCache::of_user();
        if let Some(image) = cache.as_ref().and_then(|cache| cache.read(key)) {
            return Ok(image);
        }
        let start = Instant::now();
        let image = self.compile(source.file, &text)?;
        log::debug!("compiled {} in {:.2?}, with {}", source.file, start.elapsed(), self.options.join(" "));
        if let Some(Err(error)) = cache.map(|cache| cache.write(key, &image)) {
            log::debug!("could not cache {}: {error}", source.file);
        }
        Ok(image)
    }

    pub(crate) fn compile(&self, name: &str, text: &str) -> Result<Vec<u8>> {
        let c_string = |text: &str| CString::new(text).expect("kernel text holds no zero byte");
        let pointers = |texts: &[CString]| texts.iter().map(|text| text.as_ptr()).collect::<Vec<_>>();
        let [name, text] = [name, text].map(c_string);
        let (names, headers): (Vec<_>, Vec<_>) =
            FILES.iter().map(|(name, text)| (c_string(name), c_string(text))).unzip();
        let options: Vec<_> = self.options.iter().map(|option| c_string(option)).collect();

        let nvrtc = library()?;
        let mut program = ptr::null_mut();
        // SAFETY: all strings outlive the calls, each count is its array's length, and the program
        // is destroyed once, after its last use.
        unsafe {
            let count = FILES.len() as i32;
            let headers = pointers(&headers);
            let names = pointers(&names);
            let created = nvrtc.nvrtcCreateProgram(
                &mut program,
                text.as_ptr(),
                name.as_ptr(),
                count,
                headers.as_ptr(),
                names.as_ptr(),
            );
            check("nvrtcCreateProgram", created)?;
            let image = self.build(program, &pointers(&options));
            check("nvrtcDestroyProgram", nvrtc.nvrtcDestroyProgram(&mut program)).and(image)
        }
    }

    /// # Safety
    /// The program is live, and the options are C strings.
    unsafe fn build(&self, program: nvrtcProgram, options: &[*const c_char]) -> Result<Vec<u8>> {
        type Get<T> = unsafe fn(&Nvrtc, nvrtcProgram, *mut T) -> nvrtcResult;
        let nvrtc = library()?;
        let fetch = |call, size: Get<usize>, content: Get<c_char>| {
            // SAFETY: the buffer has the size that NVRTC asked for.
            unsafe {
                let mut bytes = vec![0u8; output(|out| check(call, size(nvrtc, program, out)))?];
                check(call, content(nvrtc, program, bytes.as_mut_ptr().cast())).map(|()| bytes)
            }
        };
        // SAFETY: as the caller promises.
        let status = unsafe { nvrtc.nvrtcCompileProgram(program, options.len() as i32, options.as_ptr()) };
        if status != nvrtcResult::NVRTC_SUCCESS {
            let log = fetch("nvrtcGetProgramLog", Nvrtc::nvrtcGetProgramLogSize, Nvrtc::nvrtcGetProgramLog)?;
            let message = String::from_utf8_lossy(&log).trim_end_matches(['\0', '\n']).to_owned();
            return Err(Error::Cuda { call: "nvrtcCompileProgram", status: status.0.into(), message });
        }
        if self.via_ptx {
            fetch("nvrtcGetPTX", Nvrtc::nvrtcGetPTXSize, Nvrtc::nvrtcGetPTX)
        } else {
            fetch("nvrtcGetCUBIN", Nvrtc::nvrtcGetCUBINSize, Nvrtc::nvrtcGetCUBIN)
        }
    }
}

fn library() -> Result<&'static Nvrtc> {
    nvrtc::library().map_err(|error| Error::Unavailable(error.to_string()))
}

fn check(call: &'static str, status: nvrtcResult) -> Result<()> {
    if status == nvrtcResult::NVRTC_SUCCESS {
        return Ok(());
    }
    // SAFETY: NVRTC returns a static C string for any status.
    let message = unsafe { CStr::from_ptr(library()?.nvrtcGetErrorString(status)) };
    Err(Error::Cuda { call, status: status.0.into(), message: message.to_string_lossy().into_owned() })
}

/// A hash of all that decides the compiled code.
fn cache_key(version: (i32, i32), options: &[String], text: &str) -> u128 {
    xxh3_128(format!("{FILES_HASH} {version:?} {options:?} {text}").as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_the_options_and_the_text_each_change_the_key() {
        let key = |version, option: &str, text| cache_key(version, &[option.into()], text);
        let usual = key((13, 0), "--fmad=false", "a");
        assert_ne!(usual, key((13, 1), "--fmad=false", "a"));
        assert_ne!(usual, key((13, 0), "--fmad=true", "a"));
        assert_ne!(usual, key((13, 0), "--fmad=false", "b"));
    }
}
