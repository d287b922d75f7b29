//! The numbered nodes at the end of LLVM's textual IR, and the types and lines that they describe.

use std::collections::HashMap;

use crate::types::{Field, Shape, Type};

pub struct Metadata<'a>(HashMap<&'a str, &'a str>);

impl<'a> Metadata<'a> {
    pub fn of(ir: &'a str) -> Self {
        let nodes = ir.lines().filter(|it| it.starts_with('!'));
        Self(nodes.filter_map(|it| it.split_once(" = ")).collect())
    }

    /// One of a node's `key: value`, without quotes.
    pub fn field(&self, node: &str, key: &str) -> Option<&'a str> {
        let text = self.0.get(node)?;
        let after = |before| Some(text.split_once(&format!("{before}{key}: "))?.1);
        let value = after('(').or_else(|| after(' '))?;
        match value.strip_prefix('"') {
            Some(quoted) => quoted.split('"').next(),
            None => value.split([',', ')']).next(),
        }
    }

    pub fn number(&self, node: &str, key: &str) -> Option<usize> {
        self.field(node, key)?.parse().ok()
    }

    /// The elements of a tuple, without their types and quotes.
    pub fn list(&self, node: &str) -> Vec<&'a str> {
        let inner = self
            .0
            .get(node)
            .and_then(|it| it.strip_prefix("!{")?.strip_suffix('}'));
        let plain = |it: &'a str| {
            it.trim_start_matches("i32 ")
                .trim_start_matches("!\"")
                .trim_end_matches('"')
        };
        let elements = inner.unwrap_or_default().split(", ");
        elements.filter(|it| !it.is_empty()).map(plain).collect()
    }

    /// The nodes of one kind, such as `DILocalVariable`.
    pub fn all(&self, kind: &str) -> impl Iterator<Item = &'a str> {
        let start = format!("!{kind}(");
        let is_one = move |text: &str| text.trim_start_matches("distinct ").starts_with(&start);
        self.0.iter().filter(move |it| is_one(it.1)).map(|it| *it.0)
    }

    /// `FILE:LINE` of a location or a declaration.
    pub fn place(&self, node: &str) -> String {
        let scope = self.field(node, "scope").unwrap_or(node);
        let file = self.field(node, "file").or(self.field(scope, "file"));
        let name = file.and_then(|it| self.field(it, "filename"));
        let line = self.number(node, "line").unwrap_or(0);
        format!("{}:{line}", unescaped(name.unwrap_or_default()))
    }

    /// The node that is left without typedefs and qualifiers, or `null` for void.
    fn bare(&self, mut node: &'a str) -> &'a str {
        let is_alias = |tag: &str| {
            [
                "typedef",
                "const_type",
                "volatile_type",
                "restrict_type",
                "enumeration_type",
            ]
            .contains(&&tag["DW_TAG_".len()..])
        };
        while self.field(node, "tag").is_some_and(is_alias) {
            node = self.field(node, "baseType").unwrap_or("null");
        }
        node
    }

    /// What a pointer points to, unless that is void.
    pub fn target(&self, pointer: &'a str) -> Option<Type> {
        self.kind(self.field(self.bare(pointer), "baseType")?)
    }

    pub fn kind(&self, node: &'a str) -> Option<Type> {
        let node = self.bare(node);
        let size = self.number(node, "size")? / 8;
        let elements = self.list(self.field(node, "elements").unwrap_or_default());
        let scalar = |shape| Some(Type::scalar(size, shape));
        match self.field(node, "encoding").or(self.field(node, "tag"))? {
            "DW_ATE_signed" | "DW_ATE_signed_char" => scalar(Shape::Signed),
            "DW_ATE_unsigned" | "DW_ATE_unsigned_char" | "DW_ATE_boolean" => {
                scalar(Shape::Unsigned)
            }
            "DW_ATE_float" if size > 2 => scalar(Shape::Float),
            "DW_TAG_array_type" => {
                let element = self.kind(self.field(node, "baseType")?)?;
                let mut counts = elements.iter().rev().map(|it| self.number(it, "count"));
                let array = counts.try_fold(element, |it, count| Some(it.array(count?)))?;
                let is_vector = self.field(node, "flags") == Some("DIFlagVector");
                let alignment = if is_vector { size } else { array.alignment };
                Some(Type {
                    size,
                    alignment,
                    ..array
                })
            }
            "DW_TAG_structure_type" => Some(Type::structure(size, self.fields(&elements))),
            // As in an initializer, its first member stands for it.
            "DW_TAG_union_type" => Some(Type::structure(size, self.fields(elements.get(..1)?))),
            _ => scalar(Shape::Opaque),
        }
    }

    /// The fields of a member without a name count as its structure's.
    fn fields(&self, members: &[&'a str]) -> Vec<Field> {
        let mut fields = Vec::new();
        for member in members {
            let offset = self.number(member, "offset").unwrap_or(0) / 8;
            let kind = self.field(member, "baseType").and_then(|it| self.kind(it));
            match (self.field(member, "name"), kind) {
                (Some(name), Some(kind)) => fields.push(Field {
                    name: name.into(),
                    offset,
                    kind,
                }),
                (
                    None,
                    Some(Type {
                        shape: Shape::Struct(inner),
                        ..
                    }),
                ) => {
                    let moved = |it: Field| Field {
                        offset: offset + it.offset,
                        ..it
                    };
                    fields.extend(inner.into_iter().map(moved));
                }
                _ => {}
            }
        }
        fields
    }
}

/// LLVM writes a byte that is not plain ASCII as `\` and two hex digits.
fn unescaped(text: &str) -> String {
    let text = text.replace("\\\\", "\\5C");
    let mut parts = text.split('\\');
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for (digits, rest) in parts.filter_map(|it| it.split_at_checked(2)) {
        bytes.extend(u8::from_str_radix(digits, 16));
        bytes.extend(rest.bytes());
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
