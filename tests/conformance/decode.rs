//! Turns a reply into JSON, records included, and insists that every byte belongs to a field.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use bytes::{Buf, Bytes};
use cutover_wire::Batches;
use serde_json::{Map, Value, json};

use crate::encode::text;
use crate::schema::{Field, Message};

struct Decoder<'a> {
    message: &'a Message,
    version: i16,
    flexible: bool,
    rest: Bytes,
}

pub fn reply(api: &str, version: i16, mut frame: Bytes) -> Value {
    let message = Message::response(api);
    let flexible = message.flexible_versions.has(version);
    assert_eq!(frame.get_i32(), 7, "the correlation id of {api}");
    if flexible && api != "ApiVersions" {
        assert_eq!(frame.get_u8(), 0, "the header of {api} has tagged fields");
    }
    let mut decoder = Decoder { message, version, flexible, rest: frame };
    let reply = decoder.structure(&message.fields);
    assert!(decoder.rest.is_empty(), "{api} v{version} has bytes to spare after {reply}");
    reply
}

/// The number behind an id in a reply.
pub fn id(written: &str) -> u128 {
    BASE64_URL_SAFE_NO_PAD.decode(written).unwrap().as_slice().get_u128()
}

impl Decoder<'_> {
    fn structure(&mut self, fields: &[Field]) -> Value {
        let mut object = Map::new();
        for field in fields {
            if field.versions.has(self.version) && !field.tagged_versions.has(self.version) {
                object.insert(field.name.clone(), self.field(field));
            }
        }
        let tagged = if self.flexible { self.varint() } else { 0 };
        for _ in 0..tagged {
            let (tag, _size) = (self.varint(), self.varint());
            let field =
                fields.iter().find(|field| field.tag == tag && field.tagged_versions.has(self.version));
            let field = field.unwrap_or_else(|| panic!("version {} has no tag {tag}", self.version));
            object.insert(field.name.clone(), self.field(field));
        }
        object.into()
    }

    fn field(&mut self, field: &Field) -> Value {
        let (nullable, fields) = (field.nullable_versions.has(self.version), self.message.fields_of(field));
        let value = match field.kind.strip_prefix("[]") {
            Some(kind) => match self.length(4) {
                Some(length) => (0..length).map(|_| self.single(kind, fields)).collect(),
                None => Value::Null,
            },
            None if nullable && !fields.is_empty() && self.rest.get_i8() < 0 => Value::Null,
            None => self.single(&field.kind, fields),
        };
        assert!(nullable || !value.is_null(), "{} may not be null in version {}", field.name, self.version);
        value
    }

    fn single(&mut self, kind: &str, fields: &[Field]) -> Value {
        match kind {
            "bool" => (self.rest.get_u8() != 0).into(),
            "int8" => self.rest.get_i8().into(),
            "int16" => self.rest.get_i16().into(),
            "uint16" => self.rest.get_u16().into(),
            "int32" => self.rest.get_i32().into(),
            "int64" => self.rest.get_i64().into(),
            "float64" => self.rest.get_f64().into(),
            "uuid" => BASE64_URL_SAFE_NO_PAD.encode(self.rest.split_to(16)).into(),
            "string" => self.bytes(2).map(|bytes| String::from_utf8(bytes.into()).unwrap()).into(),
            "bytes" => self.bytes(4).map(|bytes| text(&bytes)).into(),
            "records" => self.bytes(4).map(batches).into(),
            _ => self.structure(fields),
        }
    }

    fn bytes(&mut self, width: usize) -> Option<Bytes> {
        self.length(width).map(|length| self.rest.split_to(length))
    }

    fn length(&mut self, width: usize) -> Option<usize> {
        if self.flexible { self.varint().checked_sub(1) } else { self.rest.get_int(width).try_into().ok() }
    }

    fn varint(&mut self) -> usize {
        let byte = usize::from(self.rest.get_u8());
        if byte < 0x80 { byte } else { byte & 0x7f | self.varint() << 7 }
    }
}

/// The whole batches of a log. A client ignores a cut one at the end, and so does the comparison.
fn batches(log: Bytes) -> Value {
    let described = Batches::new(log).map(|batch| {
        let (batch, mut scratch) = (batch.unwrap(), Vec::new());
        batch.check().unwrap();
        let records = batch.records(&mut scratch).unwrap().map(|record| {
            let record = record.unwrap();
            let headers: Vec<_> = record.headers.map(|(name, value)| (text(name), value.map(text))).collect();
            json!({"Offset": record.offset, "Timestamp": record.timestamp, "Key": record.key.map(text),
                "Value": record.value.map(text), "Headers": headers})
        });
        let header = &batch.header;
        json!({"BaseOffset": header.base_offset, "LeaderEpoch": header.leader_epoch, "Attributes": header.attributes.0,
            "LastOffsetDelta": header.last_offset_delta, "MaxTimestamp": header.max_timestamp,
            "ProducerId": header.producer.id, "ProducerEpoch": header.producer.epoch,
            "BaseSequence": header.base_sequence, "Records": records.collect::<Value>()})
    });
    described.collect()
}
