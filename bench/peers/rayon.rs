//! rayon: `join` for two-way forks and a parallel iterator for more, on the global pool.

use rayon::prelude::*;
use std::ffi::{c_void, CStr};
use std::mem::MaybeUninit;
use std::os::raw::{c_char, c_uint};

type Data = *const c_void;
type Job = unsafe extern "C" fn(i64, Data) -> i64;

// The types and functions of workloads/forkjoin/kernels.h. Arrays stand in for the structs that
// only C looks into.

#[repr(C)]
struct TreeNode {
    left: Option<&'static TreeNode>,
    right: Option<&'static TreeNode>,
    value: i64,
}

#[repr(C)]
struct UtsNode {
    digest: [u8; 20],
    children: u32,
}

type MergeRange = MaybeUninit<[usize; 5]>;
type SortRange = MaybeUninit<[usize; 4]>;
type Product = MaybeUninit<[usize; 7]>;

const PRODUCT_INDEPENDENT_HALVES: c_uint = 1;
const PRODUCT_ORDERED_HALVES: c_uint = 2;

extern "C" {
    fn call_often(job: Job, size: i64, data: Data) -> i64;
    fn uts_child(parent: &UtsNode, index: u32) -> UtsNode;
    fn merge_or_split(range: &MergeRange, halves: &mut [MergeRange; 2]) -> bool;
    fn sort_or_split(range: &SortRange, halves: &mut [SortRange; 2], rest: &mut MergeRange)
        -> bool;
    fn multiply_or_split(whole: &Product, halves: &mut [Product; 2]) -> c_uint;
}

fn fib(n: i64) -> i64 {
    if n < 2 {
        return n;
    }
    let (smaller, larger) = rayon::join(|| fib(n - 2), || fib(n - 1));
    smaller + larger
}

fn sum(node: &TreeNode) -> i64 {
    match (node.left, node.right) {
        (Some(left), Some(right)) => {
            let (left, right) = rayon::join(|| sum(left), || sum(right));
            node.value + left + right
        }
        _ => node.value,
    }
}

fn place(open: u32, left: u32, right: u32, untried: u32) -> i64 {
    if untried == 0 {
        return (open == 0).into();
    }
    let square = untried & untried.wrapping_neg();
    let (taken, skipped) = rayon::join(
        || {
            let (open, left, right) = (open ^ square, (left | square) << 1, (right | square) >> 1);
            place(open, left, right, open & !(left | right))
        },
        || place(open, left, right, untried ^ square),
    );
    taken + skipped
}

fn count(node: &UtsNode) -> i64 {
    if node.children == 0 {
        return 1;
    }
    let below = |index: u32| count(&unsafe { uts_child(node, index) });
    1 + (0..node.children).into_par_iter().map(below).sum::<i64>()
}

fn merge(range: &MergeRange) {
    let mut halves = [MergeRange::uninit(); 2];
    if !unsafe { merge_or_split(range, &mut halves) } {
        rayon::join(|| merge(&halves[0]), || merge(&halves[1]));
    }
}

fn sort(range: &SortRange) {
    let mut halves = [SortRange::uninit(); 2];
    let mut rest = MergeRange::uninit();
    if !unsafe { sort_or_split(range, &mut halves, &mut rest) } {
        rayon::join(|| sort(&halves[0]), || sort(&halves[1]));
        merge(&rest);
    }
}

fn multiply(whole: &Product) {
    let mut halves = [Product::uninit(); 2];
    match unsafe { multiply_or_split(whole, &mut halves) } {
        PRODUCT_INDEPENDENT_HALVES => {
            rayon::join(|| multiply(&halves[0]), || multiply(&halves[1]));
        }
        PRODUCT_ORDERED_HALVES => halves.iter().for_each(multiply),
        _ => {}
    }
}

extern "C" fn fib_job(n: i64, _: Data) -> i64 {
    fib(n)
}

unsafe extern "C" fn tree_job(_: i64, root: Data) -> i64 {
    sum(&*root.cast())
}

unsafe extern "C" fn tiny_tree_job(levels: i64, root: Data) -> i64 {
    call_often(tree_job, levels, root)
}

extern "C" fn queens_job(n: i64, _: Data) -> i64 {
    let row = (1 << n) - 1;
    place(row, 0, 0, row)
}

unsafe extern "C" fn uts_job(_: i64, root: Data) -> i64 {
    count(&*root.cast())
}

unsafe extern "C" fn sort_job(_: i64, range: Data) -> i64 {
    sort(&*range.cast());
    0
}

unsafe extern "C" fn matmul_job(_: i64, whole: Data) -> i64 {
    multiply(&*whole.cast());
    0
}

/// The suite of workloads/loops/kernels.h. Addresses cross threads as integers.
mod loops {
    use super::{Data, Job};
    use rayon::prelude::*;
    use std::ffi::CStr;
    use std::ops::Range;
    use std::os::raw::{c_char, c_int};

