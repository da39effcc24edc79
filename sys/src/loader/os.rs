//! The operating system's side of loading.

use std::error::Error;
use std::ffi::c_void;
use std::path::{Path, PathBuf};

use libloading::Library;

/// Opens a library by its full path, or by a bare name that the system resolves.
pub(super) fn open(file: &Path) -> Result<Library, String> {
    // SAFETY: only NVIDIA's libraries are asked for, and their initialisers have no preconditions.
    unsafe { platform::open(file) }.map_err(|error| {
        let cause = error.source().unwrap_or(&error).to_string();
        let file = file.display().to_string();
        if cause.contains(&file) { cause } else { format!("{file}: {cause}") }
    })
}

/// The file behind an open library, found through one of its functions.
pub(super) fn file_of(library: &Library, function: &str) -> Option<PathBuf> {
    // SAFETY: the symbol is only used as an address.
    let address = unsafe { library.get::<*const c_void>(function) }.ok()?;
    platform::file_at(*address)
}

/// The file of the library with this bare name, if the process has loaded it already.
pub(super) fn loaded_file(name: &str, function: &str) -> Option<PathBuf> {
    file_of(&platform::find_loaded(name)?, function)
}

/// The executable or shared library that holds this code.
pub(super) fn own_file() -> Option<PathBuf> {
    platform::file_at(own_file as *const c_void)
}

#[cfg(unix)]
mod platform {
    use std::ffi::{CStr, OsStr};
    use std::os::unix::ffi::OsStrExt;
    use std::{fs, mem};

    use super::{Library, Path, PathBuf, c_void};

    pub unsafe fn open(file: &Path) -> Result<Library, libloading::Error> {
        // SAFETY: the caller vouches for the library's initialisers.
        unsafe { Library::new(file) }
    }

    pub fn find_loaded(name: &str) -> Option<Library> {
        let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD;
        // SAFETY: nothing is loaded, so no initialiser runs.
        unsafe { libloading::os::unix::Library::open(Some(name), flags) }.ok().map(Into::into)
    }

    pub fn file_at(address: *const c_void) -> Option<PathBuf> {
        // SAFETY: `Dl_info` is four pointers, so zeros are valid. `dladdr` accepts any address,
        // and the name it gives is a C string that lives as long as the library.
        let name = unsafe {
            let mut info: libc::Dl_info = mem::zeroed();
            if libc::dladdr(address, &mut info) == 0 || info.dli_fname.is_null() {
                return None;
            }
            CStr::from_ptr(info.dli_fname)
        };
        fs::canonicalize(OsStr::from_bytes(name.to_bytes())).ok()
    }
}

#[cfg(windows)]
mod platform {
    use std::ffi::OsString;
    use std::os::windows::ffi::OsStringExt;
    use std::ptr;

    use libloading::os::windows;

    use super::{Library, Path, PathBuf, c_void};

    /// `GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT`
    const BORROW_FROM_ADDRESS: u32 = 4 | 2;
    const LONGEST_PATH: u32 = 32_768;

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetModuleHandleExW(flags: u32, name: *const c_void, module: *mut *mut c_void) -> i32;
        fn GetModuleFileNameW(module: *mut c_void, name: *mut u16, capacity: u32) -> u32;
    }

    pub unsafe fn open(file: &Path) -> Result<Library, libloading::Error> {
        // These flags let a DLL find its neighbors, but are only allowed with a full path.
        let flags = if file.is_absolute() {
            windows::LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | windows::LOAD_LIBRARY_SEARCH_DEFAULT_DIRS
        } else {
            0
        };
        // SAFETY: the caller vouches for the library's initialisers.
        unsafe { windows::Library::load_with_flags(file, flags) }.map(Into::into)
    }

    pub fn find_loaded(name: &str) -> Option<Library> {
        windows::Library::open_already_loaded(name).ok().map(Into::into)
    }

    pub fn file_at(address: *const c_void) -> Option<PathBuf> {
        let mut module = ptr::null_mut();
        let mut name = vec![0; LONGEST_PATH as usize];
        // SAFETY: the first call accepts any address, and the second is told the buffer's size.
        let length = unsafe {
            if GetModuleHandleExW(BORROW_FROM_ADDRESS, address, &mut module) == 0 {
                return None;
            }
            GetModuleFileNameW(module, name.as_mut_ptr(), LONGEST_PATH)
        };
        (length > 0).then(|| OsString::from_wide(&name[..length as usize]).into())
    }
}
