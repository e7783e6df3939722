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
        _ => None,
    }
}
