//! The little of JSON Schema that a type checker can use, and a short way to show it to a model.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Language;

/// The type of an argument or a result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Type {
    Any,
    Null,
    Boolean,
    Integer,
    Number,
    Text,
    /// One string, whole number or truth value.
    Literal(Value),
    List(Box<Type>),
    /// An object whose keys are data.
    Map(Box<Type>),
    Record(Vec<Field>),
    /// With no members, the items of a list that was only ever seen empty.
    Union(Vec<Type>),
}

/// One key of a record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub key: String,
    pub holds: Type,
    pub required: bool,
    #[serde(skip)]
    pub about: String,
}

impl Type {
    /// Reads a schema. What it cannot follow, such as a type that holds itself, becomes `Any`.
    pub fn of_schema(schema: &Value) -> Self {
        Reader { root: schema, following: Vec::new(), budget: MOST_PARTS, depth: 0 }.read(schema)
    }

    pub fn allows_null(&self) -> bool {
        match self {
            Self::Null => true,
            Self::Union(members) => members.contains(&Self::Null),
            _ => false,
        }
    }

    /// Whether a reader of this type is left to guess at some object's keys, or at more.
    pub fn is_vague(&self) -> bool {
        match self {
            Self::Any => true,
            Self::List(inner) | Self::Map(inner) => inner.is_vague(),
            Self::Record(fields) => fields.iter().all(|field| field.holds.is_vague()),
            _ => false,
        }
    }

    /// One line for a model to read, with records written in place.
    pub fn brief(&self, language: Language) -> String {
        let (python, typescript) = match self {
            Self::Any => ("Any", "any"),
            Self::Union(members) if members.is_empty() => ("Any", "any"),
            Self::Null => ("None", "null"),
            Self::Boolean => ("bool", "boolean"),
            Self::Integer => ("int", "number"),
            Self::Number => ("float", "number"),
            Self::Text => ("str", "string"),
            Self::Literal(value) => return value.to_string(),
            Self::List(item) => {
                let item = item.brief(language);
                return language.pick(format!("list[{item}]"), format!("Array<{item}>"));
            }
            Self::Map(value) => {
                let value = value.brief(language);
                let python = format!("dict[str, {value}]");
                return language.pick(python, format!("Record<string, {value}>"));
            }
            Self::Record(fields) => {
                let fields: Vec<_> = fields.iter().map(|field| field.brief(language)).collect();
                return format!("{{{}}}", fields.join(", "));
            }
            Self::Union(members) => {
                let members: Vec<_> = members.iter().map(|one| one.brief(language)).collect();
                return members.join(" | ");
            }
        };
        language.pick(python, typescript).to_owned()
    }

    fn union(alternatives: impl IntoIterator<Item = Self>) -> Self {
        let mut members = Vec::new();
        for alternative in alternatives {
            let inner = match alternative {
                Self::Any => return Self::Any,
                Self::Union(inner) => inner,
                other => vec![other],
            };
            for member in inner {
                if !members.contains(&member) {
                    members.push(member);
                }
            }
        }
        if members.len() > 1 { Self::Union(members) } else { members.pop().unwrap_or(Self::Any) }
    }
}

impl Field {
    /// The key as it would be written in a TypeScript type.
    pub fn label(&self) -> String {
        let is_plain = self.key.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && self.key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let key = if is_plain { self.key.clone() } else { super::quoted(&self.key) };
        if self.required { key } else { key + "?" }
    }

    fn brief(&self, language: Language) -> String {
        format!("{}: {}", self.label(), self.holds.brief(language))
    }
}

struct Reader<'a> {
    root: &'a Value,
    following: Vec<&'a str>,
    /// A few references can describe a type of any size.
    budget: usize,
    depth: usize,
}

impl<'a> Reader<'a> {
    fn read(&mut self, schema: &'a Value) -> Type {
        if self.budget == 0 || self.depth == DEEPEST {
            return Type::Any;
        }
        self.budget -= 1;
        self.depth += 1;
        let found = self.alternatives(schema);
        self.depth -= 1;
        if schema["nullable"] == true { Type::union([found, Type::Null]) } else { found }
    }

