//! The runtime against the mock driver: the order of streams, uploads, contexts and failures.

use super::driver::is_beyond_repair;
use super::forced::Forced;
use super::gpu::Gpu;
use super::library::Owned;
use super::memory::GpuBuffer;
use super::mock::{self, PRIMARY, STATE};
use super::session::Session;
use super::staged_copy::CHUNK;
use super::upload_arena::LARGEST_SMALL_UPLOAD;
use crate::runtime::device::{Device, Kind};

/// A session on the stream of this number.
fn on(gpu: &'static Gpu, stream: usize) -> Session {
    gpu.on_stream(gpu.stream(stream).unwrap(), || Session::new(gpu).unwrap())
}

fn read(session: &Session, buffer: &GpuBuffer<u8>) -> u8 {
    session.item(buffer, 0).unwrap()
}

fn context() -> usize {
    STATE.with_borrow(|state| state.context)
}

#[test]
fn a_driver_that_sees_no_gpu_is_no_failure() {
    let start_with = |status| {
        STATE.with_borrow_mut(|state| state.failure = status);
        mock::driver().start().map(|driver| driver.is_some())
    };
    let [no_device, unknown_error] = [100, 999].map(start_with);
    assert_eq!(no_device, Ok(false));
    assert!(unknown_error.is_err());
}

#[test]
fn a_gpu_that_fails_to_open_keeps_no_context() {
    for (failure, contexts) in [(2, 0), (0, 1)] {
        STATE.with_borrow_mut(|state| state.failure = failure);
        assert_eq!(mock::try_open(Forced::default()).is_ok(), failure == 0);
        assert_eq!(STATE.with_borrow(|state| state.contexts_retained), contexts);
    }
}

#[test]
fn a_read_waits_for_a_write_on_another_stream() {
    let gpu = mock::gpu();
    let mut buffer = on(gpu, 1).upload(&[1u8]).unwrap();
    assert_eq!(read(&on(gpu, 2), &buffer), 1);
    on(gpu, 1).fill_bytes(&mut buffer, 2).unwrap();
    assert_eq!(read(&on(gpu, 2), &buffer), 2, "an earlier wait does not cover a later write");
}

#[test]
fn a_write_waits_for_a_write_on_another_stream() {
    let gpu = mock::gpu();
    let mut buffer = on(gpu, 1).upload(&[1u8]).unwrap();
    on(gpu, 2).fill_bytes(&mut buffer, 2).unwrap();
    on(gpu, 2).synchronize().unwrap();
    gpu.synchronize().unwrap();
    assert_eq!(read(&on(gpu, 0), &buffer), 2);
}

#[test]
fn a_write_waits_for_the_reads_on_every_other_stream() {
    let gpu = mock::gpu();
    let mut buffer = on(gpu, 0).upload(&[1u8]).unwrap();
    let copies = [1, 2].map(|stream| on(gpu, stream).slice(&buffer, 0..1).unwrap());
    on(gpu, 3).fill_bytes(&mut buffer, 2).unwrap();
    assert_eq!(read(&on(gpu, 3), &buffer), 2);
    assert_eq!(copies.map(|copy| read(&on(gpu, 0), &copy)), [1, 1]);
}

#[test]
fn memory_is_freed_after_the_reads_on_every_stream_with_and_without_pools() {
    for no_pools in [false, true] {
        let gpu = mock::open(Forced { no_pools, ..Forced::default() });
        let buffer = on(gpu, 0).upload(&[1u8]).unwrap();
        let copies = [1, 2].map(|stream| on(gpu, stream).slice(&buffer, 0..1).unwrap());
        drop(buffer);
        for stream in [0, 2, 1] {
            on(gpu, stream).synchronize().unwrap();
        }
        assert_eq!(copies.map(|copy| read(&on(gpu, 0), &copy)), [1, 1], "no pools: {no_pools}");
    }
}

#[test]
fn a_wait_does_not_cover_an_operation_that_is_still_enqueuing() {
    let gpu = mock::gpu();
    let writer = on(gpu, 1);
    let first = writer.upload(&[1u8]).unwrap();
    assert_eq!(read(&on(gpu, 2), &first), 1);
    let second = writer.upload(&[2u8]).unwrap();
    assert_eq!(read(&on(gpu, 2), &second), 2);
}

#[test]
fn an_event_is_recorded_only_when_work_passes_to_another_stream() {
    let gpu = mock::gpu();
    let buffers = [1u8, 2].map(|value| on(gpu, 1).upload(&[value]).unwrap());
    for (stream, events) in [(1, 0), (2, 1), (2, 1)] {
        assert_eq!(buffers.each_ref().map(|buffer| read(&on(gpu, stream), buffer)), [1, 2]);
        assert_eq!(STATE.with_borrow(|state| state.events_recorded), events);
    }
}

