//! A driver for tests, which needs no GPU. Each thread has its own.
//!
//! It does the least that CUDA promises. A stream runs nothing until something waits for it, and a copy
//! reads its source only then. So a missing wait gives a wrong result every time, not once in a while.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::ffi::{CStr, c_char, c_void};

use super::compiler::Compiler;
use super::driver::Driver;
use super::forced::Forced;
use super::gpu::Gpu;
use crate::error::Result;

/// The primary context of the mock's GPU.
pub(crate) const PRIMARY: usize = 0x100;

/// Freed memory is filled with this.
const POISON: u8 = 0xdd;

/// A larger allocation is only an address, which a test must not copy to or from.
const LARGEST_BACKED: usize = 16 << 20;

const INVALID_CONTEXT: u32 = 201;

#[derive(Default)]
pub(crate) struct State {
    /// The thread's current context, or 0.
    pub(crate) context: usize,
    /// Unless it is 0, `cuInit` and every call that needs a context fail with this status.
    pub(crate) failure: u32,
    pub(crate) contexts_retained: usize,
    pub(crate) synchronizations: usize,
    pub(crate) events_recorded: usize,
    streams: Vec<Queue>,
    /// For each event, the stream that last recorded it, and how much work that had been given.
    events: Vec<(usize, usize)>,
    memory: HashMap<usize, Vec<u8>>,
}

#[derive(Default)]
struct Queue {
    done: usize,
    pending: VecDeque<Work>,
}

enum Work {
    Wait { stream: usize, until: usize },
    Copy { to: usize, from: usize, bytes: usize },
    Fill { to: usize, byte: u8, bytes: usize },
}

thread_local!(pub(crate) static STATE: RefCell<State> = RefCell::default());

pub(crate) fn gpu() -> &'static Gpu {
    open(Forced::default())
}

pub(super) fn driver() -> Driver {
    // SAFETY: each function below has its namesake's signature, with integers for handles.
    unsafe { Driver::bind(|name| Ok(function(name))) }.unwrap()
}

pub(super) fn open(forced: Forced) -> &'static Gpu {
    Box::leak(Box::new(try_open(forced).unwrap()))
}

pub(super) fn try_open(forced: Forced) -> Result<Gpu> {
    Gpu::open(Box::leak(Box::new(driver())), 0, forced, |_, _| Ok(Compiler::default()))
}

impl State {
    fn given(&self, stream: usize) -> usize {
        self.streams[stream].done + self.streams[stream].pending.len()
    }

    /// Runs a stream until it has done this much work.
    fn advance(&mut self, stream: usize, until: usize) {
        while self.streams[stream].done < until {
            match self.streams[stream].pending.pop_front().unwrap() {
                Work::Wait { stream, until } => self.advance(stream, until),
                // SAFETY: the mock never frees memory, and the code under test keeps the host's side alive.
                Work::Copy { to, from, bytes } => unsafe { (to as *mut u8).copy_from(from as _, bytes) },
                // SAFETY: as above.
                Work::Fill { to, byte, bytes } => unsafe { (to as *mut u8).write_bytes(byte, bytes) },
            }
            self.streams[stream].done += 1;
        }
    }
}

/// The status of a call that needs the GPU's context.
fn in_context(call: impl FnOnce(&mut State)) -> u32 {
    STATE.with_borrow_mut(|state| {
        if state.context != PRIMARY {
            return INVALID_CONTEXT;
        }
        if state.failure == 0 {
            call(state);
        }
        state.failure
    })
}

fn enqueue(stream: usize, work: Work) -> u32 {
    in_context(|state| state.streams[stream].pending.push_back(work))
}

fn store<T>(out: &mut T, value: T) -> u32 {
    *out = value;
    0
}

