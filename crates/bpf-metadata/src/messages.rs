//! The structures that a map's messages can be, and the BTF in which a recording keeps them.

use crate::Btf;
use crate::btf::types::Kind;
use crate::btf::writer::BtfWriter;
use crate::layout::{Layout, Shape};
use crate::value::Value;

/// The most bytes that the kernel adds to the data of a sample.
pub const MOST_PADDING: usize = 7;

// The names of a stored map's variables.
const BY_SIZE: &str = "by_size";
const OTHERWISE: &str = "otherwise";

/// The structures that the messages of one map can be.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MessageLayouts {
    /// Each is for the messages of its size. Plain bytes stand for a size that has no structure.
    pub by_size: Vec<Layout>,
    /// For the other messages, which may be longer or shorter than it.
    pub otherwise: Option<Layout>,
}

impl MessageLayouts {
    /// The name of a message's structure, and its fields, unless it could be none or several. It
    /// may end in up to `padding` bytes that are not the program's.
    pub fn read<'a>(&'a self, message: &'a [u8], padding: usize) -> Option<(&'a str, Value<'a>)> {
        let fits =
            |layout: &&Layout| (layout.size..=layout.size + padding).contains(&message.len());
        let mut fitting = self.by_size.iter().filter(fits);
        let layout = match (fitting.next(), fitting.next()) {
            (None, _) => self.otherwise.as_ref()?,
            (Some(only), None) => only,
            _ => return None,
        };
        let is_structure = matches!(layout.shape, Shape::Composite { .. });
        Some((layout.name(), layout.read(message).filter(|_| is_structure)?))
    }

    /// BTF with a data section for each name, whose variables have the layouts as their types.
    pub fn to_btf<'a>(maps: impl IntoIterator<Item = (&'a str, &'a Self)>) -> Vec<u8> {
        let mut writer = BtfWriter::default();
        for (name, layouts) in maps {
            let by_size = layouts.by_size.iter().map(|layout| (BY_SIZE, layout));
            writer.section(
                name,
                by_size.chain(layouts.otherwise.iter().map(|layout| (OTHERWISE, layout))),
            );
        }
        writer.finish()
    }

    /// Those that [`to_btf`](Self::to_btf) has stored under a name.
    pub fn from_btf(btf: &Btf<'_>, name: &str) -> Option<Self> {
        /// More than any program emits. It bounds the work that a damaged file can cause.
        const MOST_LAYOUTS: usize = 256;
        let mut layouts = Self::default();
        for item in btf.named(Kind::Section, name).next()?.items().take(MOST_LAYOUTS) {
            let layout = Layout::of(item.declared.target()?)?;
            match item.declared.name() {
                BY_SIZE => layouts.by_size.push(layout),
                _ => layouts.otherwise = Some(layout),
            }
        }
        Some(layouts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layout::Field;

    fn event() -> Layout {
        let of = |size, shape| Layout { size, shape };
        let field = |name: &str, bit_offset, bit_width, layout| Field {
            name: name.into(),
            bit_offset,
            bit_width,
            layout,
        };
        let number = |size, is_signed| of(size, Shape::Integer { is_signed });
        let enumerators = vec![("FAILED".to_owned(), u64::MAX)];
        let fields = [
            field("state", 0, 0, of(4, Shape::Enum { is_signed: true, enumerators })),
            field("delta", 33, 3, number(1, true)),
            field("done", 40, 0, of(1, Shape::Boolean)),
            field("pair", 48, 0, Layout::array(number(2, false), 4)),
            field("name", 80, 0, of(4, Shape::Characters)),
            field("task", 128, 0, of(8, Shape::Pointer)),
        ];
        Layout::composite("event", 24, fields)
    }

    #[test]
    fn stored_layouts_come_back() {
        let layouts =
            MessageLayouts { by_size: vec![event(), Layout::bytes(3)], otherwise: Some(event()) };
        let stored =
            MessageLayouts::to_btf([("other", &MessageLayouts::default()), ("events", &layouts)]);
        let btf = Btf::parse(&stored).unwrap();
        assert_eq!(MessageLayouts::from_btf(&btf, "events"), Some(layouts));
        assert_eq!(MessageLayouts::from_btf(&btf, "absent"), None);
    }

    #[test]
    fn a_message_is_read_only_as_the_one_structure_that_fits() {
        let delta = if cfg!(target_endian = "little") { 0b0000_1100 } else { 0b0110_0000 };
        let pair = [7_u16, 8].map(u16::to_ne_bytes).concat();
        let message =
            [&[0xff; 4][..], &[delta, 1], &pair, b"a\n\0z\0\0", &16_u64.to_ne_bytes()].concat();
        let text = |layouts: &MessageLayouts, length: usize, padding| {
            let bytes = [&message[..], &[0; 8]].concat();
            layouts.read(&bytes[..length], padding).map(|(name, value)| format!("{name} {value}"))
        };
        let whole = r#"event {state=FAILED delta=-2 done=true pair=[7 8] name="a\n" task=0x10}"#;
        let mut layouts =
            MessageLayouts { by_size: vec![event(), Layout::bytes(26)], otherwise: None };
        assert_eq!(text(&layouts, 24, 0).as_deref(), Some(whole));
        assert_eq!(
            [text(&layouts, 26, 0), text(&layouts, 28, 7), text(&layouts, 8, 0)],
            [None, None, None]
        );
        layouts.otherwise = Some(event());
        assert_eq!(
            text(&layouts, 6, 0).unwrap(),
            "event {state=FAILED delta=-2 done=true pair=[]}"
        );
    }
}
