//! Packs the word tables, with the code that reads them. `build.py` runs it.

mod pack;

#[allow(dead_code, reason = "only the reading of words is used here")]
#[path = "../../../../src/detect"]
mod detect {
    pub mod fold;
    pub mod lexicon;
}

use std::fs;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["pack", rows, table] => Ok(fs::write(table, pack::pack(&fs::read_to_string(rows)?)?)?),
        _ => Err("usage: names-trainer pack ROWS TABLE".into()),
    }
}
