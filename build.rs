//! With the `cuda` feature, compiles the kernels.

use std::env;
use std::process::Command;

/// Machine code for Ampere and Ada (8.x) and for Hopper (9.0). For any other GPU the driver compiles the PTX:
/// that for 7.5 on Turing, which lacks TF32, and that for 8.0 on later generations.
const TARGETS: [&str; 3] =
    ["arch=compute_75,code=compute_75", "arch=compute_80,code=[sm_80,compute_80]", "arch=compute_90,code=sm_90"];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var_os("CARGO_FEATURE_CUDA").is_some() {
        println!("cargo::rerun-if-changed=src/nn/gpu/kernels");
        let output = format!("{}/kernels.fatbin", env::var("OUT_DIR").expect("cargo sets it"));
        let mut nvcc = Command::new("nvcc");
        nvcc.args(["--fatbin", "-std=c++17", "--threads=0", "src/nn/gpu/kernels/all.cu", "-o", &output]);
        nvcc.args(TARGETS.iter().flat_map(|target| ["-gencode", target]));
        let status = nvcc.status().expect("the cuda feature needs nvcc on the PATH");
        assert!(status.success(), "nvcc could not compile the kernels");
    }
}
