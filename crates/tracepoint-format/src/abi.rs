//! How the traced kernel lays out C's integers.

/// The byte order and word size of the kernel that wrote an event.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Abi {
    pub(crate) big_endian: bool,
    pub(crate) long_size: u8,
}

impl Abi {
    pub(crate) const NATIVE: Self =
        Self { big_endian: cfg!(target_endian = "big"), long_size: size_of::<usize>() as u8 };

    /// Reads an integer of 1, 2, 4 or 8 bytes, extended as its type says.
    #[inline(always)]
    pub(crate) fn read(self, bytes: &[u8], offset: usize, int_type: IntType) -> Option<u64> {
        let bytes = bytes.get(offset..)?;
        let little = match int_type.size {
            8 => u64::from_le_bytes(*bytes.first_chunk()?),
            4 => u32::from_le_bytes(*bytes.first_chunk()?).into(),
            2 => u16::from_le_bytes(*bytes.first_chunk()?).into(),
            _ => (*bytes.first()?).into(),
        };
        let value = if self.big_endian { int_type.swap_bytes(little) } else { little };
        Some(int_type.wrap(value))
    }

    /// The type of `unsigned long`, and of pointers.
    pub(crate) fn word(self) -> IntType {
        IntType::unsigned(self.long_size)
    }

    /// The integer type that a list of words names, such as `const unsigned long`.
    ///
    /// Only C's types and the kernel's common typedefs are known.
    pub(crate) fn named_type<'a>(self, words: impl Iterator<Item = &'a str>) -> Option<IntType> {
        let (mut size, mut signed) = (None, None);
        for word in words {
            match word {
                "const" | "volatile" | "__user" => {}
                "unsigned" => signed = Some(false),
                "signed" => signed = Some(true),
                "int" => size = size.or(Some(4)),
                "char" => size = Some(1),
                "short" => size = Some(2),
                "long" if size.is_some() => size = Some(8),
                "long" => size = Some(self.long_size),
                name => return self.typedef(name),
            }
        }
        // The kernel's plain `char` is unsigned.
        let size = size.or(signed.map(|_| 4))?;
        Some(IntType { size, signed: signed.unwrap_or(size != 1) })
    }

    fn typedef(self, name: &str) -> Option<IntType> {
        Some(match name.trim_start_matches('_') {
            "u8" | "uint8_t" | "bool" | "Bool" => IntType::BYTE,
            "u16" | "uint16_t" | "le16" | "be16" | "umode_t" => IntType::unsigned(2),
            "u32" | "uint32_t" | "le32" | "be32" | "uint" | "gfp_t" | "dev_t" | "uid_t"
            | "gid_t" => IntType::unsigned(4),
            "u64" | "uint64_t" | "le64" | "be64" => IntType::unsigned(8),
            "s8" | "int8_t" => IntType::signed(1),
            "s16" | "int16_t" => IntType::signed(2),
            "s32" | "int32_t" | "pid_t" => IntType::INT,
            "s64" | "int64_t" | "loff_t" | "ktime_t" => IntType::signed(8),
            "size_t" | "ulong" | "uintptr_t" => self.word(),
            "ssize_t" => IntType::signed(self.long_size),
            _ => return None,
        })
    }
}

/// A C integer type. Its values are held in a `u64`, sign-extended if the type is signed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct IntType {
    /// 1, 2, 4 or 8 bytes.
    pub(crate) size: u8,
    pub(crate) signed: bool,
}

impl IntType {
    pub(crate) const BYTE: Self = Self::unsigned(1);
    pub(crate) const INT: Self = Self::signed(4);

    pub(crate) const fn signed(size: u8) -> Self {
        Self { size, signed: true }
    }

    pub(crate) const fn unsigned(size: u8) -> Self {
        Self { size, signed: false }
    }

    /// The type of `size` bytes, if C has one.
    pub(crate) fn of_size(size: u64, signed: bool) -> Option<Self> {
        matches!(size, 1 | 2 | 4 | 8).then_some(Self { size: size as u8, signed })
    }

    /// Converts a value to this type.
    #[inline]
    pub(crate) fn wrap(self, value: u64) -> u64 {
        let spare = self.spare_bits();
        if self.signed {
            ((value << spare).cast_signed() >> spare).cast_unsigned()
        } else {
            value << spare >> spare
        }
    }

    #[inline]
    pub(crate) fn swap_bytes(self, value: u64) -> u64 {
        value.swap_bytes() >> self.spare_bits()
    }

    /// C's integer promotion.
    pub(crate) fn promoted(self) -> Self {
        if self.size < 4 { Self::INT } else { self }
    }

    /// C's usual arithmetic conversions.
    pub(crate) fn common(self, other: Self) -> Self {
        let types = [self.promoted(), other.promoted()];
        let size = types[0].size.max(types[1].size);
        Self { size, signed: types.iter().all(|each| each.signed || each.size < size) }
    }

    #[inline]
    fn spare_bits(self) -> u32 {
        64 - 8 * u32::from(self.size)
    }
}
