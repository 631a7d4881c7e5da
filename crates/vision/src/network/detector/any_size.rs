//! Rewrites an ONNX graph to take pictures of any height and width.
//!
//! Detectors are exported for a square, of which a 16:9 frame leaves over 40% as padding. Where the
//! graph is only convolutions, that size is a label, and nothing but the label has to go. Whether
//! the result runs is for the caller to try.

use prost::Message;

/// The numbers of ONNX's fields: a model's graph, and a graph's inputs, outputs and inner shapes.
const GRAPH: u64 = 7;
const INPUT: u64 = 11;
const OUTPUT: u64 = 12;
const INNER_SHAPE: u64 = 13;
/// Protobuf's wire types.
const VARINT: u64 = 0;
const DELIMITED: u64 = 2;

/// The same model, with the last two lengths of `input` left open. `None` if it cannot be read.
pub fn rewrite(model: &[u8], input: &str) -> Option<Vec<u8>> {
    edit(model, |number, body| match number {
        GRAPH => edit(body, |number, body| edit_in_graph(number, body, input)).map(Edit::Replace),
        _ => Some(Edit::Keep),
    })
}

fn edit_in_graph(number: u64, body: &[u8], input: &str) -> Option<Edit> {
    match number {
        INNER_SHAPE => return Some(Edit::Remove),
        INPUT | OUTPUT => {}
        _ => return Some(Edit::Keep),
    }
    let mut port = ValueInfoProto::decode(body).ok()?;
    let tensor = port.kind.as_mut()?.tensor.as_mut()?;
    if number == OUTPUT {
        tensor.shape = None;
    } else if port.name == input {
        let lengths = &mut tensor.shape.as_mut()?.lengths;
        for (length, name) in lengths.iter_mut().skip(2).zip(["height", "width"]) {
            (length.value, length.name) = (None, Some(name.to_owned()));
        }
    } else {
        return Some(Edit::Keep);
    }
    Some(Edit::Replace(port.encode_to_vec()))
}

enum Edit {
    Keep,
    Remove,
    Replace(Vec<u8>),
}

/// Copies a message, asking what to do with each field that holds bytes. prost would lose the
/// fields that it was not told of. Models and graphs have none of fixed width.
fn edit(mut rest: &[u8], change: impl Fn(u64, &[u8]) -> Option<Edit>) -> Option<Vec<u8>> {
    let mut copy = Vec::with_capacity(rest.len());
    while !rest.is_empty() {
        let (start, key) = (rest, varint(&mut rest)?);
        let key_bytes = &start[..start.len() - rest.len()];
        let edit = match (key & 7, varint(&mut rest)?) {
            (VARINT, _) => Edit::Keep,
            (DELIMITED, length) => change(key >> 3, rest.split_off(..length as usize)?)?,
            _ => return None,
        };
        match edit {
            Edit::Keep => copy.extend(&start[..start.len() - rest.len()]),
            Edit::Remove => {}
            Edit::Replace(body) => {
                copy.extend(key_bytes);
                prost::encode_length_delimiter(body.len(), &mut copy).ok()?;
                copy.extend(body);
            }
        }
    }
    Some(copy)
}

fn varint(rest: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = *rest.split_off_first()?;
        value |= u64::from(byte & 127) << shift;
        if byte < 128 {
            return Some(value);
        }
    }
    None
}

#[derive(Message)]
struct ValueInfoProto {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, tag = "2")]
    kind: Option<TypeProto>,
}

#[derive(Message)]
struct TypeProto {
    #[prost(message, tag = "1")]
    tensor: Option<TensorType>,
}

#[derive(Message)]
struct TensorType {
    #[prost(int32, tag = "1")]
    element: i32,
    #[prost(message, tag = "2")]
    shape: Option<ShapeProto>,
}

#[derive(Message)]
struct ShapeProto {
    #[prost(message, repeated, tag = "1")]
    lengths: Vec<Dimension>,
}

#[derive(Message)]
struct Dimension {
    #[prost(int64, optional, tag = "1")]
    value: Option<i64>,
    #[prost(string, optional, tag = "2")]
    name: Option<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn field(number: u64, body: &[u8]) -> Vec<u8> {
        [&[(number << 3 | DELIMITED) as u8, body.len() as u8], body].concat()
    }

    fn port(name: &str, lengths: Option<[Result<i64, &str>; 4]>) -> Vec<u8> {
        let length = |length: Result<i64, &str>| Dimension {
            value: length.ok(),
            name: length.err().map(str::to_owned),
        };
        let shape = lengths.map(|lengths| ShapeProto {
            lengths: lengths.map(length).into(),
        });
        let tensor = Some(TensorType { element: 1, shape });
        let (name, kind) = (name.to_owned(), Some(TypeProto { tensor }));
        ValueInfoProto { name, kind }.encode_to_vec()
    }

    #[test]
    fn only_the_shapes_change_and_a_cut_file_is_not_rewritten() {
        let fixed = Some([Ok(1), Ok(3), Ok(416), Ok(416)]);
        let open = Some([Ok(1), Ok(3), Err("height"), Err("width")]);
        let model = |input, output, inner: &[u8]| {
            let graph = [
                &field(1, b"a node")[..],
                &field(INPUT, &port("in", input)),
                &field(INPUT, &port("weights", fixed)),
                &field(OUTPUT, &port("out", output)),
                inner,
            ];
            [vec![8, 6], field(GRAPH, &graph.concat())].concat()
        };
        let before = model(fixed, fixed, &field(INNER_SHAPE, b"inner"));
        assert_eq!(rewrite(&before, "in"), Some(model(open, None, &[])));
        assert_eq!(rewrite(&before[..before.len() - 1], "in"), None);
    }
}