#[test]
fn the_source_of_an_upload_may_change_at_once() {
    let session = on(mock::gpu(), 0);
    for len in [1, LARGEST_SMALL_UPLOAD, LARGEST_SMALL_UPLOAD + 1] {
        let mut source = vec![0u8; len];
        // Twenty uploads fill the arena more than twice.
        let upload = |value| {
            source.fill(value);
            session.upload(&source).unwrap()
        };
        let buffers: Vec<_> = (0..20).map(upload).collect();
        for (buffer, value) in buffers.iter().zip(0..) {
            assert!(session.download(buffer, 0..len).unwrap() == vec![value; len], "{len} bytes of {value}");
        }
    }
}

#[test]
fn large_copies_arrive_whole_through_both_halves_of_their_buffer() {
    let session = on(mock::gpu(), 0);
    for len in [CHUNK + 1, 2 * CHUNK, 3 * CHUNK + 5] {
        let mut source = vec![0; len];
        fastrand::Rng::with_seed(len as u64).fill(&mut source);
        let buffer = session.upload(&source.clone()).unwrap();
        // The last of these is small, and so shows that the two directions do not share a mistake.
        for range in [0..len, 1..len, CHUNK - 9..CHUNK + 1] {
            assert!(session.download(&buffer, range.clone()).unwrap() == source[range], "{len} bytes");
        }
    }
}

#[test]
fn small_uploads_do_not_wait_for_the_stream() {
    let session = on(mock::gpu(), 0);
    (0..100).for_each(|_| drop(session.upload(&[0u32; 1000]).unwrap()));
    assert_eq!(STATE.with_borrow(|state| state.synchronizations), 0);
}

#[test]
fn the_callers_context_is_as_it_was_after_each_call_and_drop() {
    for callers in [0, 7, PRIMARY] {
        STATE.with_borrow_mut(|state| state.context = callers);
        let gpu = mock::gpu();
        assert_eq!(context(), callers, "after opening");
        let buffer = on(gpu, 0).upload(&[1u8]).unwrap();
        assert_eq!(context(), callers, "after an operation");
        assert!(on(gpu, 0).alloc::<u8>(usize::MAX).is_err());
        assert_eq!(context(), callers, "after an error");
        gpu.synchronize().unwrap();
        assert_eq!(context(), callers, "after synchronizing");
        Device(Kind::Cuda(gpu)).concurrently([(); 2], |()| Ok(())).unwrap();
        assert_eq!(context(), callers, "after concurrent jobs");
        drop(buffer);
        assert_eq!(context(), callers, "after a drop");
    }
}

#[test]
fn a_handle_is_destroyed_in_its_own_context() {
    let session = on(mock::gpu(), 0);
    let mut destroyed_in = 0;
    let create = |out: *mut *mut usize| {
        // SAFETY: the out-pointer is valid.
        unsafe { out.write(&raw mut destroyed_in) };
        Ok(())
    };
    let destroy = |handle: *mut usize| {
        // SAFETY: the handle points to `destroyed_in`.
        unsafe { handle.write(context()) };
        Ok(())
    };
    let handle = Owned::new(&session, create, destroy).unwrap();
    drop(session);
    STATE.with_borrow_mut(|state| state.context = 7);
    drop(handle);
    assert_eq!([destroyed_in, context()], [PRIMARY, 7]);
}

#[test]
fn raw_access_leaves_the_primary_context_current() {
    drop(Device(Kind::Cuda(mock::gpu())).raw_access().unwrap());
    assert_eq!(context(), PRIMARY);
}

#[test]
fn a_sticky_error_says_so_and_only_it_and_a_shutdown_silence_a_drop() {
    let session = on(mock::gpu(), 0);
    let fail_with = |status| {
        STATE.with_borrow_mut(|state| state.failure = status);
        session.synchronize().unwrap_err()
    };
    let [invalid_value, shutting_down, illegal_address] = [1, 4, 700].map(fail_with);
    assert!(illegal_address.to_string().contains("until the process restarts"), "{illegal_address}");
    assert!(!invalid_value.to_string().contains("restarts"), "{invalid_value}");
    assert_eq!([&invalid_value, &shutting_down, &illegal_address].map(is_beyond_repair), [false, true, true]);
}

#[test]
#[cfg(unix)]
fn a_forked_child_is_refused_and_its_parent_goes_on() {
    let gpu = mock::gpu();
    let buffer = on(gpu, 0).upload(&[1u8]).unwrap();
    let mut status = -1;
    // SAFETY: the child takes no lock but the allocator's, which a fork leaves usable, and never returns.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            let refused = Session::new(gpu).is_err_and(|error| error.to_string().contains("forked"));
            drop(buffer);
            libc::_exit(i32::from(!refused));
        }
        libc::waitpid(child, &mut status, 0);
    }
    assert_eq!(status, 0);
    assert_eq!(read(&on(gpu, 0), &buffer), 1);
}
