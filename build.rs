//! On Linux, links the program at a fixed address.
//!
//! Otherwise the loader rewrites some megabytes of tables at each start, which then count as private
//! memory. The price is that the program's own code is not placed at random; its heap, stacks and
//! libraries still are.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
