//! Maps raw RGB frames to a fixed palette of 64 colours, through the C API.
//!
//!     rustc -O palette.rs $(pkg-config --libs nearkit-c)
//!     ./palette WIDTH HEIGHT <frames.rgb >mapped.rgb
use std::error::Error;
use std::ffi::{c_char, c_void, CStr};
use std::io::{stdin, stdout, ErrorKind, Read, Write};
use std::ptr::{null, null_mut};

#[repr(C)]
struct Matrix {
    data: *const c_void,
    element_type: i32,
    rows: i64,
    cols: i64,
    row_stride_bytes: i64,
    col_stride_bytes: i64,
}

const UINT8: i32 = 4;

extern "C" {
    fn nearkit_last_error() -> *const c_char;
    fn nearkit_matrix_of(data: *const c_void, element_type: i32, rows: i64, cols: i64) -> Matrix;
    fn nearkit_assigner_create(centers: Matrix, options: *const c_void, out: *mut *mut c_void) -> i32;
    fn nearkit_assigner_run(assigner: *mut c_void, rows: Matrix, labels: *mut i32, distances: *mut f64) -> i32;
    fn nearkit_assigner_destroy(assigner: *mut c_void);
}

fn check(status: i32) -> Result<(), String> {
    match status {
        0 => Ok(()),
        _ => Err(unsafe { CStr::from_ptr(nearkit_last_error()) }.to_string_lossy().into_owned()),
    }
}

fn matrix_of(rgb: &[u8]) -> Matrix {
    unsafe { nearkit_matrix_of(rgb.as_ptr().cast(), UINT8, rgb.len() as i64 / 3, 3) }
}

struct Assigner(*mut c_void);

impl Assigner {
    fn new(palette: &[u8]) -> Result<Self, String> {
        let mut handle = null_mut();
        check(unsafe { nearkit_assigner_create(matrix_of(palette), null(), &mut handle) })?;
        Ok(Self(handle))
    }

    fn run(&mut self, frame: &[u8], labels: &mut [i32]) -> Result<(), String> {
        assert_eq!(labels.len() * 3, frame.len());
        check(unsafe { nearkit_assigner_run(self.0, matrix_of(frame), labels.as_mut_ptr(), null_mut()) })
    }
}

impl Drop for Assigner {
    fn drop(&mut self) {
        unsafe { nearkit_assigner_destroy(self.0) }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let sides: Vec<usize> = std::env::args().skip(1).map(|side| side.parse()).collect::<Result<_, _>>()?;
    let [width @ 1..=0xffff, height @ 1..=0xffff] = sides[..] else {
        return Err("usage: palette WIDTH HEIGHT <frames.rgb >mapped.rgb".into());
    };
    let palette: Vec<u8> = (0..64u8).flat_map(|i| [i, i >> 2, i >> 4].map(|level| 85 * (level & 3))).collect();
    let mut assigner = Assigner::new(&palette)?;
    let (mut frame, mut labels) = (vec![0; 3 * width * height], vec![0; width * height]);
    loop {
        match stdin().read_exact(&mut frame) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(stdout().flush()?),
            other => other?,
        }
        assigner.run(&frame, &mut labels)?;
        for (pixel, &label) in frame.chunks_mut(3).zip(&labels) {
            pixel.copy_from_slice(&palette[3 * label as usize..][..3]);
        }
        stdout().write_all(&frame)?;
    }
}