    #[repr(C)]
    struct Loop {
        count: usize,
        body: extern "C" fn(usize, usize, usize),
        ctx: usize,
        is_uneven: bool,
    }

    #[repr(C)]
    struct SortInput<Item> {
        items: *mut Item,
        compare: extern "C" fn(&Item, &Item, usize) -> c_int,
    }

    type LoopRunner = extern "C" fn(&Loop);

    extern "C" {
        fn is_plain_loop(workload: *const c_char) -> bool;
        fn repeat_loop(run: LoopRunner, data: Data) -> i64;
        fn nest_loops(run: LoopRunner, data: Data) -> i64;
        fn scan_by_blocks(run: LoopRunner, count: i64, series: Data) -> i64;
        fn add_numbers(numbers: usize, begin: usize, end: usize, sum: f64) -> f64;
        fn count_visit(counter: &mut u32) -> c_int;
    }

    /// The range in the pieces that rayon's own adaptive splitting asks for.
    fn pieces(count: usize) -> impl ParallelIterator<Item = Range<usize>> {
        rayon::iter::split(0..count, |range| {
            let middle = range.start + range.len() / 2;
            match range.len() {
                0 | 1 => (range, None),
                _ => (range.start..middle, Some(middle..range.end)),
            }
        })
    }

    extern "C" fn run_loop(all: &Loop) {
        pieces(all.count).for_each(|piece| (all.body)(piece.start, piece.end, all.ctx));
    }

    /// The calls are made on a worker, which spares each of them a trip into the pool.
    unsafe extern "C" fn loop_job(_: i64, data: Data) -> i64 {
        let data = data as usize;
        rayon::scope(|_| repeat_loop(run_loop, data as Data))
    }

    unsafe extern "C" fn nested_job(_: i64, data: Data) -> i64 {
        let data = data as usize;
        rayon::scope(|_| nest_loops(run_loop, data as Data))
    }

    unsafe extern "C" fn reduce_job(count: i64, numbers: Data) -> i64 {
        let numbers = numbers as usize;
        let add = |piece: Range<usize>| add_numbers(numbers, piece.start, piece.end, 0.0);
        pieces(count as usize).map(add).sum::<f64>() as i64
    }

    unsafe extern "C" fn scan_job(count: i64, series: Data) -> i64 {
        scan_by_blocks(run_loop, count, series)
    }

    unsafe extern "C" fn qsort_job<Item: Send>(count: i64, data: Data) -> i64 {
        let SortInput::<Item> { items, compare } = *data.cast();
        let items = std::slice::from_raw_parts_mut(items, count as usize);
        items.par_sort_unstable_by(|a, b| compare(a, b, 0).cmp(&0));
        0
    }

    unsafe extern "C" fn flat_group_job(count: i64, counters: Data) -> i64 {
        let counters = std::slice::from_raw_parts_mut(counters as *mut u32, count as usize);
        rayon::scope(|scope| {
            for counter in counters {
                scope.spawn(|_| drop(count_visit(counter)));
            }
        });
        0
    }

    unsafe fn spawn_subtree(scope: &rayon::Scope, counters: usize, count: usize, index: usize) {
        if index < count {
            scope.spawn(move |scope| {
                spawn_subtree(scope, counters, count, 2 * index + 1);
                spawn_subtree(scope, counters, count, 2 * index + 2);
                count_visit(&mut *(counters as *mut u32).add(index));
            });
        }
    }

    unsafe extern "C" fn tree_group_job(count: i64, counters: Data) -> i64 {
        let counters = counters as usize;
        rayon::scope(|scope| spawn_subtree(scope, counters, count as usize, 0));
        0
    }

    pub unsafe fn find_job(workload: *const c_char) -> Option<Job> {
        match CStr::from_ptr(workload).to_bytes() {
            b"for-nested" => Some(nested_job),
            b"reduce" => Some(reduce_job),
            b"scan" => Some(scan_job),
            b"qsort-integers" => Some(qsort_job::<u32>),
            b"qsort-strings" => Some(qsort_job::<usize>),
            b"group-flat" => Some(flat_group_job),
            b"group-tree" => Some(tree_group_job),
            _ => is_plain_loop(workload).then_some(loop_job),
        }
    }
}

#[no_mangle]
unsafe extern "C" fn contender_start(workload: *const c_char, threads: c_uint) -> Option<Job> {
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads as usize)
        .stack_size(64 << 20) // the default is too small for the depth of UTS
        .build_global()
        .expect("starting rayon's threads");
    match CStr::from_ptr(workload).to_bytes() {
        b"fib" | b"fib-join" => Some(fib_job),
        b"tree" => Some(tree_job),
        b"tree-tiny" => Some(tiny_tree_job),
        b"queens" => Some(queens_job),
        b"uts" => Some(uts_job),
        b"sort" => Some(sort_job),
        b"matmul" => Some(matmul_job),
        _ => loops::find_job(workload),
    }
}
