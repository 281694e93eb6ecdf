//! Turns a request written as JSON into the bytes of any of its versions.
//!
//! Fields that a version lacks are left out, and fields that the JSON lacks get their defaults, so one request
//! serves every version. Bytes are written as text, one character a byte. A topic id is written as the topic's name.

use std::collections::HashMap;

use bytes::BufMut;
use serde_json::Value;
use twox_hash::XxHash3_128;

use crate::schema::{Field, Message};

pub struct Encoder<'a> {
    message: &'a Message,
    version: i16,
    flexible: bool,
    ids: &'a HashMap<String, u128>,
    out: Vec<u8>,
}

/// A whole frame. `ids` holds the ids of topics; any other name stands for an id that no topic has.
pub fn request(api: &str, version: i16, body: &Value, ids: &HashMap<String, u128>) -> Vec<u8> {
    const CLIENT: &[u8] = b"conformance";
    let message = Message::request(api);
    let flexible = message.flexible_versions.has(version);
    let mut out = vec![0; 4];
    out.put_i16(message.api_key);
    out.put_i16(version);
    out.put_i32(7);
    out.put_i16(CLIENT.len() as i16);
    out.put_slice(CLIENT);
    out.extend(flexible.then_some(0));
    let mut encoder = Encoder { message, version, flexible, ids, out };
    encoder.structure(&message.fields, body);
    let size = encoder.out.len() as u32 - 4;
    encoder.out[..4].copy_from_slice(&size.to_be_bytes());
    encoder.out
}

/// The way that a request holds bytes.
pub fn text(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

impl Encoder<'_> {
    fn structure(&mut self, fields: &[Field], value: &Value) {
        for name in value.as_object().into_iter().flat_map(|object| object.keys()) {
            assert!(fields.iter().any(|field| field.name == *name), "no field is named {name}");
        }
        // Where a later version replaced the name with an id, the name gives the id.
        let replaced = fields.iter().find(|field| ["Name", "Topic"].contains(&&*field.name));
        let replaced = replaced.filter(|field| !field.versions.has(self.version));
        for field in fields {
            if field.versions.has(self.version) && !field.tagged_versions.has(self.version) {
                let name =
                    replaced.filter(|_| field.name == "TopicId").and_then(|name| value.get(&name.name));
                self.field(field, &field.kind, value.get(&field.name).or(name));
            }
        }
        self.out.extend(self.flexible.then_some(0));
    }

    fn field(&mut self, field: &Field, kind: &str, value: Option<&Value>) {
        let is_null = field.nullable_versions.has(self.version)
            && value.map_or(field.default == "null" || kind == "records", Value::is_null);
        let value = value.unwrap_or(&Value::Null);
        let default = field.default.as_str().map_or_else(|| field.default.to_string(), str::to_owned);
        let default_number =
            default.parse().unwrap_or(if default == "0x7fffffff" { i32::MAX.into() } else { 0 });
        let number = value.as_i64().unwrap_or(default_number);
        let string = value.as_str().unwrap_or_default();
        if let Some(element) = kind.strip_prefix("[]") {
            let items = value.as_array().map_or(&[][..], Vec::as_slice);
            self.length((!is_null).then_some(items.len()), 4);
            return items.iter().for_each(|item| self.element(field, element, item));
        }
        match kind {
            "bool" => self.out.put_u8(value.as_bool().unwrap_or(default == "true").into()),
            "int8" => self.out.put_int(number, 1),
            "int16" | "uint16" => self.out.put_int(number, 2),
            "int32" => self.out.put_int(number, 4),
            "int64" => self.out.put_int(number, 8),
            "float64" => self.out.put_f64(value.as_f64().unwrap_or_default()),
            "uuid" if string.is_empty() => self.out.put_u128(0),
            "uuid" => {
                let id = self.ids.get(string).copied();
                self.out.put_u128(id.unwrap_or_else(|| XxHash3_128::oneshot(string.as_bytes())));
            }
            "string" => {
                self.length((!is_null).then_some(string.len()), 2);
                self.out.put_slice(string.as_bytes());
            }
            "bytes" | "records" => {
                self.length((!is_null).then(|| string.chars().count()), 4);
                self.out.extend(string.chars().map(|byte| byte as u8));
            }
            _ if is_null => self.out.put_i8(-1),
            _ => {
                self.out.extend(field.nullable_versions.has(self.version).then_some(1));
                self.structure(self.message.fields_of(field), value);
            }
        }
    }

    fn element(&mut self, list: &Field, kind: &str, value: &Value) {
        match self.message.fields_of(list) {
            [] => self.field(&Field::default(), kind, Some(value)),
            fields => self.structure(fields, value),
        }
    }

    /// `width` is the size that the length had before versions became flexible.
    fn length(&mut self, length: Option<usize>, width: usize) {
        if !self.flexible {
            return self.out.put_int(length.map_or(-1, |length| length as i64), width);
        }
        let mut rest = length.map_or(0, |length| length + 1);
        while rest >= 0x80 {
            self.out.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        self.out.push(rest as u8);
    }
}
