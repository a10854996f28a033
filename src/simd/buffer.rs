//! Large arrays that the kernels own.

use std::alloc::{Layout, alloc_zeroed};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};
use std::ptr::NonNull;

use bytemuck::Pod;

use crate::{Error, Result};

/// Bytes. A table that starts on a cache line has no vector that straddles two.
pub const CACHE_LINE: usize = 64;

/// An array that starts on a cache line, and whose allocation may fail without an abort.
pub struct Buffer<T> {
    bytes: Vec<u8>,
    used: Range<usize>,
    element: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    pub fn zeros(length: usize) -> Result<Self> {
        let size = length.saturating_mul(size_of::<T>());
        let mut bytes = zeroed_with_spare_line(size).ok_or(Error::OutOfMemory { bytes: size })?;
        ask_for_huge_pages(&mut bytes);
        let start = bytes.as_ptr().align_offset(CACHE_LINE);
        Ok(Self { bytes, used: start..start + size, element: PhantomData })
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.bytes[self.used.clone()])
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.bytes[self.used.clone()])
    }
}

/// Asking for zeros, and aligning afterwards, lets the system give pages that nobody has to write.
fn zeroed_with_spare_line(size: usize) -> Option<Vec<u8>> {
    let layout = Layout::array::<u8>(size.checked_add(CACHE_LINE)?).ok()?;
    // SAFETY: the layout's size is not zero.
    let start = NonNull::new(unsafe { alloc_zeroed(layout) })?;
    // SAFETY: the global allocator gave exactly so many bytes, and all are initialized.
    Some(unsafe { Vec::from_raw_parts(start.as_ptr(), layout.size(), layout.size()) })
}

/// Rows are visited at random, so on small pages most visits to a large table would miss the TLB.
/// NumPy gives the same advice for its arrays, from the same size on.
fn ask_for_huge_pages(_bytes: &mut [u8]) {
    #[cfg(target_os = "linux")]
    if _bytes.len() >= 4 << 20 {
        // The advice must start on a page, and no system has larger ordinary pages than this.
        let start = _bytes.as_ptr().align_offset(64 << 10);
        let pages = &mut _bytes[start..];
        // SAFETY: the range is ours, and this advice changes no contents. A refusal does no harm.
        unsafe { libc::madvise(pages.as_mut_ptr().cast(), pages.len(), libc::MADV_HUGEPAGE) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buffers_are_zero_and_aligned_or_an_error() {
        for length in [0, 3, 2 << 20] {
            let buffer = Buffer::<f32>::zeros(length).unwrap();
            assert_eq!((buffer.len(), buffer.as_ptr().addr() % CACHE_LINE), (length, 0));
            assert!(buffer.iter().all(|&value| value == 0.0));
        }
        assert_eq!(
            Buffer::<f32>::zeros(1 << 58).err(),
            Some(Error::OutOfMemory { bytes: 1 << 60 })
        );
    }
}
