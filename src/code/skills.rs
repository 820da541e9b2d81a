//! Finds the functions that earlier programs saved under `skills/`.

use std::fs;
use std::path::{Path, PathBuf};

use super::outline::{self, Outline};
use super::search::Item;
use super::workspace::Workspace;
use super::wrappers::{Language, names};

/// Every saved function, and every `SKILL.md` that has none beside it.
pub fn items(workspace: &Workspace) -> Vec<Item> {
    let root = workspace.root();
    let mut items = Vec::new();
    let mut folders = vec![root.join("skills")];
    let mut budget = MOST_ENTRIES;
    while let Some(folder) = folders.pop() {
        let mut files = Vec::new();
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten().take(budget) {
            budget -= 1;
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            if is_folder { &mut folders } else { &mut files }.push(entry.path());
        }
        files.sort();
        items.extend(in_folder(workspace, &files));
    }
    items.sort_by(|first, second| first.name.cmp(&second.name));
    items
}

fn in_folder(workspace: &Workspace, files: &[PathBuf]) -> Vec<Item> {
    let root = workspace.root();
    let shown = |path: &Path| path.strip_prefix(&root).unwrap_or(path).display().to_string();
    let is_guide =
        |path: &&PathBuf| path.file_name().is_some_and(|n| n.eq_ignore_ascii_case(GUIDE));
    let guide_path = files.iter().find(is_guide);
    let guide = guide_path.and_then(|path| workspace.read(path));
    let about = guide.as_deref().map(description).unwrap_or_default();
    let see = guide_path.filter(|_| guide.is_some()).map(|path| shown(path));

    let mut items = Vec::new();
    for path in files {
        let file = shown(path);
        let Some(language) = Language::of_file(&file) else { continue };
        let source = workspace.read(path).unwrap_or_default();
        for Outline { name, signature, documentation } in outline::functions(&source, language) {
            let see = see.iter().map(|guide| format!("\nSee {guide}")).collect::<String>();
            items.push(Item {
                name: format!("{file}: {name}"),
                description: format!("{about}\n{documentation}").trim().to_owned(),
                keywords: guide.clone().unwrap_or_default(),
                usage: format!("{}\n{signature}", import(&file, &name, language)),
                notes: see.trim().to_owned(),
            });
        }
    }
    if let (true, Some(name), Some(keywords)) = (items.is_empty(), see, guide) {
        items.push(Item {
            usage: name.clone(),
            name,
            description: about,
            keywords,
            notes: "".into(),
        });
    }
    items
}

fn import(file: &str, function: &str, language: Language) -> String {
    if language == Language::TypeScript {
        return format!("import {{ {function} }} from \"./{file}\"");
    }
    let parts: Vec<&str> =
        file.trim_end_matches(".py").trim_end_matches("/__init__").split('/').collect();
    let module = parts.join(".");
    if parts.iter().all(|&part| names::identifiers([part], &[]) == [part]) {
        format!("from {module} import {function}")
    } else {
        format!("import importlib; {function} = importlib.import_module({module:?}).{function}")
    }
}

/// The `description` in the front matter, or else the first paragraph.
fn description(guide: &str) -> String {
    let parts = guide.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---"));
    let (front, body) = parts.unwrap_or(("", guide));
    let mut lines = front.lines().skip_while(|line| !line.starts_with("description:"));
    let words: Vec<&str> = match lines.next().and_then(|line| line.split_once(':')) {
        Some((_, first)) => {
            let continued = lines.take_while(|line| line.starts_with(' '));
            [first.trim_start_matches([' ', '>', '|', '-'])].into_iter().chain(continued).collect()
        }
        None => {
            let text =
                body.lines().skip_while(|line| line.trim().is_empty() || line.starts_with('#'));
            text.take_while(|line| !line.trim().is_empty()).collect()
        }
    };
    super::wrappers::one_line(&words.join(" ")).trim_matches(['"', '\'']).to_owned()
}

const GUIDE: &str = "SKILL.md";

/// Programs decide what is in the folder, and each search reads it.
const MOST_ENTRIES: usize = 2000;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guide_is_described_with_or_without_front_matter() {
        for guide in [
            "---\nname: x\ndescription: \"Copies rows: all.\"\n---\n# Other",
            "---\ndescription: >-\n  Copies rows:\n  all.\nname: x\n---\n",
            "# Sync\n\nCopies rows:\nall.\n\nMore.",
        ] {
            assert_eq!(description(guide), "Copies rows: all.");
        }
    }

    #[test]
    fn a_folder_with_a_hyphen_can_still_be_imported() {
        assert_eq!(
            import("skills/sync/__init__.py", "run", Language::Python),
            "from skills.sync import run"
        );
        assert!(
            import("skills/a-b/x.py", "run", Language::Python).contains("(\"skills.a-b.x\").run")
        );
    }
}
