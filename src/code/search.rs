//! Ranks wrappers and skills for a query, by BM25 with extra weight on names.
//!
//! Nothing is indexed: a thousand tools are ranked in milliseconds, and skills change under us.

use serde::Deserialize;

/// Something that a program can import.
pub struct Item {
    /// Such as `crm.find_contact`.
    pub name: String,
    pub description: String,
    /// Searched, and never shown.
    pub keywords: String,
    /// How to import and call it.
    pub usage: String,
    /// Shown after the description, in full detail.
    pub notes: String,
}

/// How much to say of each item.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Detail {
    Name,
    Description,
    #[default]
    #[serde(alias = "signature")]
    Full,
}

/// The items that share a word with `query`, best first.
pub fn rank<'a>(items: &'a [Item], query: &str) -> Vec<&'a Item> {
    let mut terms = words(query);
    terms.sort();
    terms.dedup();
    if terms.iter().any(|term| !FILLERS.contains(&term.as_str())) {
        terms.retain(|term| !FILLERS.contains(&term.as_str()));
    }
    terms.truncate(MOST_TERMS);
    let counts: Vec<Counts> = items.iter().map(|item| Counts::of(item, &terms)).collect();
    let total = items.len() as f64;
    let usual_length = counts.iter().map(|counts| counts.length).sum::<f64>() / total;
    let rarity = |term: usize| {
        let holders = counts.iter().filter(|counts| counts.matches[term] > 0.0).count() as f64;
        (1.0 + (total - holders + 0.5) / (holders + 0.5)).ln()
    };
    let rarities: Vec<f64> = (0..terms.len()).map(rarity).collect();

    let score = |(item, counts): (&'a Item, &Counts)| {
        let damping = 1.2 * (0.5 + 0.5 * counts.length / usual_length);
        let parts = counts.matches.iter().zip(&rarities);
        let score: f64 = parts.map(|(count, rarity)| rarity * count / (count + damping)).sum();
        let is_named = item.name.rsplit(['.', ' ']).next() == query.trim().rsplit('.').next();
        (item, score * (1.0 + counts.name_covered) * if is_named { 4.0 } else { 1.0 })
    };
    let mut scored: Vec<_> =
        items.iter().zip(&counts).map(score).filter(|one| one.1 > 0.0).collect();
    scored.sort_by(|first, second| second.1.total_cmp(&first.1));
    scored.into_iter().map(|(item, _)| item).collect()
}

/// The first `limit` items, as the model reads them.
pub fn show(items: &[&Item], detail: Detail, limit: Option<usize>) -> String {
    let (usual_limit, separator) = match detail {
        Detail::Name => (100, "\n"),
        Detail::Description => (20, "\n"),
        Detail::Full => (5, "\n\n"),
    };
    let limit = limit.unwrap_or(usual_limit);
    let line = |item: &&Item| match (detail, item.description.split("\n\n").next()) {
        (Detail::Name, _) | (Detail::Description, None | Some("")) => item.name.clone(),
        (Detail::Description, Some(first)) => {
            format!("{}: {}", item.name, super::wrappers::one_line(first))
        }
        (Detail::Full, _) => {
            let about = item.description.lines().chain(item.notes.lines()).map(str::trim);
            let about = about.filter(|line| !line.is_empty());
            about.fold(item.usage.clone(), |text, line| text + "\n  " + line)
        }
    };
    let more = (items.len() > limit).then(|| format!("({} more)", items.len() - limit));
    items.iter().take(limit).map(line).chain(more).collect::<Vec<_>>().join(separator)
}

struct Counts {
    /// For each term, its weighted number of matches.
    matches: Vec<f64>,
    length: f64,
    /// The share of the name's words that the query has.
    name_covered: f64,
}