fn function(name: &str) -> *const c_void {
    match name {
        "cuGetErrorString" => describe as _,
        "cuDeviceGetCount" => count as _,
        "cuDeviceTotalMem_v2" => total_memory as _,
        "cuDeviceGetAttribute" => attribute as _,
        "cuDevicePrimaryCtxRetain" => primary_context as _,
        "cuDevicePrimaryCtxRelease_v2" => release_context as _,
        "cuInit" | "cuMemPoolCreate" => fail_if_told as _,
        "cuCtxGetCurrent" => get_context as _,
        "cuCtxSetCurrent" => set_context as _,
        "cuStreamCreate" => create_stream as _,
        "cuStreamSynchronize" => synchronize as _,
        "cuStreamWaitEvent" => wait as _,
        "cuEventCreate" => create_event as _,
        "cuEventRecord" => record as _,
        "cuMemAlloc_v2" | "cuMemHostAlloc" | "cuMemAllocFromPoolAsync" => allocate as _,
        "cuMemFreeAsync" => free_on_stream as _,
        "cuMemFree_v2" => free as _,
        "cuMemsetD8Async" => fill as _,
        "cuMemcpyHtoDAsync_v2" | "cuMemcpyDtoHAsync_v2" | "cuMemcpyDtoDAsync_v2" => copy as _,
        _ => succeed as _,
    }
}

extern "C" fn succeed() -> u32 {
    0
}

extern "C" fn fail_if_told() -> u32 {
    STATE.with_borrow(|state| state.failure)
}

extern "C" fn describe(_status: u32, out: &mut *const c_char) -> u32 {
    store(out, CStr::as_ptr(c"a mock's failure"))
}

extern "C" fn count(out: &mut i32) -> u32 {
    store(out, 1)
}

extern "C" fn total_memory(out: &mut usize, _device: i32) -> u32 {
    store(out, 1 << 40)
}

/// The compute capability is then 9.9, and the GPU has memory pools.
extern "C" fn attribute(out: &mut i32, _attribute: u32, _device: i32) -> u32 {
    store(out, 9)
}

extern "C" fn primary_context(out: &mut usize, _device: i32) -> u32 {
    STATE.with_borrow_mut(|state| state.contexts_retained += 1);
    store(out, PRIMARY)
}

extern "C" fn release_context(_device: i32) -> u32 {
    STATE.with_borrow_mut(|state| state.contexts_retained -= 1);
    0
}

extern "C" fn get_context(out: &mut usize) -> u32 {
    store(out, STATE.with_borrow(|state| state.context))
}

extern "C" fn set_context(context: usize) -> u32 {
    STATE.with_borrow_mut(|state| store(&mut state.context, context))
}

extern "C" fn create_stream(out: &mut usize, _flags: u32) -> u32 {
    in_context(|state| {
        *out = state.streams.len();
        state.streams.push(Queue::default());
    })
}

extern "C" fn synchronize(stream: usize) -> u32 {
    in_context(|state| {
        state.synchronizations += 1;
        state.advance(stream, state.given(stream));
    })
}

extern "C" fn wait(waiter: usize, event: usize, _flags: u32) -> u32 {
    let (stream, until) = STATE.with_borrow(|state| state.events[event]);
    enqueue(waiter, Work::Wait { stream, until })
}

extern "C" fn create_event(out: &mut usize, _flags: u32) -> u32 {
    in_context(|state| {
        *out = state.events.len();
        state.events.push((0, 0));
    })
}

extern "C" fn record(event: usize, stream: usize) -> u32 {
    in_context(|state| {
        state.events_recorded += 1;
        state.events[event] = (stream, state.given(stream));
    })
}

extern "C" fn allocate(out: &mut usize, bytes: usize) -> u32 {
    in_context(|state| {
        let mut memory = vec![POISON; if bytes > LARGEST_BACKED { 1 } else { bytes }];
        *out = memory.as_mut_ptr() as usize;
        state.memory.insert(*out, memory);
    })
}

extern "C" fn free_on_stream(address: usize, stream: usize) -> u32 {
    fill(address, POISON, STATE.with_borrow(|state| state.memory[&address].len()), stream)
}

extern "C" fn free(address: usize) -> u32 {
    in_context(|state| state.memory.get_mut(&address).unwrap().fill(POISON))
}

extern "C" fn fill(to: usize, byte: u8, bytes: usize, stream: usize) -> u32 {
    enqueue(stream, Work::Fill { to, byte, bytes })
}

extern "C" fn copy(to: usize, from: usize, bytes: usize, stream: usize) -> u32 {
    enqueue(stream, Work::Copy { to, from, bytes })
}
