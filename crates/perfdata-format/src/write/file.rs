//! The parts of a file that come before and after its records. `header.rs` draws the layout.

use crate::bytes::Encoder;
use crate::feature::common_attr_size;
use crate::header::{EARLY_FEATURES_MAGIC, FILE_HEADER_SIZE, FileHeader, SECTION_SIZE, Section};
use crate::{FeatureId, Metadata};

pub(super) struct FileLayout {
    header: FileHeader,
    /// The features that precede the data: what each holds, and where.
    early_features: Vec<(FeatureId, Vec<u8>, Section)>,
}

impl FileLayout {
    /// Writes all that precedes the records to `out`, which is empty.
    pub(super) fn start(metadata: &Metadata, out: &mut Vec<u8>) -> Self {
        let encoder = &mut Encoder::new(out, metadata.byte_order);
        encoder.zeros(FILE_HEADER_SIZE);
        let id_sections: Vec<_> = (metadata.events.iter())
            .map(|event| {
                section(encoder, |encoder| event.ids.iter().for_each(|&id| encoder.u64(id)))
            })
            .collect();

        let attr_size = common_attr_size(&metadata.events);
        let attrs = section(encoder, |encoder| {
            for (event, ids) in metadata.events.iter().zip(id_sections) {
                event.attr.encode(encoder, attr_size);
                ids.encode(encoder);
            }
        });

        encoder.bytes(EARLY_FEATURES_MAGIC);
        let mut early_features = Vec::new();
        for (id, body) in metadata.feature_sections() {
            encoder.u64(id.0.into());
            encoder.u64(body.len() as u64);
            let place = section(encoder, |encoder| encoder.bytes(&body));
            encoder.zeros(body.len().next_multiple_of(8) - body.len());
            early_features.push((id, body, place));
        }

        let data = section(encoder, |_| ());
        let header = FileHeader {
            attr_entry_size: (attr_size + SECTION_SIZE) as u64,
            attrs,
            data,
            features: [0; 4],
        };
        let layout = Self { header, early_features };
        out[..FILE_HEADER_SIZE].copy_from_slice(&layout.header_bytes(metadata));
        layout
    }

    /// Whether no record has been written, given the size of the file so far.
    pub(super) fn is_empty(&self, file_size: u64) -> bool {
        file_size == self.header.data.offset
    }

    /// Gives what follows the records, which end at `data_end`, and updates the header to match.
    pub(super) fn finish(&mut self, metadata: &Metadata, data_end: u64) -> Vec<u8> {
        self.header.data.size = data_end - self.header.data.offset;
        let features = metadata.feature_sections();
        let bodies_start = data_end + (features.len() * SECTION_SIZE) as u64;
        let (mut table, mut bodies) = (Vec::new(), Vec::new());
        for (id, body) in features {
            self.header.features[usize::from(id.0 / 64)] |= 1 << (id.0 % 64);
            let place =
                match self.early_features.iter().find(|early| early.0 == id && early.1 == body) {
                    Some(&(_, _, place)) => place,
                    None => {
                        let offset = bodies_start + bodies.len() as u64;
                        bodies.extend_from_slice(&body);
                        Section { offset, size: body.len() as u64 }
                    }
                };
            place.encode(&mut Encoder::new(&mut table, metadata.byte_order));
        }
        [table, bodies].concat()
    }

    pub(super) fn header_bytes(&self, metadata: &Metadata) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.header.encode(&mut Encoder::new(&mut bytes, metadata.byte_order));
        bytes
    }
}

/// Where the bytes that `write` adds lie.
fn section(encoder: &mut Encoder<'_>, write: impl FnOnce(&mut Encoder<'_>)) -> Section {
    let start = encoder.out.len();
    write(encoder);
    Section { offset: start as u64, size: (encoder.out.len() - start) as u64 }
}
