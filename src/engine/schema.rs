//! What a tool's input schema says of the type of one argument.

use serde_json::Value;

/// The types that an argument may have, as far as restoring cares.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Types {
    pub string: bool,
    pub number: bool,
}

/// The types at `path` under `root`. Neither is set where the schema does not say.
pub fn types(root: &Value, path: &[&str]) -> Types {
    let mut types = Types::default();
    let mut pending = vec![(root, path)];
    // References can form a cycle.
    for _ in 0..MOST_STEPS {
        let Some((schema, path)) = pending.pop() else { break };
        let reference = schema["$ref"].as_str().and_then(|it| root.pointer(it.strip_prefix('#')?));
        let branches =
            ["anyOf", "oneOf", "allOf"].iter().filter_map(|it| schema[it].as_array()).flatten();
        pending.extend(reference.into_iter().chain(branches).map(|branch| (branch, path)));
        if let Some((key, rest)) = path.split_first() {
            let index = key.parse::<usize>().ok();
            let item = index.and_then(|at| {
                schema["prefixItems"].get(at).or(schema["items"].get(at)).or(schema.get("items"))
            });
            let child =
                schema["properties"].get(key).or(item).or(schema.get("additionalProperties"));
            pending.extend(child.map(|child| (child, rest)));
            continue;
        }
        let names =
            schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
        types.string |= names.iter().any(|name| name == "string");
        types.number |= names.iter().any(|name| name == "integer" || name == "number");
    }
    types
}

const MOST_STEPS: usize = 1000;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_references_branches_and_arrays() {
        let root = serde_json::json!({
            "$defs": {"row": {"properties": {"tel": {"type": "integer"}}}, "loop": {"$ref": "#/$defs/loop"}},
            "properties": {
                "rows": {"anyOf": [{"items": {"$ref": "#/$defs/row"}}, {"type": "null"}]},
                "either": {"type": ["string", "number"]},
                "loop": {"$ref": "#/$defs/loop"},
            },
        });
        assert_eq!(types(&root, &["rows", "3", "tel"]), Types { string: false, number: true });
        assert_eq!(types(&root, &["either"]), Types { string: true, number: true });
        assert_eq!(types(&root, &["loop"]), Types::default());
        assert_eq!(types(&root, &["absent"]), Types::default());
    }
}