    fn alternatives(&mut self, schema: &'a Value) -> Type {
        if let Some(reference) = schema["$ref"].as_str() {
            return self.follow(reference);
        }
        if let Some(value) = schema.get("const") {
            return literal(value);
        }
        if let Some(values) = schema["enum"].as_array().filter(|all| all.len() <= MOST_CHOICES) {
            return Type::union(values.iter().map(literal));
        }
        let choices = schema["anyOf"].as_array().or(schema["oneOf"].as_array());
        if let Some(choices) = choices.filter(|_| schema.get("properties").is_none()) {
            return Type::union(choices.iter().map(|choice| self.read(choice)));
        }
        let own = match &schema["type"] {
            Value::String(name) => self.named(name, schema),
            Value::Array(names) => {
                let names = names.iter().take(8).filter_map(Value::as_str);
                Type::union(names.map(|name| self.named(name, schema)))
            }
            _ if schema.get("properties").is_some() => self.object(schema),
            _ => Type::Any,
        };
        let parts = schema["allOf"].as_array().into_iter().flatten();
        parts.fold(own, |so_far, part| both(so_far, self.read(part)))
    }

    fn follow(&mut self, reference: &'a str) -> Type {
        let target = reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer));
        let Some(target) = target.filter(|_| !self.following.contains(&reference)) else {
            return Type::Any;
        };
        self.following.push(reference);
        let found = self.read(target);
        self.following.pop();
        found
    }

    fn named(&mut self, name: &str, schema: &'a Value) -> Type {
        match name {
            "null" => Type::Null,
            "boolean" => Type::Boolean,
            "integer" => Type::Integer,
            "number" => Type::Number,
            "string" => Type::Text,
            "array" => Type::List(Box::new(self.read(&schema["items"]))),
            "object" => self.object(schema),
            _ => Type::Any,
        }
    }

    fn object(&mut self, schema: &'a Value) -> Type {
        let Some(properties) = schema["properties"].as_object().filter(|all| !all.is_empty())
        else {
            return Type::Map(Box::new(self.read(&schema["additionalProperties"])));
        };
        let required = schema["required"].as_array().into_iter().flatten();
        let required: std::collections::HashSet<_> = required.filter_map(Value::as_str).collect();
        let field = |(key, property): (&String, &'a Value)| Field {
            key: key.clone(),
            holds: self.read(property),
            required: required.contains(key.as_str()),
            about: about(property),
        };
        Type::Record(properties.iter().map(field).collect())
    }
}

fn literal(value: &Value) -> Type {
    match value {
        Value::Null => Type::Null,
        Value::Number(number) if number.is_f64() => Type::Number,
        Value::Array(_) | Value::Object(_) => Type::Any,
        _ => Type::Literal(value.clone()),
    }
}

/// What satisfies two schemas at once.
fn both(first: Type, second: Type) -> Type {
    match (first, second) {
        (Type::Record(mut fields), Type::Record(mut more)) => {
            more.retain(|new| fields.iter().all(|old| old.key != new.key));
            fields.extend(more);
            Type::Record(fields)
        }
        (first, Type::Any) => first,
        (Type::Any | Type::Map(_), second) => second,
        (first, _) => first,
    }
}

fn about(property: &Value) -> String {
    let description = property["description"].as_str().unwrap_or_default();
    let text = match &property["default"] {
        Value::Null => description.to_owned(),
        default => format!("{description} (default: {default})"),
    };
    super::one_line(&text)
}

const MOST_PARTS: usize = 2000;
const MOST_CHOICES: usize = 300;
const DEEPEST: usize = 24;

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn brief(schema: Value) -> String {
        Type::of_schema(&schema).brief(Language::Python)
    }

    #[test]
    fn schemas_become_types() {
        let contact = json!({"properties": {"id": {"type": "integer"}}, "required": ["id"]});
        let schema = json!({
            "$defs": {"Contact": contact},
            "type": "object",
            "properties": {
                "rows": {"type": "array", "items": {"$ref": "#/$defs/Contact"}},
                "sort by": {"enum": ["a", 1, 1.5, null]},
                "next": {"anyOf": [{"type": "string"}, {"type": ["null", "string"]}]},
                "both": {"allOf": [contact, {"properties": {"x": true}}]},
                "tags": {"type": "object", "additionalProperties": {"type": "boolean"}},
            },
            "required": ["rows"],
        });
        let expected = r#"{rows: list[{id: int}], "sort by"?: "a" | 1 | float | None, "#.to_owned()
            + "next?: str | None, both?: {id: int, x?: Any}, tags?: dict[str, bool]}";
        assert_eq!(brief(schema), expected);
    }

    #[test]
    fn references_cannot_loop_or_multiply() {
        let tree = json!({"properties": {"child": {"$ref": "#"}}});
        assert_eq!(brief(tree), "{child?: {child?: Any}}");

        let level = |n: usize| {
            let next = json!({"$ref": format!("#/$defs/{}", n + 1)});
            json!({"properties": {"a": next, "b": next, "c": next, "d": next}})
        };
        let levels: Vec<_> = (0..40).map(level).collect();
        assert!(brief(json!({"$defs": levels, "$ref": "#/$defs/0"})).len() < 50_000);
    }
}