impl Counts {
    fn of(item: &Item, terms: &[String]) -> Self {
        let name = words(&item.name);
        let covered = name.iter().filter(|word| terms.contains(word)).count();
        let mut counts = Self {
            matches: vec![0.0; terms.len()],
            length: 0.0,
            name_covered: covered as f64 / name.len().max(1) as f64,
        };
        for (words, weight) in
            [(name, 4.0), (words(&item.description), 1.0), (words(&item.keywords), 0.4)]
        {
            counts.length += weight * words.len() as f64;
            for (term, count) in terms.iter().zip(&mut counts.matches) {
                *count += weight * words.iter().map(|word| likeness(term, word)).sum::<f64>();
            }
        }
        counts
    }
}

fn likeness(term: &str, word: &str) -> f64 {
    let share_a_part = |long: &str, short: &str| {
        short.len() >= 4 && (long.starts_with(short) || long.ends_with(short))
    };
    let are_synonyms = || SYNONYMS.iter().any(|all| all.contains(&term) && all.contains(&word));
    if term == word {
        1.0
    } else if share_a_part(word, term) || share_a_part(term, word) || are_synonyms() {
        0.25
    } else {
        0.0
    }
}

/// Splits at punctuation, at `camelCase` humps and between ideographs, and stems each word.
fn words(text: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut previous = ' ';
    for c in text.chars() {
        let is_hump = c.is_uppercase() && previous.is_lowercase();
        if !previous.is_alphanumeric() || is_hump || c.max(previous) >= '\u{2e80}' {
            words.push(String::new());
        }
        if let (true, Some(word)) = (c.is_alphanumeric(), words.last_mut()) {
            word.extend(c.to_lowercase());
        }
        previous = c;
    }
    words.retain(|word| !word.is_empty());
    words.iter_mut().for_each(stem);
    words
}

/// Enough to make `query`, `queries` and `queried` one word.
fn stem(word: &mut String) {
    for endings in [&["s"][..], &["ing", "ed"], &["e"], &["i", "y"]] {
        let shorter = endings.iter().find_map(|ending| word.strip_suffix(ending));
        if let Some(shorter) = shorter.filter(|shorter| shorter.len() >= 3 && !word.ends_with("ss"))
        {
            word.truncate(shorter.len());
        }
    }
}

const MOST_TERMS: usize = 32;

const FILLERS: &[&str] =
    &["a", "an", "and", "by", "for", "from", "in", "of", "on", "or", "the", "to", "with"];

/// The verbs that tool names use for one thing, stemmed.
const SYNONYMS: &[&[&str]] = &[
    &["get", "read", "fetch", "retriev", "load", "show"],
    &["find", "search", "quer", "lookup", "look", "list"],
    &["creat", "add", "new", "insert", "mak"],
    &["updat", "edit", "chang", "modif", "set", "writ", "sav"],
    &["delet", "remov", "drop"],
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_match_comes_first() {
        let item = |(name, description): (&str, &str)| Item {
            name: name.into(),
            description: description.into(),
            keywords: String::new(),
            usage: String::new(),
            notes: String::new(),
        };
        let items = [
            ("crm.list_contact_notes", "Lists the notes on a contact, newest first."),
            ("crm.findContact", "Looks one up by email address."),
            ("crm.create_contact", "Stores a contact."),
            ("sheets.get_rows", "Reads the rows of a sheet."),
            ("db.read_query", "执行查询"),
        ]
        .map(item);
        for (query, expected) in [
            ("find contacts", "crm.findContact"),
            ("crm.create_contact", "crm.create_contact"),
            ("add a contact", "crm.create_contact"),
            ("spreadsheet", "sheets.get_rows"),
            ("QUERIES", "db.read_query"),
            ("查询", "db.read_query"),
        ] {
            assert_eq!(rank(&items, query)[0].name, expected, "{query}");
        }
        assert!(rank(&items, "the weather").is_empty());
        let all: Vec<_> = items.iter().collect();
        assert_eq!(show(&all[3..], Detail::Name, Some(1)), "sheets.get_rows\n(1 more)");
    }
}
