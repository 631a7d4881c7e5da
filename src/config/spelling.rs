//! Keeps whole numbers as they were typed.
//!
//! YAML reads `0x1F`, `0o37` and `+31` all as 31, so an id written in such a way would silently
//! become another. The untyped tree has lost the spelling. So the text is read a second time, led by
//! the tree, and each such number is replaced by its text.

use std::fmt;

use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_yaml::Value;

/// `tree` must be what `text` parses to, before any merge is applied.
pub fn restore(tree: &mut Value, text: &str) -> Result<(), serde_yaml::Error> {
    Node(tree).deserialize(serde_yaml::Deserializer::from_str(text))
}

/// The part of the tree that is being read again.
struct Node<'a>(&'a mut Value);

impl<'de> DeserializeSeed<'de> for Node<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        match self.0 {
            Value::Sequence(_) => input.deserialize_seq(self),
            Value::Mapping(_) => input.deserialize_map(self),
            Value::Number(number) if !number.is_f64() => {
                let typed = String::deserialize(input)?;
                if typed != number.to_string() {
                    *self.0 = Value::String(typed);
                }
                Ok(())
            }
            _ => IgnoredAny::deserialize(input).map(drop),
        }
    }
}

impl<'de> Visitor<'de> for Node<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("what the first reading found")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Result<(), A::Error> {
        for item in self.0.as_sequence_mut().into_iter().flatten() {
            input.next_element_seed(Node(item))?;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut input: A) -> Result<(), A::Error> {
        for (_, value) in self.0.as_mapping_mut().into_iter().flatten() {
            input.next_key::<IgnoredAny>()?;
            input.next_value_seed(Node(value))?;
        }
        Ok(())
    }
}
