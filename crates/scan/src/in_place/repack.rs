//! Writes text back through the layers that it was read through.

use std::fs::File;
use std::io::{self, Write};

use encoding_rs::{Decoder, UTF_8, UTF_16BE};
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::text::Layer;

pub(super) trait Packer: Write {
    /// Writes the trailers, whose errors a drop would hide.
    fn close(self: Box<Self>) -> io::Result<()>;
}

type Inner<'a> = Box<dyn Packer + 'a>;

pub(super) fn packer<'a>(file: &'a File, layers: &[Layer]) -> io::Result<Inner<'a>> {
    layers.iter().try_fold(Box::new(file) as Inner<'a>, |out, layer| {
        Ok(match *layer {
            Layer::Gzip => Box::new(GzEncoder::new(out, Compression::default())) as Inner<'a>,
            Layer::Zstd => {
                let mut encoder = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                Box::new(encoder)
            }
            Layer::Utf16(encoding) => {
                let bytes = if encoding == UTF_16BE { u16::to_be_bytes } else { u16::to_le_bytes };
                let mut encoder =
                    Utf16 { out, utf8: UTF_8.new_decoder_without_bom_handling(), bytes };
                encoder.write_all("\u{feff}".as_bytes())?;
                Box::new(encoder)
            }
        })
    })
}

impl Packer for &File {
    fn close(self: Box<Self>) -> io::Result<()> {
        Ok(())
    }
}

impl Packer for GzEncoder<Inner<'_>> {
    fn close(self: Box<Self>) -> io::Result<()> {
        self.finish()?.close()
    }
}

impl Packer for zstd::Encoder<'static, Inner<'_>> {
    fn close(self: Box<Self>) -> io::Result<()> {
        self.finish()?.close()
    }
}

struct Utf16<'a> {
    out: Inner<'a>,
    /// Keeps the start of a character that a write ended in.
    utf8: Decoder,
    bytes: fn(u16) -> [u8; 2],
}

impl Write for Utf16<'_> {
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        let mut units = [0; 16 << 10];
        let (_, read, written, _) = self.utf8.decode_to_utf16(text, &mut units, false);
        let bytes: Vec<u8> = units[..written].iter().copied().flat_map(self.bytes).collect();
        self.out.write_all(&bytes).map(|()| read)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

impl Packer for Utf16<'_> {
    fn close(self: Box<Self>) -> io::Result<()> {
        self.out.close()
    }
}
