//! MiniDebugInfo: an xz-compressed ELF file inside a stripped one, with the symbols that it lost.

use std::error::Error;
use std::io::Read;
use std::path::Path;

use code_image::Image;
use lzma_rust2::XzReader;

/// Bounds both the decompressed file and the decoder's dictionary.
const MAX_BYTES: u32 = 256 << 20;

/// The file inside `image`, which was installed as `path`, if `image` needs one and has one.
pub(crate) fn read(image: &Image, path: &Path) -> Option<Image> {
    let compressed = image.mini_debug_info().filter(|_| !image.has_symtab())?;
    decompress(compressed, MAX_BYTES)
        .and_then(|bytes| Ok(Image::from_bytes(bytes)?))
        .inspect_err(|error| log::warn!("cannot read the MiniDebugInfo of {path:?}: {error}"))
        .ok()
}

fn decompress(compressed: &[u8], limit: u32) -> Result<Vec<u8>, Box<dyn Error>> {
    let mut bytes = Vec::new();
    let decoder = XzReader::new_mem_limit(compressed, false, limit >> 10);
    decoder.take(u64::from(limit) + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit as usize {
        return Err(format!("it is larger than {} MiB", limit >> 20).into());
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    #[test]
    fn the_size_is_limited() {
        let xz = Command::new("sh").args(["-c", "head -c 2M /dev/zero | xz -0"]).output().unwrap();
        assert_eq!(super::decompress(&xz.stdout, 2 << 20).unwrap().len(), 2 << 20);
        let error = super::decompress(&xz.stdout, 1 << 20).unwrap_err();
        assert_eq!(error.to_string(), "it is larger than 1 MiB");
    }
}
