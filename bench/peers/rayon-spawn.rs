//! rayon as an executor: `spawn` submits, and `install` submits and waits. Its queue has no bound.

use rayon::{ThreadPool, ThreadPoolBuilder};
use std::ffi::{c_void, CStr};
use std::os::raw::{c_char, c_uint};
use std::ptr::null;

type Data = *const c_void;
type Job = unsafe extern "C" fn(i64, Data) -> i64;

// The functions of workloads/executor/kernels.h.
extern "C" {
    fn count_task(unused: Data);
    fn flood_from_one_thread(submit: extern "C" fn(i64), tasks: i64) -> i64;
    fn flood_from_four_threads(submit: extern "C" fn(i64), tasks: i64) -> i64;
    fn runs_elsewhere() -> bool;
    fn trips_back_to_back(trip: extern "C" fn() -> bool, trips: i64) -> i64;
    fn trips_after_idling(trip: extern "C" fn() -> bool, trips: i64) -> i64;
    fn trips_on_one_cpu(trip: extern "C" fn() -> bool, trips: i64) -> i64;
    fn trips_for(trip: extern "C" fn() -> bool, ms: i64) -> i64;
}

/// Set once, before any job runs.
static mut POOL: Option<ThreadPool> = None;

fn pool() -> &'static ThreadPool {
    unsafe { POOL.as_ref() }.expect("contender_start comes first")
}

extern "C" fn submit(count: i64) {
    let pool = pool();
    for _ in 0..count {
        pool.spawn(|| unsafe { count_task(null()) });
    }
}

extern "C" fn trip() -> bool {
    pool().install(|| unsafe { runs_elsewhere() })
}

unsafe extern "C" fn flood(tasks: i64, _: Data) -> i64 {
    flood_from_one_thread(submit, tasks)
}

unsafe extern "C" fn crowd(tasks: i64, _: Data) -> i64 {
    flood_from_four_threads(submit, tasks)
}

unsafe extern "C" fn busy_trips(trips: i64, _: Data) -> i64 {
    trips_back_to_back(trip, trips)
}

unsafe extern "C" fn idle_trips(trips: i64, _: Data) -> i64 {
    trips_after_idling(trip, trips)
}

unsafe extern "C" fn pinned_trips(trips: i64, _: Data) -> i64 {
    trips_on_one_cpu(trip, trips)
}

unsafe extern "C" fn timed_trips(ms: i64, _: Data) -> i64 {
    trips_for(trip, ms)
}

#[no_mangle]
unsafe extern "C" fn contender_start(workload: *const c_char, threads: c_uint) -> Option<Job> {
    let builder = ThreadPoolBuilder::new().num_threads(threads as usize);
    POOL = Some(builder.build().expect("starting rayon's threads"));
    match CStr::from_ptr(workload).to_bytes() {
        b"execute" | b"execute-bounded" => Some(flood),
        b"execute-4x4" | b"execute-4x4-bounded" => Some(crowd),
        b"round-trip" => Some(busy_trips),
        b"round-trip-idle" => Some(idle_trips),
        b"round-trip-pinned" => Some(pinned_trips),
        b"round-trip-busy" => Some(timed_trips),
        _ => None,
    }
}
