//! The functions of C's mathematical library that Rust's has not, or computes in its own way.
#![allow(unsafe_code)]

// SAFETY: these are the signatures of C99, and each function is defined for every operand.
unsafe extern "C" {
    pub safe fn erf(x: f64) -> f64;
    pub safe fn erff(x: f32) -> f32;
    pub safe fn erfc(x: f64) -> f64;
    pub safe fn erfcf(x: f32) -> f32;
    pub safe fn asinh(x: f64) -> f64;
    pub safe fn asinhf(x: f32) -> f32;
    pub safe fn acosh(x: f64) -> f64;
    pub safe fn acoshf(x: f32) -> f32;
    pub safe fn atanh(x: f64) -> f64;
    pub safe fn atanhf(x: f32) -> f32;
}
