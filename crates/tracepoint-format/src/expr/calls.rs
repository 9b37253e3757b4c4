//! The kernel's helpers and constants that a `print fmt` may name.

use super::int::Operator;
use super::lexer::Token;
use super::text::{HexDump, Names};
use super::{Array, Int, Parser, Result, Text, Unsupported, Value};
use crate::abi::IntType;

/// Reads the arguments of a call to `function`, up to the closing parenthesis.
pub(super) fn call(parser: &mut Parser, function: &str) -> Result<Value> {
    // `__get_rel_str` and the like differ only in how their field is declared.
    match function.replacen("__get_rel_", "__get_", 1).as_str() {
        "__get_str" | "__get_dynamic_array" | "__get_sockaddr" => {
            Ok(Value::Array(named_array(parser)?))
        }
        "__get_dynamic_array_len" => {
            Ok(Value::Int(Int::Size(parser.field()?.place), IntType::unsigned(4)))
        }
        "__builtin_expect" => {
            let value = parser.expression()?;
            parser.argument()?;
            Ok(value)
        }
        // Macros use this to choose between two ways to the same result.
        "__builtin_constant_p" => parser.expression().map(|_| Value::constant(0, IntType::INT)),
        "__fswab16" | "__builtin_bswap16" => swap_bytes(parser.expression()?, 2),
        "__fswab32" | "__builtin_bswap32" => swap_bytes(parser.expression()?, 4),
        "__fswab64" | "__builtin_bswap64" => swap_bytes(parser.expression()?, 8),
        "jiffies_to_msecs" => jiffies(parser, 1),
        "jiffies_to_usecs" => jiffies(parser, 1000),
        function => text_call(parser, function).map(Value::Text),
    }
}

fn text_call(parser: &mut Parser, function: &str) -> Result<Text> {
    Ok(match function {
        "__get_bitmask" => Text::Bitmask(named_array(parser)?),
        "__get_cpumask" => Text::BitList(named_array(parser)?),
        "__print_flags" | "__print_flags_u64" => {
            let (value, int_type) = parser.expression()?.typed_int()?;
            parser.expect(",")?;
            let delimiter = parser.string()?.into();
            let unsigned = IntType::unsigned(int_type.size);
            Text::Flags(value.convert(int_type, unsigned), delimiter, names(parser, unsigned)?)
        }
        "__print_symbolic" | "__print_symbolic_u64" => {
            let (value, int_type) = parser.expression()?.typed_int()?;
            let unsigned = IntType::unsigned(int_type.size.max(4));
            Text::Symbol(value.convert(int_type, unsigned), names(parser, unsigned)?)
        }
        "__print_hex" | "__print_hex_str" => {
            let separator: &[u8] = if function == "__print_hex" { b" " } else { b"" };
            Text::Hex(parser.expression()?.array()?, parser.argument()?.int()?, separator)
        }
        "__print_array" => {
            let (array, count) = (parser.expression()?.array()?, parser.argument()?.int()?);
            Text::Elements(Array { element: element_type(parser)?, ..array }, count)
        }
        "__print_dynamic_array" => {
            let array = named_array(parser)?;
            // The count is cut to what the array holds.
            let count = Int::Size(array.place);
            Text::Elements(Array { element: element_type(parser)?, ..array }, count)
        }
        "__print_hex_dump" => Text::HexDump(Box::new(HexDump {
            prefix: parser.string()?.into(),
            with_offsets: constant_argument(parser)? != 0,
            row_size: if constant_argument(parser)? == 32 { 32 } else { 16 },
            group: element_type(parser)?,
            array: parser.argument()?.array()?,
            length: parser.argument()?.int()?,
            with_ascii: constant_argument(parser)? != 0,
        })),
        _ => return Err(Unsupported::Function(function.to_owned())),
    })
}

/// The value of an enumerator that kernels leave in their formats by name.
pub(super) fn constant(name: &str) -> Option<u64> {
    const ENUMS: &[&[&str]] = &[
        &["NULL"],
        &["false", "true"],
        &["DUMP_PREFIX_NONE", "DUMP_PREFIX_ADDRESS", "DUMP_PREFIX_OFFSET"],
        &["HRTIMER_NORESTART", "HRTIMER_RESTART"],
        // Linux 4.1 and later put the numbers in.
        &[
            "HI_SOFTIRQ",
            "TIMER_SOFTIRQ",
            "NET_TX_SOFTIRQ",
            "NET_RX_SOFTIRQ",
            "BLOCK_SOFTIRQ",
            "BLOCK_IOPOLL_SOFTIRQ",
            "TASKLET_SOFTIRQ",
            "SCHED_SOFTIRQ",
            "HRTIMER_SOFTIRQ",
            "RCU_SOFTIRQ",
        ],
    ];
    ENUMS.iter().find_map(|names| names.iter().position(|&each| each == name)).map(|n| n as u64)
}

fn named_array(parser: &mut Parser) -> Result<Array> {
    Value::field(parser.field()?).array()
}

fn constant_argument(parser: &mut Parser) -> Result<u64> {
    match parser.argument()?.int()? {
        Int::Constant(value) => Ok(value),
        _ => Err(Unsupported::Expected("a constant")),
    }
}

fn element_type(parser: &mut Parser) -> Result<IntType> {
    IntType::of_size(constant_argument(parser)?, false)
        .ok_or(Unsupported::Expected("an integer's size"))
}

/// Reads `, { 1, "ONE" }, { 2, "TWO" }`. A name whose value only the kernel knows is left out,
/// so that the number is printed in its place.
fn names(parser: &mut Parser, key_type: IntType) -> Result<Names> {
    let mut names = Vec::new();
    while parser.eat(",") && parser.peek() != Token::Punct(")") {
        parser.expect("{")?;
        if parser.eat("}") {
            continue;
        }
        let (key, int_type) = parser.expression()?.typed_int()?;
        parser.expect(",")?;
        // A null name ends the table.
        if let (Int::Constant(key), Value::Text(Text::Literal(name))) = (key, parser.expression()?)
            && (key_type.wrap(key) == key || int_type.signed)
        {
            names.push((key_type.wrap(key), name));
        }
        parser.eat(",");
        parser.expect("}")?;
    }
    Ok(names.into())
}

/// No recording holds the kernel's tick rate, so it is taken as 1000 Hz.
fn jiffies(parser: &mut Parser, units_per_tick: u64) -> Result<Value> {
    parser.expression()?.binary(Operator::Multiply, Value::constant(units_per_tick, IntType::INT))
}

fn swap_bytes(value: Value, size: u8) -> Result<Value> {
    let int_type = IntType::unsigned(size);
    Ok(Value::Int(Int::SwapBytes(Box::new(value.int()?), int_type), int_type))
}
